/* Reading and changing nodes in Slurm, through whichever back end is configured. Every call ends
 * in its callback, once, and never from within the call. error is NULL on success. */
#pragma once

#include "aggregator/control/context.h"

#define SLURM_TIMEOUT (15 * SECOND) /* longer than Slurm's own MessageTimeout */
#define SLURM_TABLE_TIMEOUT MINUTE
enum { SLURM_MAX_BATCH = 1024 }; /* nodes named in one call */

/* A row's name may be a host list. If whole is set, each is one node and all its fields are there.
 */
typedef void slurm_read_done(const struct slurm_rows *rows, bool whole, const char *error,
                             void *owner);
typedef void slurm_update_done(const char *error, void *owner);
/* By the wall clock; 0 if slurmctld did not say. */
typedef void slurm_start_done(int64_t counting_since);

struct slurm_backend {
    /* With NULL, the whole table. The answer may hold more nodes than were asked for. */
    void (*read)(struct context *context, const struct nodes *nodes, slurm_read_done *done,
                 void *owner);
    /* state is DRAIN, UNDRAIN, RESUME, or NULL to change only the reason. */
    void (*update)(struct context *context, const struct nodes *nodes, const char *state,
                   const char *reason, slurm_update_done *done, void *owner);
    /* Since when slurmctld has kept its statistics: its start, or else midnight UTC. */
    void (*ask_start)(struct context *context, slurm_start_done *done);
};
extern const struct slurm_backend slurm_scontrol, slurm_rest;

/* The one that is configured. */
const struct slurm_backend *slurm_backend(const struct context *context);

/* Always by scontrol, since slurmrestd cannot. It keeps the nodes' drains. */
void slurm_reboot(struct context *context, const struct nodes *nodes, slurm_update_done *done,
                  void *owner);
