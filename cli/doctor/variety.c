#include "cli/doctor/variety.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"

enum { MAX_KINDS = 1024, SHAPE_SIZE = 48, MAX_EXAMPLE = 480 };

void variety_add(struct variety *variety, const char *text, const char *example)
{
    char shape[SHAPE_SIZE], *end = shape;
    for (; *text && end < shape + sizeof shape - 1; text++)
        if (*text < '0' || *text > '9')
            *end++ = *text;
    *end = '\0';
    variety->lines++;
    ssize_t position = nameset_find(&variety->shapes, shape);
    if (position >= 0) {
        variety->kinds.items[position].lines++;
    } else if (variety->kinds.count < MAX_KINDS) {
        nameset_add(&variety->shapes, shape);
        vec_push(&variety->kinds, (struct kind){1, xstrndup(example, MAX_EXAMPLE)});
    }
}

void variety_describe(struct variety *variety, size_t most, const char *joint, struct strings *out)
{
    for (size_t shown = 0; shown < most && shown < variety->kinds.count; shown++) {
        struct kind *best = variety->kinds.items;
        vec_each (kind, &variety->kinds)
            if (kind->lines > best->lines)
                best = kind;
        vec_push(out,
                 xformat("%" PRIu64 " %s%s%s", best->lines,
                         best->lines == 1 ? "line" : "lines like this one", joint, best->example));
        variety->lines -= best->lines;
        best->lines = 0;
    }
    if (variety->lines)
        vec_push(out, xformat("%" PRIu64 " more such line%s, of other kinds", variety->lines,
                              text_plural(variety->lines)));
}

void variety_free(struct variety *variety)
{
    vec_each (kind, &variety->kinds)
        free(kind->example);
    free(variety->kinds.items);
    nameset_free(&variety->shapes);
}
