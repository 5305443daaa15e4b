#include "common/trust.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/file.h"

enum { MAX_LINKS = 40 };

/* In a user namespace the real root has another uid, but still owns /. */
static bool is_root(uid_t uid)
{
    struct stat top;
    return uid == 0 || (stat("/", &top) == 0 && uid == top.st_uid);
}

static int trust_entry(const char *path, const struct stat *status, struct err *err)
{
    mode_t mode = status->st_mode;
    /* In a sticky directory nobody can replace root's files. */
    bool mode_counts = S_ISREG(mode) || (S_ISDIR(mode) && !(mode & S_ISVTX));
    bool only_roots_group =
        status->st_gid == 0 && getxattr(path, "system.posix_acl_access", NULL, 0) <= 0;
    if (!is_root(status->st_uid))
        return err_set(err, "%s belongs to uid %u", path, status->st_uid);
    if (mode_counts && (mode & S_IWOTH || (mode & S_IWGRP && !only_roots_group)))
        return err_set(err, "%s has mode %04o", path, mode & ALLPERMS);
    return 0;
}

/* path is absolute. What does not exist is left to whoever opens it, unless anyone may make it. */
static int trust_walk(const char *path, int *links_left, struct err *err)
{
    bool in_open_directory = false;
    for (const char *end = path + 1;; end = strchrnul(end + 1, '/')) {
        AUTO_FREE char *prefix = xstrndup(path, (size_t)(end - path));
        struct stat status;
        char target[PATH_MAX] = "";
        if (lstat(prefix, &status) < 0)
            return in_open_directory ? err_set(err, "anyone may create %s", prefix) : 0;
        if (trust_entry(prefix, &status, err) < 0)
            return -1;
        if (readlink(prefix, target, sizeof target - 1) > 0) {
            AUTO_FREE char *resolved = file_beside(prefix, target);
            if (--*links_left < 0)
                return err_set(err, "%s leads through too many links", path);
            if (trust_walk(resolved, links_left, err) < 0)
                return -1;
        }
        if (!*end)
            return 0;
        in_open_directory = stat(prefix, &status) == 0 && status.st_mode & S_IWOTH;
    }
}

int trust_path(const char *path, struct err *err)
{
    if (geteuid() != 0)
        return 0;
    AUTO_FREE char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    AUTO_FREE char *absolute = xformat("%s%s%s", here ?: "", *path == '/' ? "" : "/", path);
    int links_left = MAX_LINKS;
    if (trust_walk(absolute, &links_left, err) < 0)
        return err_wrap(err, "root will not use %s, which other users can change", path);
    return 0;
}
