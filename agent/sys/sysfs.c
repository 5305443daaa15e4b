#include "agent/sys/sysfs.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

int64_t sysfs_number(const char *path_format, ...)
{
    char path[PATH_MAX], text[32];
    va_list args;
    va_start(args, path_format);
    vsnprintf(path, sizeof path, path_format, args);
    va_end(args);
    file_peek(text, sizeof text, "%s", path);
    return isdigit((unsigned char)*text) ? strtoll(text, NULL, 10) : -1;
}

void sysfs_list(struct strings *paths, const char *pattern_format, ...)
{
    char pattern[PATH_MAX];
    va_list args;
    va_start(args, pattern_format);
    vsnprintf(pattern, sizeof pattern, pattern_format, args);
    va_end(args);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            strings_add(paths, found.gl_pathv[i]);
    globfree(&found);
}

const char *sysfs_field(const char *text, const char *name)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        const char *rest = text_after(line, name);
        if (rest && *rest == ':')
            return rest + 1 + strspn(rest + 1, " \t");
    }
    return "";
}

int64_t sysfs_uptime(const char *root)
{
    return sysfs_number("%s/proc/uptime", root) * SECOND;
}
