#include "common/perfdata.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define BLANKS " \t\r\n"

/* Returns what follows the label. Within quotes, two of them stand for one. */
static const char *read_label(const char *at, char *label, size_t size)
{
    bool quoted = *at == '\'';
    size_t length = 0;
    for (at += quoted; *at && !strchr(quoted ? "\n" : "=" BLANKS, *at); at++) {
        if (quoted && *at == '\'' && *++at != '\'')
            break;
        if (length < size)
            label[length++] = *at;
    }
    label[length < size ? length : 0] = '\0'; /* cut short, it might pass for another */
    return at;
}

static bool read_value(const char *at, struct perfdata *item)
{
    char text[64], *unit = NULL;
    text_format(text, sizeof text, "%.*s", (int)strcspn(at, ";" BLANKS), at);
    /* A plugin may print in its own locale, or put commas between its items. */
    char *comma = strchr(text, ',');
    if (comma)
        *comma = comma[1] ? '.' : '\0';
    item->value = strtod(text, &unit);
    text_copy(item->unit, sizeof item->unit, unit);
    return unit != text && isfinite(item->value) && !strpbrk(unit, ".,");
}

bool perfdata_next(const char **cursor, struct perfdata *item)
{
    while (*(*cursor += strspn(*cursor, BLANKS))) {
        const char *rest = read_label(*cursor, item->label, sizeof item->label);
        *cursor = rest + strcspn(rest, BLANKS);
        if (*rest == '=' && *item->label && read_value(rest + 1, item))
            return true;
    }
    return false;
}

static void write_items(FILE *out, const char *text)
{
    for (struct perfdata item; perfdata_next(&text, &item);) {
        fputc('\'', out);
        for (const char *at = text_clean(item.label); *at; at++)
            fprintf(out, *at == '\'' ? "'%c" : "%c", *at);
        fprintf(out, "'=%.15g%s ", item.value, text_clean(item.unit));
    }
}

bool perfdata_extract(const char *output, char *items, size_t size)
{
    output += strspn(output, BLANKS);
    AUTO_FREE char *first = xstrndup(output, strcspn(output, "\n"));
    const char *bars[] = {strchr(first, '|'), strchr(output + strlen(first), '|')};
    AUTO_FREE char *all = NULL;
    size_t length = 0;
    FILE *out = must(open_memstream(&all, &length));
    for (size_t i = 0; i < LENGTH(bars); i++)
        write_items(out, bars[i] ? bars[i] + 1 : "");
    fclose(out);
    text_copy(items, size, length < size ? all : "");
    return length < size;
}
