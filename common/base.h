/* Memory and growable arrays. Allocation never fails: out of memory ends the program, which is
 * safe because every input has a size limit and the journal survives a crash. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE CLEANUP(free_at)
#define AUTO_CLOSE CLEANUP(close_at)
#define AUTO_FCLOSE CLEANUP(fclose_at)
void free_at(void *pointer_to_pointer);
void close_at(int *fd);      /* also sets it to -1 */
void fclose_at(FILE **file); /* also sets it to NULL */

void *must(void *allocated) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xformat(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
/* Frees *owned and stores a copy of text, which may be NULL or point into *owned. */
void xreplace(char **owned, const char *text);

/* A zeroed VEC is empty. A push may move the items; release them with free(vec.items). */
#define VEC(type)                \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, room;      \
    }
#define vec_push(vec, ...)                                                                      \
    ((vec)->items =                                                                             \
         vec_grow((vec)->items, (vec)->count, &(vec)->room, sizeof(__typeof__(*(vec)->items))), \
     (vec)->items[(vec)->count++] = (__VA_ARGS__))
#define vec_each(item, vec) \
    for (__auto_type(item) = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)
/* Removes the first item equal to value, by moving the last into its place. */
#define vec_remove(vec, value)                                     \
    do {                                                           \
        size_t at_ = 0;                                            \
        while (at_ < (vec)->count && (vec)->items[at_] != (value)) \
            at_++;                                                 \
        if (at_ < (vec)->count)                                    \
            (vec)->items[at_] = (vec)->items[--(vec)->count];      \
    } while (0)
void *vec_grow(void *items, size_t count, size_t *room, size_t item_size)
    __attribute__((returns_nonnull));

/* A VEC that owns its strings. */
struct strings {
    char **items;
    size_t count, room;
};
#define AUTO_STRINGS CLEANUP(strings_free)
void strings_add(struct strings *strings, const char *text);
bool strings_have(const struct strings *strings, const char *text);
/* Appends the non-empty parts of text between any of the separators. */
void strings_split(struct strings *strings, const char *text, const char *separators);
char *strings_join(const struct strings *strings, const char *separator);
void strings_sort(struct strings *strings);
void strings_free(struct strings *strings);
