#include "common/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

/* The length of the printable multi-byte character at s, or 0. */
static size_t printable_sequence(const unsigned char *s)
{
    static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (*s < 0xc0 || *s >= 0xf8)
        return 0;
    size_t length = *s >= 0xf0 ? 4 : *s >= 0xe0 ? 3 : 2;
    uint32_t code = *s & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (s[i] & 0x3fU);
    }
    bool invalid = code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000);
    bool moves_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return invalid || moves_text ? 0 : length;
}

char *text_clean(char *text)
{
    for (unsigned char *s = (unsigned char *)text; *s;) {
        size_t length = *s >= ' ' && *s <= '~' ? 1 : printable_sequence(s);
        if (!length)
            *s = isspace(*s) ? ' ' : '?';
        s += MAX(length, 1);
    }
    return text;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

void text_copy(char *buffer, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    memmove(buffer, text, length);
    buffer[length] = '\0';
}

void text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(buffer, size, format, args);
    va_end(args);
}

void text_append(char *buffer, size_t size, const char *format, ...)
{
    size_t used = strlen(buffer);
    va_list args;
    va_start(args, format);
    vsnprintf(buffer + used, size - used, format, args);
    va_end(args);
}

bool text_is(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_list_has(const char *list, const char *word)
{
    while (list && *(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", ");
        if (length == strlen(word) && strncasecmp(list, word, length) == 0)
            return true;
        list += length;
    }
    return false;
}

const char *text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

uint64_t text_hash(uint64_t seed, const char *text)
{
    uint64_t hash = seed ^ UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

uint32_t text_spread(uint64_t seed, const char *text)
{
    return (uint32_t)(text_hash(seed, text) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[64], length = strnlen(b, LENGTH(row) - 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LENGTH(row); i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            bool differs = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]);
            size_t cost = MIN(diagonal + differs, MIN(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = cost;
        }
    }
    return row[length];
}

void spelling_offer(struct spelling *spelling, const char *word)
{
    size_t distance = edit_distance(spelling->typed, word);
    if (!spelling->best || distance < spelling->distance) {
        spelling->best = word;
        spelling->distance = distance;
    }
}
