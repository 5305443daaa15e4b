/* Small string helpers. */
#pragma once

#include "common/base.h"

/* Makes text safe for a terminal, a log line and JSON, in place: white space becomes a blank;
 * other control characters, direction overrides and invalid UTF-8 become '?'. Returns text. */
char *text_clean(char *text);
/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* These three cut what does not fit. */
void text_copy(char *buffer, size_t size, const char *text);
void text_format(char *buffer, size_t size, const char *format, ...) PRINTF(3, 4);
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF(3, 4);

bool text_is(const char *a, const char *b); /* NULL equals only NULL */
/* What follows prefix in text, or NULL if text does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* Whether a comma-separated list, which may be NULL, holds the word in any letter case. */
bool text_list_has(const char *list, const char *word);
const char *text_plural(size_t count); /* "" or "s" */
uint64_t text_hash(uint64_t seed, const char *text);
/* For choosing a slot or a time. Most bits of text_hash() are the same for n001 and n002. */
uint32_t text_spread(uint64_t seed, const char *text);

/* Finds the known word nearest to a mistyped one: set .typed, offer each word, read .best. */
struct spelling {
    const char *typed, *best;
    size_t distance;
};
void spelling_offer(struct spelling *spelling, const char *word);
