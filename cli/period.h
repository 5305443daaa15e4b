/* --since and --until: an age such as 7d, or a date and time. */
#pragma once

#include "cli/command.h"
#include "common/err.h"

/* Times of day. 0 leaves that end open. */
struct period {
    int64_t since, until;
    int64_t age; /* of since, if it was given as one; else 0 */
};

int period_read(const struct invocation *invocation, int64_t now, struct period *period,
                struct err *err);
