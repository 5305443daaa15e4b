/* The one way that anything is changed in Slurm: read the nodes, decide on what was read, journal
 * the intent, then ask. One task runs at a time, the policy's or a person's. */
#pragma once

#include "aggregator/ownership.h"

struct task {
    struct nodes nodes;
    /* Adds the changes. A node whose slurm.read_at is earlier than read_at was not in the answer.
     */
    void (*plan)(struct task *task, int64_t read_at, struct changes *changes);
    /* Always called, once. error is the first thing that went wrong, or NULL. */
    void (*finish)(struct task *task, const struct changes *changes, const char *error);
};

void actuator_submit(struct task *task);
/* Call after a review: starts the next task, if none is running. */
void actuator_step(void);
void actuator_stop(void);
