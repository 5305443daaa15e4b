/* One of Slurm's commands, run with an environment of our own. See child.h. */
#pragma once

#include "aggregator/control/child.h"
#include "aggregator/control/context.h"

void slurm_command_run(const struct context *context, const char *const *argv, int64_t timeout,
                       child_filter *filter, child_done *done, void *owner);
