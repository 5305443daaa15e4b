/* Quantities as people type and read them. */
#pragma once

#include "common/err.h"

enum unit {
    UNIT_NONE,     /* 1.5 */
    UNIT_COUNT,    /* 12, 10k, 2M: whole, in powers of 1000 */
    UNIT_BYTES,    /* 0, 512B, 10G, 10GB, 1.5GiB: all in powers of 1024, as in Slurm */
    UNIT_DURATION, /* 30 (seconds), 500ms, 5min, 1h30m, 7d; the result is in milliseconds */
};
int units_parse(const char *text, enum unit unit, double *number, struct err *err);

/* Returned by value, so that a call can stand as an argument: units_bytes(n).text */
struct short_text {
    char text[32];
};
struct short_text units_bytes(double bytes);    /* 1.5 GiB */
struct short_text units_duration(int64_t ms);   /* 35 s, 10 min, 2 h 5 min */
struct short_text units_local_time(int64_t ms); /* 2026-03-01 03:12:09 */
