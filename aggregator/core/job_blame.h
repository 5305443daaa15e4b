/* Was it the node? Weighs the history of a job's nodes, for `shealth why --job`. */
#pragma once

#include "aggregator/core/fleet.h"
#include "common/hostlist.h"

/* Set the first two, and zero the rest. */
struct job_blame {
    const struct job_record *record;
    int64_t delay; /* after which a check has found a fault at the latest */
    char fault[HOST_NAME_SIZE + DETAIL_SIZE];
    bool unwatched;
};

/* Takes the events of history_around(), and returns whether this one bears on the job. */
bool job_blame_weigh(struct job_blame *blame, const struct event *event);

struct job_blame_words {
    const char *code; /* "node", "not_node", "no_sign" or "unknown" */
    char text[1024];
};
struct job_blame_words job_blame_conclude(const struct job_blame *blame);
