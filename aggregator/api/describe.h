/* The fleet as JSON. Times are whole seconds since 1970. Each returns a new reference. */
#pragma once

#include <jansson.h>

#include "aggregator/core/fleet.h"

enum depth {
    DEPTH_PROBLEMS, /* only the checks that are not ok */
    DEPTH_ADVICE,   /* those, and the explanation */
    DEPTH_CHECKS,   /* all checks */
    DEPTH_WHY,      /* and the thresholds and the explanation */
};

json_t *describe_node(const struct fleet *fleet, const struct node *node, enum depth depth,
                      int64_t now);
json_t *describe_incident(const struct fleet *fleet, const struct incident *incident);
json_t *describe_mute(const struct mute *mute);
/* The mode, and every incident, mute and notice. */
json_t *describe_cluster(const struct fleet *fleet);
/* An event from the journal, whose time is by the wall clock. */
json_t *describe_event(const struct event *event);
/* NULL for never. */
json_t *describe_time(int64_t steady);
