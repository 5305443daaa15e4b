#include "agent/sys/mountinfo.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"

/* The kernel writes a blank as \040. */
static char *unescape(char *field)
{
    char *out = field;
    for (const char *in = field; *in; out++) {
        bool octal = *in == '\\' && strspn(in + 1, "01234567") >= 3;
        *out = (char)(octal ? (in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0') : *in);
        in += octal ? 4 : 1;
    }
    *out = '\0';
    return field;
}

/* ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE FILESYSTEM_OPTIONS */
static struct mount parse(const char *line)
{
    struct mount mount = {.line = xstrndup(line, strcspn(line, "\n"))};
    char *cursor = mount.line, *field[9];
    for (size_t i = 0; i < LENGTH(field); i++) {
        while (i == 6 && cursor && !text_is(strsep(&cursor, " "), "-"))
            continue;
        if (!(field[i] = strsep(&cursor, " "))) {
            mount_free(&mount);
            return mount;
        }
    }
    return (struct mount){mount.line,         unescape(field[4]), field[6],
                          unescape(field[7]), field[5],           field[8]};
}

struct mount mount_of_file(int fd)
{
    char info[256];
    file_peek(info, sizeof info, "/proc/self/fdinfo/%d", fd);
    const char *id = strstr(info, "mnt_id:");
    AUTO_FCLOSE FILE *table = fopen("/proc/self/mountinfo", "re");
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; id && table && getline(&line, &room, table) > 0;)
        if (strtol(line, NULL, 10) == strtol(id + strlen("mnt_id:"), NULL, 10))
            return parse(line);
    return (struct mount){0};
}

struct mount mount_holding(const char *path)
{
    struct mount best = {0};
    AUTO_FCLOSE FILE *table = fopen("/proc/self/mountinfo", "re");
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; table && getline(&line, &room, table) > 0;) {
        struct mount mount = parse(line);
        const char *rest = mount.line ? text_after(path, mount.point) : NULL;
        bool holds = rest && (!*rest || *rest == '/' || !mount.point[1]);
        if (holds && (!best.line || strlen(mount.point) >= strlen(best.point))) {
            mount_free(&best);
            best = mount;
        } else {
            mount_free(&mount);
        }
    }
    return best;
}

void mount_free(struct mount *mount)
{
    free(mount->line);
    *mount = (struct mount){0};
}
