/* An aggregator that takes no part in the succession: Aggregator= is set, or its host is no
 * SlurmctldHost. StateDir may be shared all the same, and its locks local. */
#pragma once

#include "aggregator/control/context.h"

/* Fails if another host's aggregator acts on StateDir. To be sure that one has stopped, it blocks
 * for some seconds. own_host is our name as a SlurmctldHost, or "". */
int lone_start(const struct context *shared, const char *own_host, struct err *err);
void lone_tick(int64_t now);
/* Once the journal is closed. */
void lone_free(void);
