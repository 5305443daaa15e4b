/* A listening TCP socket as the kernel sees it, without connecting to it. */
#pragma once

#include <stdbool.h>

struct listener {
    bool found;       /* false too if the kernel cannot be asked */
    unsigned waiting; /* connections not yet accepted */
};

struct listener listener_on(int port);
