/* The fleet's memory across restarts, and its history, in SQLite. Each save is one transaction,
 * so that the history always agrees with the claims. Stored times are milliseconds since 1970. */
#pragma once

#include "aggregator/fleet.h"
#include "common/err.h"

/* Opens or creates DIRECTORY/shealth.db and loads it into an empty fleet. A file that is damaged,
 * foreign or from a later release is refused and left as it is. */
struct journal *journal_open(const char *directory, struct fleet *fleet, struct err *err);
/* Stores all that is unsaved. After a failure it is all still unsaved. */
int journal_save(struct journal *journal, struct fleet *fleet, struct err *err);
/* Deletes a bounded part of what is older than this, by the wall clock. */
int journal_prune(struct journal *journal, int64_t before, struct err *err);
void journal_close(struct journal *journal);

struct history_filter {
    const char *nodes_json; /* an array of names, or NULL for all */
    const char *check;      /* a name or a type, or NULL */
    unsigned incident;
    int64_t since;
    int64_t limit;
};

struct offender {
    const char *node, *check; /* the check that failed most often */
    int64_t drains, failures, last_at;
};

/* The newest events that match, oldest first, with wall-clock times. */
int journal_history(struct journal *journal, const struct history_filter *filter,
                    void (*each)(const struct event *event, void *owner), void *owner,
                    struct err *err);
int journal_offenders(struct journal *journal, const struct history_filter *filter,
                      void (*each)(const struct offender *offender, void *owner), void *owner,
                      struct err *err);
int journal_incident_nodes(struct journal *journal, unsigned incident, struct strings *nodes,
                           struct err *err);
