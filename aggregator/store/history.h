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
};

struct offender {
    const char *node, *check; /* the check that failed most often */
    int64_t drains, failures, last_at;
};

/* The newest events that match, oldest first, with wall-clock times. */
int history_events(struct sql *sql, const struct history_filter *filter,
                   void (*each)(const struct event *event, void *owner), void *owner,
                   struct err *err);
/* The worst first. */
int history_offenders(struct sql *sql, const struct history_filter *filter,
                      void (*each)(const struct offender *offender, void *owner), void *owner,
                      struct err *err);
int history_incident_nodes(struct sql *sql, unsigned incident, struct strings *nodes,
                           struct err *err);
