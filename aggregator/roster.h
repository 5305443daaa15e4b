/* Which nodes there are, and what Slurm says of them. slurm.conf gives the first list, so that
 * agents can report while slurmctld is down; slurmctld's table completes it. */
#pragma once

#include "aggregator/fleet.h"

/* Call whenever the setup has changed. */
void roster_configure(void);
void roster_tick(int64_t now);
/* Has the table read again soon: someone has named a node that we do not know. */
void roster_doubt(void);
/* Enters the outcome of any read that began at read_at. */
void roster_enter(const struct slurm_rows *rows, bool whole, const char *error, int64_t read_at);

struct roster_health {
    int64_t table_read_at; /* the last that succeeded */
    uint64_t errors;       /* of all calls to Slurm */
};
extern struct roster_health roster_health;
