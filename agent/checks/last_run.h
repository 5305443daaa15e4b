/* A command that outlives SIGKILL must not be started again, or a dead file server would cost a
 * process every round. So its process group is noted, under RunDir for the hook's sake. */
#pragma once

#include "agent/checks/checks.h"

/* Part of the check's memory. */
struct last_run {
    pid_t group;
    bool ended_in_time;
    int64_t deadline; /* since boot */
};

/* If a process of the last run is stuck in the kernel, sets the result and returns true. */
bool last_run_is_stuck(const struct probe *probe, struct last_run *last, const char *name,
                       struct result *result);
/* Call it in the command's own process, which leads the group. */
void last_run_begin(const struct probe *probe, struct last_run *last);
void last_run_end_in_time(const struct probe *probe, struct last_run *last);
