/* The order in which the parts take their turns on the event loop: evidence comes in, the policy
 * reviews the fleet, questions go out to nodes, and changes go out to Slurm. */
#pragma once

#include "aggregator/control/context.h"

/* Fills in the context's callbacks. The first tick comes as soon as the loop runs. */
void turns_start(struct context *shared);
void turns_tick_now(void);
void turns_stop(void);
