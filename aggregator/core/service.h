/* When each node goes out of service and comes back, whoever did it: for `status`, the history
 * and the report. It only follows what Slurm shows, and decides nothing. */
#pragma once

#include "aggregator/core/downtime.h"
#include "common/slurm/state.h"

struct explanation;
struct fleet;
struct node;

/* What was last noted of a node. The journal has it too, so a restart notes nothing twice. */
struct service {
    enum downtime_kind kind;
    bool down; /* not just drained */
    bool ours; /* so its drain and its resume are in the history already */
    uint64_t reason_hash;
    int64_t since;       /* it was first seen out */
    int64_t reason_time; /* Slurm's own time of day for that, or 0 */
};

struct service_change {
    const char *node;
    int64_t at;
    struct service to;
    bool begins; /* the node was in service */
    char *reason, *by, *evidence;
};

/* What is not yet journalled. */
struct service_log {
    VEC(struct service_change) changes;
    int64_t read_at; /* of all nodes, or 0 */
    int64_t longest_pause;
};

/* Call whenever the node's state in Slurm has been entered. row may be NULL. */
void service_see(struct fleet *fleet, struct node *node, const struct slurm_row *row, int64_t now);
/* Call after a read of all nodes. */
void service_see_table(struct fleet *fleet, int64_t now);
/* Loads a stretch of downtime that had not ended. */
void service_restore(struct fleet *fleet, const char *node, const char *reason,
                     struct service stored);

/* Reads of all nodes that lie further apart than this have a time without data between them. */
int64_t service_longest_pause(const struct fleet *fleet);
/* For a node that is out: "drained", "down" and so on. */
const char *service_word(const struct node *node);
/* Adds to the policy's words where Slurm has the node out, but not by a drain. */
void service_explain(const struct node *node, struct explanation *words);

/* Empties the fleet's log into *log. False if there was nothing in it. */
bool service_log_take(struct fleet *fleet, struct service_log *log);
/* For a log that could not be written. */
void service_log_put_back(struct fleet *fleet, struct service_log *log);
void service_log_free(struct service_log *log);
