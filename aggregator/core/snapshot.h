/* The fleet's way into the journal and back. A snapshot is a copy of what is unsaved, so another
 * thread can write it while the fleet goes on changing. */
#pragma once

#include "aggregator/core/fleet.h"

struct snapshot {
    /* Of their pointers, only name, the claims, findings, host and boot_id are good. A node's claim
     * is its intent, if it has one. */
    VEC(struct node) nodes;
    struct events events;
    struct service_log service_log;
    struct job_records jobs;
    bool has_cluster; /* the next three replace what is stored */
    unsigned last_incident;
    VEC(struct incident) incidents;
    VEC(struct mute *) mutes;
};

/* False, with nothing to release, if all is saved. */
bool snapshot_take(struct fleet *fleet, struct snapshot *snapshot);
/* What was not written is unsaved again. */
void snapshot_release(struct fleet *fleet, struct snapshot *snapshot, bool written, int64_t now);

/* The journal has lost what it was given. */
void snapshot_all_unsaved(struct fleet *fleet);

/* These load an empty fleet, in this order, and copy what they are given. */
void restore_node(struct fleet *fleet, const struct node *stored);
void restore_finding(struct fleet *fleet, const char *node, const char *check,
                     const struct finding *stored);
void restore_claim(struct fleet *fleet, const char *node, const struct claim *stored);
void restore_former_claim(struct fleet *fleet, const char *node, const struct claim *stored);
void restore_incident(struct fleet *fleet, const char *check, const struct incident *stored);
/* read_at: when Slurm was last read. */
void restore_end(struct fleet *fleet, unsigned last_incident, int64_t read_at);
