#include "common/clock.h"

#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_steady(void)
{
    static int64_t booted;
    if (!booted)
        booted = clock_wall() - read_clock(CLOCK_MONOTONIC);
    return booted + read_clock(CLOCK_MONOTONIC);
}
