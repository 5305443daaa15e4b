#include "cli/doctor/nameset.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

static uint32_t *slot_of(const struct nameset *set, const char *name)
{
    for (size_t at = text_spread(0, name);; at++) {
        uint32_t *slot = &set->slots[at & (set->slot_count - 1)];
        if (!*slot || strcmp(set->names.items[*slot - 1], name) == 0)
            return slot;
    }
}

static void grow(struct nameset *set)
{
    free(set->slots);
    set->slot_count = set->slot_count ? 2 * set->slot_count : 16;
    set->slots = xcalloc(set->slot_count, sizeof *set->slots);
    for (uint32_t i = 0; i < set->names.count; i++)
        *slot_of(set, set->names.items[i]) = i + 1;
}

size_t nameset_add(struct nameset *set, const char *name)
{
    if (2 * set->names.count >= set->slot_count)
        grow(set);
    uint32_t *slot = slot_of(set, name);
    if (!*slot) {
        strings_add(&set->names, name);
        *slot = (uint32_t)set->names.count;
    }
    return *slot - 1;
}

ssize_t nameset_find(const struct nameset *set, const char *name)
{
    return set->slots ? (ssize_t)*slot_of(set, name) - 1 : -1;
}

void nameset_free(struct nameset *set)
{
    strings_free(&set->names);
    free(set->slots);
    *set = (struct nameset){0};
}
