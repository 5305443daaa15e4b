/* Times as sacct and sacctmgr print them. */
#pragma once

#include "common/err.h"

/* Remembers when some local hours began, since asking the C library costs more than all the rest
 * of a line. Start it zeroed. */
struct slurm_time_cache {
    struct {
        int64_t key, start;
    } hours[256];
};

/* Reads 2026-03-01T03:12:09 in local time (a blank may stand for the T, and the seconds may be left
 * out), or seconds since the epoch. "Unknown", "None" and "" give 0. cache may be NULL. */
int slurm_time_parse(const char *text, struct slurm_time_cache *cache, int64_t *ms,
                     struct err *err);
