/* Asks squeue which jobs were on a node when a check began to fail, for the history. One call
 * serves all the nodes that wait, and nothing waits for it. */
#pragma once

#include "aggregator/control/context.h"

/* Takes every event. */
void onset_jobs_note(const struct fleet *fleet, const struct event *event);
void onset_jobs_tick(struct context *context, int64_t now);
void onset_jobs_free(void);
