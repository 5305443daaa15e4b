/* Asks slurmdbd, where there is one, for the jobs that have ended. */
#pragma once

#include "aggregator/control/context.h"

void sacct_tick(struct context *context, int64_t now);
/* When the next call may begin. However slow slurmdbd is, it works for us a small share of the
 * time. Rest that was had to spare counts, so that one slow call does not hold up the next. */
int64_t sacct_rest_ends(int64_t last_rest_ended, int64_t began, int64_t ended);
