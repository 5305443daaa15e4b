/* The parts of a status reply that several commands print. */
#pragma once

#include "cli/query.h"
#include "common/units.h"

/* "12 nodes: 11 ok, 1 fail; 1 drained by shealth (enforce)" */
void overview_summary(const json_t *reply);
/* Notices, the pause, mutes and incidents: whatever concerns more than one node. */
void overview_cluster(const json_t *reply);
void overview_mutes(const json_t *reply);
/* The table of nodes, with equal rows folded. */
void overview_nodes(const json_t *reply, bool with_passed_checks);
/* The table of the nodes that are out of service. */
void overview_reasons(const json_t *reply);
/* How long before the reply a time in it is. */
struct short_text overview_age(const json_t *reply, int64_t seconds);
/* Runs a command again and again on a cleared screen, if --watch is given; else once. */
int overview_watch(const struct invocation *invocation, command *show);

/* "active on a, standby ready on b", or NULL without a backup controller. The caller frees it. */
char *overview_aggregators(const json_t *reply);
