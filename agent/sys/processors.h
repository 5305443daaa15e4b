/* The processors that are online. */
#pragma once

#include <stdint.h>

struct processors {
    int64_t sockets, cores, threads; /* of the whole node; 0 if the kernel does not say */
};

/* Reads one file. */
int64_t processors_online(const char *root);
/* Reads two files for each thread. */
struct processors processors_read(const char *root);
