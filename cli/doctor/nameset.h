/* A set of names that keeps their order, so that a position can index a parallel array. A zeroed
 * set is empty. */
#pragma once

#include <sys/types.h>

#include "common/base.h"

struct nameset {
    struct strings names;
    uint32_t *slots; /* position + 1, or 0 if free */
    size_t slot_count;
};

#define AUTO_NAMESET CLEANUP(nameset_free)

/* The name's position, whether or not it is new. */
size_t nameset_add(struct nameset *set, const char *name);
/* The name's position, or -1. */
ssize_t nameset_find(const struct nameset *set, const char *name);
void nameset_free(struct nameset *set);
