#include "common/by_name.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

enum { FIRST_SIZE = 16 };

/* Where the name is, or would go. */
static struct by_name_slot *slot_of(const struct by_name *index, const char *name, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct by_name_slot *slot = &index->slots[at & (index->size - 1)];
        if (!slot->item || (slot->hash == hash && strcmp(*(char **)slot->item, name) == 0))
            return slot;
    }
}

void *by_name_find(const struct by_name *index, const char *name)
{
    return index->count ? slot_of(index, name, text_spread(0, name))->item : NULL;
}

static void grow(struct by_name *index)
{
    const struct by_name old = *index;
    index->size = old.size ? 2 * old.size : FIRST_SIZE;
    index->slots = xcalloc(index->size, sizeof *index->slots);
    for (size_t i = 0; i < old.size; i++)
        if (old.slots[i].item)
            *slot_of(index, *(char **)old.slots[i].item, old.slots[i].hash) = old.slots[i];
    free(old.slots);
}

void *by_name_add(struct by_name *index, void *item)
{
    if (2 * ++index->count > index->size)
        grow(index);
    uint32_t hash = text_spread(0, *(char **)item);
    *slot_of(index, *(char **)item, hash) = (struct by_name_slot){item, hash};
    return item;
}

void by_name_free(struct by_name *index, void (*free_item)(void *item))
{
    for (size_t i = 0; free_item && i < index->size; i++)
        if (index->slots[i].item)
            free_item(index->slots[i].item);
    free(index->slots);
    *index = (struct by_name){0};
}
