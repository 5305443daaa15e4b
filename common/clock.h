/* All times and durations are int64_t milliseconds. */
#pragma once

#include <stdint.h>

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define FOREVER (INT64_MAX / 4) /* can be added to a time without overflow */

/* The time of day, since the epoch. It can jump: use it only to show and to store. */
int64_t clock_wall(void);
/* Equals clock_wall() at the first call, and never jumps afterwards. */
int64_t clock_steady(void);
