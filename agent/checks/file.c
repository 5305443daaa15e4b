/* A file exists, with the expected type, owner, mode, age and content. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/checks/fault.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

enum { MAX_CONTENT = 16 << 20 };

static const char *type_of(mode_t mode)
{
    return S_ISREG(mode)    ? "file"
           : S_ISDIR(mode)  ? "directory"
           : S_ISLNK(mode)  ? "link"
           : S_ISCHR(mode)  ? "char"
           : S_ISBLK(mode)  ? "block"
           : S_ISSOCK(mode) ? "socket"
                            : "fifo";
}

/* -1 if there is no such account. */
static int64_t id_of(const char *name, bool is_group)
{
    if (!name[strspn(name, "0123456789")])
        return strtoll(name, NULL, 10);
    const struct group *group = is_group ? getgrnam(name) : NULL;
    const struct passwd *user = is_group ? NULL : getpwnam(name);
    return group ? (int64_t)group->gr_gid : user ? (int64_t)user->pw_uid : -1;
}

static void judge_id(const char *path, const char *wanted, bool is_group, unsigned found,
                     struct result *result)
{
    const char *what = is_group ? "group" : "owner";
    int64_t id = wanted ? id_of(wanted, is_group) : found;
    if (id < 0)
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", path),
                   "the %s %s cannot be looked up", what, wanted);
    else if (id != found)
        result_set(result, HEALTH_FAIL, SUMMARY("%s wrong %s", path, what), "%u, expected %s",
                   found, wanted);
}

static void judge_permissions(const struct check *check, const char *path,
                              const struct stat *status, struct result *result)
{
    const char *exact = check_text(check, "Mode"), *least = check_text(check, "ModeHas");
    unsigned long mode = status->st_mode & ALLPERMS;
    judge_id(path, check_text(check, "Owner"), false, status->st_uid, result);
    judge_id(path, check_text(check, "Group"), true, status->st_gid, result);
    if (exact && mode != strtoul(exact, NULL, 8))
        result_set(result, HEALTH_FAIL, SUMMARY("%s wrong mode", path), "%04lo, expected %s", mode,
                   exact);
    if (least && ~mode & strtoul(least, NULL, 8))
        result_set(result, HEALTH_FAIL, SUMMARY("%s wrong mode", path),
                   "%04lo, expected at least %s", mode, least);
    for (const char *right = check_text(check, "Access"); right && *right; right++)
        if (access(path, *right == 'r' ? R_OK : *right == 'w' ? W_OK : X_OK) < 0)
            result_set(result, HEALTH_FAIL,
                       SUMMARY("%s not %s", path,
                               *right == 'r'   ? "readable"
                               : *right == 'w' ? "writable"
                                               : "executable"),
                       "%s", strerror(errno));
}

static void judge_kind(const struct check *check, const char *path, const struct stat *status,
                       struct result *result)
{
    const char *type = check_text(check, "Type"), *device = check_text(check, "Device");
    AUTO_FREE char *numbers = xformat("%u:%u", major(status->st_rdev), minor(status->st_rdev));
    if (type && !text_is(type, type_of(status->st_mode)))
        result_set(result, HEALTH_FAIL, SUMMARY("%s wrong type", path), "%s, expected %s",
                   type_of(status->st_mode), type);
    if (device && !text_is(device, numbers))
        result_set(result, HEALTH_FAIL, SUMMARY("%s wrong device", path), "%s, expected %s",
                   numbers, device);
}

static void judge_size_and_age(const struct check *check, const char *path,
                               const struct stat *status, struct result *result)
{
    const struct value *size = check_value(check, "MinSize");
    const struct value *oldest = check_value(check, "MaxAge");
    const struct value *newest = check_value(check, "MinAge");
    int64_t age = clock_wall() - status->st_mtime * SECOND;
    if ((double)status->st_size < size->number)
        result_set(result, HEALTH_FAIL, SUMMARY("%s too small", path), "%s, expected %s",
                   units_bytes((double)status->st_size).text, units_bytes(size->number).text);
    if (oldest->text && (double)age > oldest->number)
        result_set(result, HEALTH_FAIL, SUMMARY("%s too old", path), "modified %s ago, limit %s",
                   units_duration(age).text, oldest->text);
    if (newest->text && (double)age < newest->number)
        result_set(result, HEALTH_FAIL, SUMMARY("%s too new", path), "modified %s ago, limit %s",
                   units_duration(age).text, newest->text);
}

static void judge_content(const struct check *check, const char *path, const struct stat *status,
                          struct result *result)
{
    if (!check_text(check, "Contains") && !check_text(check, "Lacks"))
        return;
    struct err err = {"only a regular file is read"};
    size_t length = 0;
    bool readable = S_ISREG(status->st_mode) || S_ISLNK(status->st_mode);
    AUTO_FREE char *text = readable ? file_read(path, MAX_CONTENT, &length, &err) : NULL;
    if (!text) {
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", path), "%s", err.text);
        return;
    }
    for (size_t i = 0; i < length; i++)
        text[i] = text[i] ?: '\n';
    fault_in_text(result, check, SUMMARY("%s wrong content", path), text);
}

static bool may_be_absent(const struct check *check)
{
    if (!check_flag(check, "Exists"))
        return true;
    for (const struct key *key = check_file.keys; key->name; key++)
        if (!key->required && !key->fallback &&
            (check_text(check, key->name) != NULL) != text_is(key->name, "Lacks"))
            return false;
    return !check_value(check, "Exists")->line;
}

static void probe_file(const struct probe *probe, struct result *result)
{
    const struct check *check = probe->check;
    const char *path = check_text(check, "Path");
    bool follow = check_flag(check, "FollowLinks") && !text_is(check_text(check, "Type"), "link");
    struct stat status;
    if (fstatat(AT_FDCWD, path, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) < 0) {
        int code = errno;
        bool absent = code == ENOENT || code == ENOTDIR;
        if (absent && may_be_absent(check))
            result_set(result, HEALTH_OK, SUMMARY("%s absent", path), "as it may be");
        else
            result_set(result, code == EACCES || code == ENOMEM ? HEALTH_UNKNOWN : HEALTH_FAIL,
                       SUMMARY("%s %s", path, absent ? "missing" : "unreadable"), "%s",
                       strerror(code));
        return;
    }
    if (!check_flag(check, "Exists"))
        result_set(result, HEALTH_FAIL, SUMMARY("%s exists", path), "it must not");
    judge_kind(check, path, &status, result);
    judge_permissions(check, path, &status, result);
    judge_size_and_age(check, path, &status, result);
    judge_content(check, path, &status, result);
    result_set(result, HEALTH_OK, SUMMARY("%s as expected", path), "%s, mode %04o",
               type_of(status.st_mode), status.st_mode & ALLPERMS);
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    /* A hung filesystem is the finding of its mount check. */
    result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", check_text(probe->check, "Path")),
               "no answer for %s", units_duration(waited).text);
}

const struct prober file_prober = {
    .type = &check_file,
    .probe = probe_file,
    .timed_out = timed_out,
};
