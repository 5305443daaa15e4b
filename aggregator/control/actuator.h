/* The one way that anything is changed in Slurm: journal the intent, read the nodes, decide again
 * on what was read, and ask at once. Nothing that can wait comes between the read and the change.
 * One task runs at a time, the policy's or a person's. */
#pragma once

#include "aggregator/control/context.h"
#include "aggregator/core/changes.h"

struct task {
    struct nodes nodes;
    /* Adds the changes for the nodes whose slurm.read_at is read_at or later. It is called first
     * with 0, for the intent, and again after each read. */
    void (*plan)(struct task *task, int64_t read_at, struct changes *changes);
    /* Always called, once. error is the first thing that went wrong, or NULL. */
    void (*finish)(struct task *task, const struct changes *changes, const char *error);
};

void actuator_start(struct context *shared);
void actuator_submit(struct task *task);
/* Call after a review: starts the next task, if none is running. */
void actuator_step(void);
void actuator_stop(void);
