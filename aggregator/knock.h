/* The outside view: each node's slurmd port, tried from the controller as slurmctld would. For a
 * node that reports, it can find the port blocked; for a silent one, whether the host is there. */
#pragma once

#include "aggregator/fleet.h"

void knock_tick(int64_t now);
void knock_now(struct node *node);
void knock_stop(void);
