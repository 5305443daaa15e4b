/* Finds things whose first field is their name, a `char *`. It owns neither. A tree from tsearch()
 * took a third of the time of reading a million jobs. */
#pragma once

#include "common/base.h"

struct by_name {
    struct by_name_slot {
        void *item;
        uint32_t hash;
    } * slots;
    size_t count, size;
};

void *by_name_find(const struct by_name *index, const char *name);
/* Its name must be new. Returns item. */
void *by_name_add(struct by_name *index, void *item);
/* Leaves it empty. free_item may be NULL. */
void by_name_free(struct by_name *index, void (*free_item)(void *item));
