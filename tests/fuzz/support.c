#include "tests/fuzz/support.h"

#include <errno.h>
#include <glob.h>

#include "common/file.h"
#include "common/text.h"

#define DIVIDER "\n----\n"

static const char *served, *served_end;

void serve_files(const uint8_t *data, size_t size)
{
    served = (const char *)data;
    served_end = served + size;
}

static const char *end_of_file(const char *start)
{
    return memmem(start, (size_t)(served_end - start), DIVIDER, strlen(DIVIDER)) ?: served_end;
}

char *__wrap_file_read(const char *path, size_t limit, size_t *length, struct err *err)
{
    const char *name = basename(path), *start = served;
    for (char number[] = "0"; *number <= '9'; ++*number) {
        const char *end = end_of_file(start);
        size_t size = (size_t)(end - start);
        if (text_is(name, number)) {
            if (length)
                *length = size;
            return memcpy(xcalloc(size + 1, 1), start, size);
        }
        if (end == served_end)
            break;
        start = end + strlen(DIVIDER);
    }
    errno = ENOENT;
    err_system(err, "cannot read %s", path);
    return NULL;
}

int __wrap_glob64(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
    return GLOB_NOMATCH;
}

void assert_clean(const char *text)
{
    AUTO_FREE char *cleaned = text_clean(xstrdup(text));
    assert(text_is(cleaned, text));
}
