/* A filesystem is mounted as expected, and its server answers. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/checks/file_server.h"
#include "common/text.h"
#include "common/units.h"

struct memory {
    char source[SUMMARY_SIZE]; /* as last seen, to name the server when it stops answering */
};

static bool fits(const char *pattern, const char *text)
{
    return text_is(pattern, text) || fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* Both are comma-separated lists. */
static bool any_fits(const char *patterns, const char *words)
{
    AUTO_STRINGS struct strings each_pattern = {0};
    AUTO_STRINGS struct strings each_word = {0};
    strings_split(&each_pattern, patterns, ", ");
    strings_split(&each_word, words, ",");
    vec_each (pattern, &each_pattern)
        vec_each (word, &each_word)
            if (fnmatch(*pattern, *word, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
                return true;
    return false;
}

static bool same_source(const char *wanted, const char *mounted)
{
    const char *rest = text_after(wanted, mounted) ?: text_after(mounted, wanted);
    return fits(wanted, mounted) || text_is(rest, "/");
}

static void judge_options(const struct check *check, const struct mount *mount,
                          struct result *result)
{
    const char *path = check_text(check, "Path"), *wanted = check_text(check, "Options") ?: "";
    bool read_only =
        text_list_has(mount->options, "ro") || text_list_has(mount->filesystem_options, "ro");
    if (read_only && !any_fits(wanted, "ro"))
        result_certain(result, SUMMARY("%s read-only", path), "%s from %s", mount->type,
                       mount->source);
    AUTO_STRINGS struct strings options = {0};
    strings_split(&options, wanted, ", ");
    vec_each (option, &options) {
        if (any_fits(*option, mount->options) || any_fits(*option, mount->filesystem_options))
            continue;
        if (check->line)
            result_certain(result, SUMMARY("%s wrong options", path), "lacks %s; has %s", *option,
                           mount->options);
        else
            result_set(result, HEALTH_WARN, SUMMARY("%s wrong options", path),
                       "lacks %s, which /etc/fstab names", *option);
    }
}

static void judge_entry(const struct check *check, const struct mount *mount, struct result *result)
{
    const char *path = check_text(check, "Path"), *type = check_text(check, "Type");
    const char *source = check_text(check, "Source");
    if (type && !any_fits(type, mount->type))
        result_certain(result, SUMMARY("%s wrong type", path), "%s, expected %s", mount->type,
                       type);
    if (source && !same_source(source, mount->source)) {
        /* Mount helpers rewrite sources: some of these, and most of the other types'. */
        if (check->line)
            result_certain(result, SUMMARY("%s wrong source", path), "%s, expected %s",
                           mount->source, source);
        else if (text_list_has("nfs,nfs4,cifs,smb3", mount->type))
            result_set(result, HEALTH_WARN, SUMMARY("%s wrong source", path),
                       "%s, but /etc/fstab says %s", mount->source, source);
    }
    judge_options(check, mount, result);
}

static bool table_looks_right(const struct check *check)
{
    const char *path = check_text(check, "Path");
    AUTO_MOUNT struct mount mount = mount_holding(path);
    struct result trial = {0};
    if (text_is(mount.type, "autofs")) /* idle, and will be mounted when a job needs it */
        return !file_server_judge_automounter(&trial, path, &mount);
    if (!text_is(mount.point, path))
        return false;
    judge_entry(check, &mount, &trial);
    return trial.status != HEALTH_FAIL;
}

/* It takes a live server to refuse root. */
static bool is_refusal(int code)
{
    return code == EACCES || code == EPERM || code == EKEYEXPIRED || code == ENOKEY;
}

/* Returns 0 or an errno value. A directory may come from the cache, but statfs asks the server,
 * and triggers an automount. It goes first because open() calls any failure of NFS stale. */
static int read_from_server(const char *path)
{
    struct statfs ignored;
    if (statfs(path, &ignored) < 0 && !is_refusal(errno))
        return errno;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char entries[1024];
    if (fd >= 0 && syscall(SYS_getdents64, fd, entries, sizeof entries) >= 0)
        return 0;
    return is_refusal(errno) || errno == ENOTDIR ? 0 : errno;
}

static void judge_error(const char *path, int code, struct result *result)
{
    AUTO_MOUNT struct mount mount = mount_holding(path);
    if (code == EMFILE || code == ENFILE || code == ENOMEM || code == EACCES)
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", path), "%s", strerror(code));
    else if (file_server_judge_error(result, path, &mount, code))
        return;
    else if (code == ENOENT)
        result_certain(result, SUMMARY("%s not mounted", path), "there is no such directory");
    else if (code == ENOTCONN && mount.line && text_after(mount.type, "fuse"))
        result_certain(result, SUMMARY("%s disconnected", path), "its FUSE daemon is gone");
    else
        result_set(result, HEALTH_FAIL,
                   SUMMARY("%s %s", path,
                           code == ESTALE                          ? "stale"
                           : code == ENOTCONN || code == ESHUTDOWN ? "disconnected"
                                                                   : "unreadable"),
                   "%s", strerror(code));
}

static void judge_mounted(const struct probe *probe, struct result *result)
{
    struct memory *memory = probe->memory;
    const char *path = check_text(probe->check, "Path");
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0) {
        judge_error(path, errno, result);
        return;
    }
    AUTO_FREE char *link = xformat("/proc/self/fd/%d", fd);
    char real_path[PATH_MAX] = "";
    AUTO_MOUNT struct mount mount = mount_of_file(fd);
    if (!mount.line || readlink(link, real_path, sizeof real_path - 1) < 0) {
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", path),
                   "it was not found in /proc/self/mountinfo");
    } else if (file_server_judge_automounter(result, path, &mount)) {
        return;
    } else if (!text_is(mount.point, real_path)) {
        result_certain(result, SUMMARY("%s not mounted", path), "it is a plain directory on %s",
                       mount.point);
    } else {
        text_copy(memory->source, sizeof memory->source, mount.source);
        judge_entry(probe->check, &mount, result);
        result_set(result, HEALTH_OK, SUMMARY("%s mounted", path), "%s from %s", mount.type,
                   mount.source);
    }
}

static void name_server(const struct probe *probe, struct result *result)
{
    const struct memory *memory = probe->memory;
    file_server_name(result, *memory->source ? memory->source : check_text(probe->check, "Source"));
}

/* For a mount that hangs before it has ever answered. */
static void note_source(const struct probe *probe, const char *path)
{
    struct memory *memory = probe->memory;
    if (*memory->source || check_text(probe->check, "Source"))
        return;
    AUTO_MOUNT struct mount mount = mount_holding(path);
    if (text_is(mount.point, path) && !text_is(mount.type, "autofs"))
        text_copy(memory->source, sizeof memory->source, mount.source);
}

static bool is_still_in_fstab(const struct probe *probe)
{
    CLEANUP(checks_free) struct checks listed = {0};
    check_mount.defaults(probe->setup, &listed);
    vec_each (check, &listed)
        if (text_is(check_text(check, "Path"), check_text(probe->check, "Path")) &&
            text_is(check_text(check, "Type"), check_text(probe->check, "Type")) &&
            text_is(check_text(check, "Options"), check_text(probe->check, "Options")))
            return true;
    return check_value(probe->check, "Type")->line || check_value(probe->check, "Options")->line;
}

static void probe_mount(const struct probe *probe, struct result *result)
{
    if (probe->quick && table_looks_right(probe->check)) {
        result->skipped = true;
        return;
    }
    const char *path = check_text(probe->check, "Path");
    note_source(probe, path);
    int code = read_from_server(path);
    if (code)
        judge_error(path, code, result);
    else
        judge_mounted(probe, result);
    name_server(probe, result);
    /* To edit /etc/fstab and then unmount is no fault. */
    if (result->status == HEALTH_FAIL && !probe->check->line && !is_still_in_fstab(probe)) {
        *result = (struct result){.reload = true};
        result_set(result, HEALTH_OK, SUMMARY("%s changed", path), "in /etc/fstab");
    }
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    result_set(result, HEALTH_FAIL, SUMMARY("%s hung", check_text(probe->check, "Path")),
               "no answer for %s", units_duration(waited).text);
    name_server(probe, result);
}

const struct prober mount_prober = {
    .type = &check_mount,
    .probe = probe_mount,
    .timed_out = timed_out,
    .memory_size = sizeof(struct memory),
    .before_jobs = true,
    .wake_file = "/proc/self/mountinfo",
    .wake_events = POLLPRI,
};
