/* Decides when the agent probes. The kernel's events come first: a watched process ends, the mount
 * table changes. The interval is the backstop. Local checks run on wall-clock boundaries, so that
 * all the nodes of a parallel job pause together; checks that touch a server are spread. */
#pragma once

#include "agent/runner.h"

struct schedule {
    struct runner *runner;
    uv_timer_t timer;
    VEC(struct plan) plans; /* one for each slot */
    VEC(struct wake_file *) files;
};

void schedule_init(struct schedule *schedule, struct runner *runner, uv_loop_t *loop);
/* Call whenever the runner has new slots. Probes them all. */
void schedule_restart(struct schedule *schedule);
void schedule_probed(struct schedule *schedule, struct slot *slot, const struct slot *before);
void schedule_close(struct schedule *schedule);

/* How long until this node's next turn at something that all nodes do once an interval. */
int64_t schedule_next_turn(const struct setup *setup, int64_t interval);
