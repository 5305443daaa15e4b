#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "common/units.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; earlier kernels refuse it, which does no harm */
#endif

/* Page faults in the middle of the read would cost more than the read. */
static void prefault(char *memory, size_t size)
{
    size_t page = (size_t)getpagesize();
    if (size > 16 * page)
        madvise(memory - (uintptr_t)memory % page, size, MADV_POPULATE_WRITE);
}

char *file_read(const char *path, size_t limit, size_t *length, struct err *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        err_system(err, "cannot read %s", path);
        return NULL;
    }
    size_t used = 0, room = MIN((size_t)status.st_size, limit) + 4096;
    char *text = must(malloc(room + 1));
    while (used <= limit && (size_t)status.st_size <= limit) {
        if (!used)
            prefault(text, room);
        ssize_t got = read(fd, text + used, room - used);
        if (got == 0) {
            text[used] = '\0';
            if (length)
                *length = used;
            return text;
        }
        if (got < 0 && errno != EINTR) {
            err_system(err, "cannot read %s", path);
            free(text);
            return NULL;
        }
        if ((used += (size_t)MAX(got, 0)) == room)
            text = must(realloc(text, (room *= 2) + 1));
    }
    free(text);
    err_set(err, "%s is larger than the limit of %s", path, units_bytes((double)limit).text);
    errno = EFBIG;
    return NULL;
}

bool file_peek(char *buffer, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, path_format);
    vsnprintf(path, sizeof path, path_format, args);
    va_end(args);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    ssize_t got = fd < 0 ? -1 : read(fd, buffer, size - 1);
    buffer[MAX(got, 0)] = '\0';
    text_trim(buffer);
    return got >= 0;
}

char *file_search_path(void)
{
    AUTO_STRINGS struct strings listed = {0}, absolute = {0};
    strings_split(&listed, getenv("PATH") ?: "", ":");
    vec_each (directory, &listed)
        if (**directory == '/')
            strings_add(&absolute, *directory);
    strings_add(&absolute,
                "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin:/opt/slurm/bin");
    return strings_join(&absolute, ":");
}

char *file_find_program(const char *name)
{
    AUTO_STRINGS struct strings directories = {0};
    AUTO_FREE char *search_path = file_search_path();
    strings_split(&directories, search_path, ":");
    vec_each (directory, &directories) {
        char *path = xformat("%s/%s", *directory, name);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

char *file_beside(const char *sibling, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(sibling, '/');
    return xformat("%.*s%s", slash ? (int)(slash + 1 - sibling) : 0, sibling, name);
}

uint64_t file_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    return ((uint64_t)status.st_ctim.tv_sec * 1000000000 + (uint64_t)status.st_ctim.tv_nsec) ^
           status.st_ino << 40 ^ (uint64_t)status.st_size << 20;
}
