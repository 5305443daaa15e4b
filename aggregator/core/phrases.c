#include "aggregator/core/phrases.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"

struct phrase {
    size_t users;
    char text[];
};

static void *texts; /* a tree of the phrases' .text */

static int in_order(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct phrase *phrase_of(const char *text)
{
    return (struct phrase *)(void *)(text - offsetof(struct phrase, text));
}

static const char *intern(const char *text)
{
    const char **known = tfind(text, &texts, in_order);
    if (!known) {
        struct phrase *phrase = xcalloc(1, sizeof *phrase + strlen(text) + 1);
        known = must(tsearch(memcpy(phrase->text, text, strlen(text) + 1), &texts, in_order));
    }
    phrase_of(*known)->users++;
    return *known;
}

void phrase_set(const char **phrase, const char *text)
{
    const char *before = *phrase;
    *phrase = text ? intern(text) : NULL;
    if (!before || --phrase_of(before)->users)
        return;
    tdelete(before, &texts, in_order);
    free(phrase_of(before));
}
