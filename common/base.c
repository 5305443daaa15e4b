#include "common/base.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void free_at(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

void close_at(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void fclose_at(FILE **file)
{
    if (*file)
        fclose(*file);
    *file = NULL;
}

void *must(void *allocated)
{
    if (!allocated) {
        fputs("shealth: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

void *xcalloc(size_t count, size_t size)
{
    return must(calloc(count ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return must(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return must(strndup(text, length));
}

char *xformat(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return must(length < 0 ? NULL : text);
}

void xreplace(char **owned, const char *text)
{
    char *copy = text ? xstrdup(text) : NULL;
    free(*owned);
    *owned = copy;
}

void *vec_grow(void *items, size_t count, size_t *room, size_t item_size)
{
    if (count < *room)
        return items;
    *room += *room / 2 + 4;
    return must(reallocarray(items, *room, item_size));
}

void strings_add(struct strings *strings, const char *text)
{
    vec_push(strings, xstrdup(text));
}

bool strings_have(const struct strings *strings, const char *text)
{
    vec_each (item, strings)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

void strings_split(struct strings *strings, const char *text, const char *separators)
{
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        vec_push(strings, xstrndup(text, length));
        text += length;
    }
}

char *strings_join(const struct strings *strings, const char *separator)
{
    char *joined = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&joined, &size));
    for (size_t i = 0; i < strings->count; i++)
        fprintf(out, "%s%s", i ? separator : "", strings->items[i]);
    fclose(out);
    return must(joined);
}

static int in_order(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *strings)
{
    if (strings->count)
        qsort(strings->items, strings->count, sizeof *strings->items, in_order);
}

void strings_free(struct strings *strings)
{
    vec_each (item, strings)
        free(*item);
    free(strings->items);
    *strings = (struct strings){0};
}
