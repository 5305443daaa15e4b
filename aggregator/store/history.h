/* Questions to the history. They block: ask them in the work of a store_read(). */
#pragma once

#include "aggregator/core/fleet.h"
#include "common/err.h"

struct sql;

struct history_filter {
    char *nodes_json; /* an array of names, or NULL for all */
    char *check;      /* a name or a type, or NULL */
    unsigned incident;
    int64_t since, until; /* by the wall clock; 0 for no bound */
    int64_t limit;
    bool hides_jobs;    /* leaves out the events that name users' jobs and files */
    bool would;         /* only what enforcing would have done */
    bool hides_outages; /* leaves out "out" and "back", which are Slurm's events */
};

struct offender {
    const char *node, *check; /* the check that failed most often */
    int64_t drains, failures, last_at;
};

/* The newest events that match, oldest first, with wall-clock times. */
int history_events(struct sql *sql, const struct history_filter *filter,
                   void (*each)(const struct event *event, void *owner), void *owner,
                   struct err *err);
/* For each of the filter's nodes and each check, and for its contact, the last event before
 * .since; then the first .limit events of the period. */
int history_around(struct sql *sql, const struct history_filter *filter,
                   void (*each)(const struct event *event, void *owner), void *owner,
                   struct err *err);
/* The jobs and files that were named when the filter's check last began to fail on its node. */
int history_onset(struct sql *sql, const struct history_filter *filter,
                  void (*each)(const struct event *event, void *owner), void *owner,
                  struct err *err);
/* The worst first. */
int history_offenders(struct sql *sql, const struct history_filter *filter,
                      void (*each)(const struct offender *offender, void *owner), void *owner,
                      struct err *err);
int history_incident_nodes(struct sql *sql, unsigned incident, struct strings *nodes,
                           struct err *err);
