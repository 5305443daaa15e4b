/* Which nodes there are, and what Slurm says of them. slurm.conf gives the first list, so that
 * agents can report while slurmctld is down; slurmctld's table completes it. */
#pragma once

#include "aggregator/core/fleet.h"
#include "common/config/setup.h"
#include "common/slurm/topology.h"

/* Takes the settings, the nodes and the budgets from the files. */
void node_table_configure(struct fleet *fleet, const struct setup *setup,
                          const struct topology *topology);
/* Enters a read of all nodes, a row for each, that began at read_at. */
void node_table_enter_whole(struct fleet *fleet, const struct config *config,
                            const struct slurm_rows *rows, int64_t read_at, int64_t now);
/* Enters a read of some nodes' states. A row's name may be a host list. */
void node_table_enter_states(struct fleet *fleet, const struct slurm_rows *rows, int64_t read_at,
                             int64_t now);
