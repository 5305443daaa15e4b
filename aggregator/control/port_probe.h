/* Tries each node's slurmd port from here, in a way that slurmd does not notice. */
#pragma once

#include "aggregator/control/context.h"

void port_probe_start(struct context *shared);
void port_probe_tick(int64_t now);
void port_probe_now(struct node *node);
void port_probe_stop(void);
