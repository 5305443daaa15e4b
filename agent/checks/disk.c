/* A directory has room, takes a write, and lets jobs do what they need there. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/checks/disk_place.h"
#include "agent/checks/file_server.h"
#include "common/config/node_spec.h"
#include "common/text.h"
#include "common/units.h"

#define GIB 0x1p30

enum role { ROLE_OTHER, ROLE_TMP, ROLE_TMPFS, ROLE_SPOOL };

struct disk {
    const struct check *check;
    const char *path;
    enum role role;
    const char *subject;     /* `sinfo -R` shows too little of a reason for the spool's long path */
    char where[DETAIL_SIZE]; /* starts a detail with that path instead */
};

static bool same_directory(const char *written, const char *path)
{
    const char *rest = text_after(written, path);
    return rest && !rest[strspn(rest, "/")];
}

static struct disk describe(const struct probe *probe)
{
    AUTO_FREE char *tmpfs = node_spec_tmpfs(probe->setup);
    AUTO_FREE char *spool = node_spec_spool(probe->setup);
    const char *path = check_text(probe->check, "Path");
    struct disk disk = {.check = probe->check, .path = path, .subject = path};
    if (text_is(path, "/tmp")) {
        disk.role = ROLE_TMP;
    } else if (same_directory(spool, path)) {
        disk.role = ROLE_SPOOL;
        disk.subject = "spool";
        text_format(disk.where, sizeof disk.where, "%s: ", path);
    } else if (same_directory(tmpfs, path)) {
        disk.role = ROLE_TMPFS;
    }
    return disk;
}

static double limit(const struct disk *disk, const char *key, double total, double fallback)
{
    const struct value *value = check_value(disk->check, key);
    return value->text ? value_of_total(value, total) : fallback;
}

static void judge_bytes(const struct disk *disk, const struct statfs *fs, struct result *result)
{
    double total = (double)fs->f_blocks * (double)fs->f_frsize;
    double free_bytes = (double)fs->f_bavail * (double)fs->f_frsize;
    /* A site's percentage is df's, which leaves out the blocks reserved for root. */
    double usable = total - (double)fs->f_bfree * (double)fs->f_frsize + free_bytes;
    double min = limit(disk, "MinFree", usable, MIN(GIB, total * 0.05));
    double warn = limit(disk, "WarnFree", usable, MIN(5 * GIB, total * 0.10));
    AUTO_FREE char *room = xformat("%s%s of %s free", disk->where, units_bytes(free_bytes).text,
                                   units_bytes(total).text);
    if (fs->f_blocks == 0) /* the filesystem has no size */
        return;
    if (fs->f_bavail == 0 && min > 0)
        result->consumable |= result_certain(result, SUMMARY("%s full", disk->subject), "%s", room);
    else if (free_bytes < min)
        result->consumable |= result_set(result, HEALTH_FAIL, SUMMARY("%s full", disk->subject),
                                         "%s, needs %s", room, units_bytes(min).text);
    else if (free_bytes < warn)
        result_set(result, HEALTH_WARN, SUMMARY("%s low on space", disk->subject), "%s", room);
    else
        result_set(result, HEALTH_OK, SUMMARY("%s has room", disk->subject), "%s", room);
}

static void judge_inodes(const struct disk *disk, const struct statfs *fs, struct result *result)
{
    double total = (double)fs->f_files, free_inodes = (double)fs->f_ffree;
    double min = limit(disk, "MinInodes", total, MIN(1000, total * 0.01));
    if (fs->f_files == 0 || free_inodes >= min)
        return;
    AUTO_FREE char *detail = xformat("%s%.0f of %.0f inodes free", disk->where, free_inodes, total);
    const char *summary = SUMMARY("%s out of inodes", disk->subject);
    result->consumable |= fs->f_ffree == 0 ? result_certain(result, summary, "%s", detail)
                                           : result_set(result, HEALTH_FAIL, summary, "%s", detail);
}

/* The cache takes writes long after its disk has hung. This waits for the one block alone, where
 * fsync() would also wait for the journal, and so for whatever jobs are writing. */
static int reach_disk(int fd)
{
    unsigned flags = SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    return sync_file_range(fd, 0, 0, flags) < 0 && errno != ENOSYS ? errno : 0;
}

/* Returns 0 or an errno value. The file never has a name, or loses it before the write. */
static int write_once(const char *path, bool local)
{
    int fd = open(path, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EOPNOTSUPP) {
        AUTO_FREE char *name = xformat("%s/.shealth.XXXXXX", path);
        if ((fd = mkostemp(name, O_CLOEXEC)) >= 0)
            unlink(name);
    }
    if (fd < 0)
        return errno;
    static const char block[4096];
    int code = write(fd, block, sizeof block) < 0 ? errno : local ? reach_disk(fd) : 0;
    return close(fd) < 0 && !code ? errno : code;
}

static void judge_write(const struct disk *disk, bool local, struct result *result)
{
    int code = write_once(disk->path, local);
    /* A server may refuse root what it allows users, and a user may not write to the spool. */
    bool not_for_us = (code == EACCES || code == EPERM || code == EDQUOT || code == ENOKEY) &&
                      (!local || geteuid() != 0);
    if (!code || not_for_us)
        return;
    const char *summary = SUMMARY("%s %s", disk->subject,
                                  code == ENOSPC || code == EDQUOT ? "full"
                                  : code == EROFS                  ? "read-only"
                                                                   : "refuses writes");
    if (code == EMFILE || code == ENFILE || code == ENOMEM)
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", disk->subject), "%s%s",
                   disk->where, strerror(code));
    else if (!local && code != ENOSPC && code != EROFS) /* the server may be restarting */
        result_set(result, HEALTH_FAIL, summary, "%sa write failed: %s", disk->where,
                   strerror(code));
    else if (result_certain(result, summary, "%sa write failed: %s", disk->where, strerror(code)))
        result->consumable = code == ENOSPC || code == EDQUOT;
}

static void judge_mode(const struct disk *disk, const char *path, mode_t needed,
                       struct result *result)
{
    struct stat status;
    if (stat(path, &status) < 0 || (status.st_mode & needed) == needed)
        return;
    const char *summary = SUMMARY(
        disk->role == ROLE_SPOOL ? "%s closed to jobs" : "%s not writable by users", disk->subject);
    AUTO_FREE char *detail = xformat("%s has mode %04o", path, status.st_mode & ALLPERMS);
    /* A group or an ACL may let the real users in, and a Prolog may make directories in TmpFS. */
    bool open_to_some =
        (status.st_mode & needed << 3) == needed << 3 &&
        (status.st_gid != 0 || getxattr(path, "system.posix_acl_access", NULL, 0) > 0);
    bool may_be_meant =
        open_to_some || (disk->role == ROLE_TMPFS && !check_flag(disk->check, "ForJobs"));
    if (may_be_meant)
        result_set(result, HEALTH_WARN, summary, "%s", detail);
    else
        result_certain(result, summary, "%s", detail);
}

static void judge_job_access(const struct disk *disk, const struct statfs *fs,
                             struct result *result)
{
    if (disk->role == ROLE_SPOOL && fs->f_flags & ST_NOEXEC)
        result_certain(result, "spool noexec", "%sjobs cannot run their scripts", disk->where);
    judge_mode(disk, disk->path, disk->role == ROLE_SPOOL ? S_IXOTH : S_IXOTH | S_IWOTH, result);
    AUTO_FREE char *real = realpath(disk->path, NULL);
    for (char *parent = real; parent && parent[1];)
        judge_mode(disk, parent = dirname(parent), S_IXOTH, result);
}

static bool is_for_jobs(const struct disk *disk, const struct setup *setup)
{
    if (check_text(disk->check, "ForJobs"))
        return check_flag(disk->check, "ForJobs");
    /* A slurmd that is not root runs jobs only as itself. */
    return disk->role != ROLE_OTHER && check_flag(disk->check, "Writable") &&
           text_list_has("root,0", slurm_conf_get(&setup->slurm, "SlurmdUser", "root"));
}

/* Goes by the table, so that an idle automount stays unmounted. */
static bool is_mounted(const char *path)
{
    AUTO_MOUNT struct mount mount = mount_holding(path);
    return text_is(mount.point, path) && !text_is(mount.type, "autofs");
}

static void judge_error(const struct disk *disk, int code, struct result *result)
{
    AUTO_MOUNT struct mount mount = mount_holding(disk->path);
    if (code == EACCES || !file_server_judge_error(result, disk->subject, &mount, code))
        result_set(result, code == EACCES ? HEALTH_UNKNOWN : HEALTH_FAIL,
                   SUMMARY("%s %s", disk->subject, code == ENOENT ? "missing" : "unreadable"),
                   "%s%s", disk->where, strerror(code));
}

/* statfs() succeeds on an XFS that has shut down, and on an automount whose daemon is dead. */
static void judge_liveness(const struct disk *disk, const struct statfs *fs, bool local,
                           struct result *result)
{
    struct stat status;
    if (local && stat(disk->path, &status) < 0 && errno == EIO)
        result_certain(result, SUMMARY("%s unreadable", disk->subject),
                       "%sI/O error; the filesystem may have shut down", disk->where);
    if (fs->f_type == AUTOFS_SUPER_MAGIC) {
        AUTO_MOUNT struct mount mount = mount_holding(disk->path);
        file_server_judge_automounter(result, disk->subject, &mount);
    }
}

static void judge_filesystem(const struct disk *disk, const struct probe *probe,
                             const struct statfs *fs, bool local, struct result *result)
{
    bool writable = check_flag(disk->check, "Writable"), for_jobs = is_for_jobs(disk, probe->setup);
    bool read_only = fs->f_flags & ST_RDONLY;
    judge_liveness(disk, fs, local, result);
    if (read_only && (writable || for_jobs))
        result_certain(result, SUMMARY("%s read-only", disk->subject), "%smounted read-only",
                       disk->where);
    if (for_jobs)
        judge_job_access(disk, fs, result);
    if (read_only && !disk->check->line) { /* a root image is always full */
        result_set(result, HEALTH_OK, SUMMARY("%s not measured", disk->subject), "read-only");
        return;
    }
    judge_bytes(disk, fs, result);
    judge_inodes(disk, fs, result);
    if (writable)
        judge_write(disk, local, result);
    result_set(result, HEALTH_OK, SUMMARY("%s has room", disk->subject), "%sno size limit",
               disk->where);
}

static void probe_disk(const struct probe *probe, struct result *result)
{
    struct disk_place *place = probe->memory;
    if (probe->quick && probe->resident && !place->is_local) {
        result->skipped = true;
        return;
    }
    struct disk disk = describe(probe);
    struct statfs fs;
    if (check_flag(probe->check, "IfMounted") && !is_mounted(disk.path)) {
        disk_place_guess(place, probe->setup, disk.path);
        result_set(result, HEALTH_OK, SUMMARY("%s not measured", disk.path), "no mount point");
    } else if (statfs(disk.path, &fs) == 0) {
        disk_place_found(place, probe->setup, disk.path, &fs);
        judge_filesystem(&disk, probe, &fs, place->is_local, result);
    } else {
        int code = errno;
        disk_place_guess(place, probe->setup, disk.path);
        /* Any other path may be a mistake in shealth.conf, which all nodes share. */
        if (code == ENOENT && disk.role != ROLE_OTHER)
            disk_place_missing(place, probe->setup, disk.path);
        judge_error(&disk, code, result);
    }
    disk_place_report(place, result);
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    struct disk disk = describe(probe);
    result_set(result, HEALTH_FAIL, SUMMARY("%s hung", disk.subject), "%sno answer for %s",
               disk.where, units_duration(waited).text);
    struct disk_place *place = probe->memory;
    if (!*place->source)
        disk_place_guess(place, probe->setup, disk.path);
    disk_place_report(place, result);
}

const struct prober disk_prober = {
    .type = &check_disk,
    .probe = probe_disk,
    .timed_out = timed_out,
    .memory_size = sizeof(struct disk_place),
    .before_jobs = true,
    .wake_file = "/proc/self/mountinfo",
    .wake_events = POLLPRI,
};
