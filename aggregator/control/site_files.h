/* Keeps the context's site up to date: slurm.conf is followed as it changes, and shealth.conf
 * waits for a reload. The files are looked at on a thread, one look at a time. */
#pragma once

#include "aggregator/control/context.h"

/* For a standby, on a thread: reads the files again if they have changed since first was read, so
 * that site_files_start() begins with them instead. It must not be called after this has failed. */
int site_files_follow(const struct setup *first, struct err *err);
/* Takes the setup over. changed is called for each later site, with the one before it. */
void site_files_start(struct context *shared, struct setup *setup,
                      void (*changed)(const struct site *before));
void site_files_reload(void);
void site_files_tick(int64_t now);
void site_files_free(void);
