/* Asks slurmdbd, where there is one, for the jobs that have ended. */
#pragma once

#include "aggregator/control/context.h"

void sacct_tick(struct context *context, int64_t now);
