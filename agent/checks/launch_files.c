/* Whether one file on a job's way would stop the job. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "agent/checks/launch.h"
#include "agent/sys/mountinfo.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

enum { FULL_BYTES = 1 << 20 }; /* XFS refuses writes before it counts none free */
enum { JOB_INODES = 3 };       /* a job's directory, its namespace's file and its /tmp */

bool launch_fault(struct launch *launch, enum need need, const char *summary,
                  const char *detail_format, ...)
{
    char detail[DETAIL_SIZE];
    va_list args;
    va_start(args, detail_format);
    vsnprintf(detail, sizeof detail, detail_format, args);
    va_end(args);
    if (need == WANTED)
        return result_set(launch->result, HEALTH_WARN, summary, "%s", detail);
    if (launch->unread_by_slurmd)
        return result_set(launch->result, HEALTH_WARN, summary,
                          "%s; jobs will fail once slurmd has read %s anew", detail,
                          launch->unread_by_slurmd);
    if (need == NEEDED_BY_CONF && !launch_conf_is_slurmds(launch))
        return result_set(launch->result, HEALTH_WARN, summary,
                          "%s; slurmd reads another slurm.conf, so set SlurmConf=", detail);
    /* An upgrade or a change of the configuration may be under way. */
    if (launch->replaced || (need == NEEDED_BY_CONF && launch_conf_is_newer(launch)))
        return result_set(launch->result, HEALTH_FAIL, summary, "%s", detail);
    return result_certain(launch->result, summary, "%s", detail);
}

/* 0 or an errno value. */
static int look(struct launch *launch, enum need need, const char *path, struct stat *status)
{
    launch->memory->pending_only_warns = need == WANTED;
    text_copy(launch->memory->pending, sizeof launch->memory->pending, path);
    return stat(path, status) < 0 ? errno : 0;
}

static bool is_absence(int code)
{
    return code == ENOENT || code == ENOTDIR || code == ELOOP;
}

bool launch_may_exist(struct launch *launch, const char *path)
{
    struct stat status;
    return !is_absence(look(launch, NEEDED, path, &status));
}

/* A refusal proves nothing: a file server may refuse root, and let the job's owner in. */
static bool judge_presence(struct launch *launch, enum need need, const char *what,
                           const char *path, struct stat *status)
{
    int code = look(launch, need, path, status);
    if (is_absence(code))
        launch_fault(launch, need, SUMMARY("%s missing", what), "%s: %s", path, strerror(code));
    else if ((code == EIO || code == ESTALE || code == ENOTCONN || code == ESHUTDOWN) &&
             result_set(launch->result, need == WANTED ? HEALTH_WARN : HEALTH_FAIL,
                        SUMMARY("%s unreadable", what), "%s: %s", path, strerror(code)))
        launch->result->scope = SCOPE_SHARED;
    return code == 0;
}

void launch_judge_file(struct launch *launch, enum need need, const char *what, const char *path)
{
    struct stat status;
    judge_presence(launch, need, what, path, &status);
}

/* A group or an ACL may let the users in. */
static bool is_roots_alone(const char *path, mode_t wanted)
{
    struct stat status;
    return stat(path, &status) == 0 && !status.st_uid && !status.st_gid &&
           (status.st_mode & wanted) != wanted &&
           getxattr(path, "system.posix_acl_access", NULL, 0) <= 0 &&
           getxattr(path, "system.nfs4_acl", NULL, 0) <= 0;
}

static int let_users_in(const char *path, struct err *err)
{
    AUTO_FREE char *real = realpath(path, NULL);
    char start[3] = "";
    bool is_script = file_peek(start, sizeof start, "%s", path) && text_is(start, "#!");
    if (is_roots_alone(path, is_script ? S_IROTH | S_IXOTH : S_IXOTH))
        return err_set(err, "only root may run it, and it runs as the job's owner");
    for (char *parent = real; parent && parent[1];)
        if (is_roots_alone(parent = dirname(parent), S_IXOTH))
            return err_set(err, "only root may enter %s, and it runs as the job's owner", parent);
    return 0;
}

/* Slurm calls execve(), so no shell steps in for a script without a proper first line. */
static int check_format(const char *path, struct err *err)
{
    char start[256] = "";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || read(fd, start, sizeof start - 1) < 0 || text_after(start, "\177ELF"))
        return 0;
    if (!text_after(start, "#!"))
        return err_set(err, "it does not start with #!");
    char *interpreter = start + 2 + strspn(start + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    if (strchr(interpreter, '\r'))
        return err_set(err, "it has DOS line ends");
    if (*interpreter == '/' && access(interpreter, F_OK) < 0 && is_absence(errno))
        return err_set(err, "its interpreter %s is missing", interpreter);
    return 0;
}

static int check_runnable(const char *path, const struct stat *status, struct err *err)
{
    struct statvfs fs;
    if (!S_ISREG(status->st_mode))
        return err_set(err, "it is not a file");
    if (!(status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return err_set(err, "its mode is %04o", status->st_mode & ALLPERMS);
    if (access(path, X_OK) < 0 && statvfs(path, &fs) == 0 && fs.f_flag & ST_NOEXEC)
        return err_set(err, "its filesystem is mounted noexec");
    return check_format(path, err);
}

void launch_judge_program(struct launch *launch, enum need need, const char *what, const char *path,
                          bool by_users)
{
    struct stat status;
    struct err err;
    by_users = by_users && slurm_conf_uid(&launch->probe->setup->slurm, "SlurmdUser") == 0;
    if (judge_presence(launch, need, what, path, &status) &&
        (check_runnable(path, &status, &err) < 0 || (by_users && let_users_in(path, &err) < 0)))
        launch_fault(launch, need, SUMMARY("%s cannot run", what), "%s: %s", path, err.text);
}

/* Jobs still run on the directory underneath, but they fill the wrong disk. */
static void judge_mounted(struct launch *launch, const char *path)
{
    FILE *fstab = setmntent("/etc/fstab", "re");
    for (const struct mntent *entry; fstab && (entry = getmntent(fstab));) {
        const char *rest = text_after(path, entry->mnt_dir);
        if (!rest || (*rest && *rest != '/') || hasmntopt(entry, "noauto"))
            continue;
        AUTO_FREE char *point = realpath(entry->mnt_dir, NULL);
        AUTO_MOUNT struct mount mount = mount_holding(point ?: "/");
        if (point && mount.line && !text_is(mount.point, point))
            launch_fault(launch, WANTED, "BasePath not mounted",
                         "%s is in /etc/fstab; jobs' /tmp is on %s instead", point, mount.point);
    }
    if (fstab)
        endmntent(fstab);
}

void launch_judge_base_path(struct launch *launch, const char *path)
{
    struct stat status;
    struct statvfs fs;
    if (!judge_presence(launch, NEEDED_BY_CONF, "BasePath", path, &status) ||
        statvfs(path, &fs) < 0)
        return;
    double left = (double)fs.f_bavail * (double)fs.f_frsize;
    double total = (double)fs.f_blocks * (double)fs.f_frsize;
    bool no_inodes = fs.f_files && fs.f_favail < JOB_INODES;
    if (fs.f_flag & ST_RDONLY)
        launch_fault(launch, NEEDED_BY_CONF, "BasePath read-only", "%s holds each job's /tmp",
                     path);
    if ((no_inodes || (total > 0 && left < FULL_BYTES)) &&
        launch_fault(launch, NEEDED_BY_CONF, no_inodes ? "BasePath out of inodes" : "BasePath full",
                     "%s holds each job's /tmp: %s of %s free", path, units_bytes(left).text,
                     units_bytes(total).text)) {
        launch->result->consumable = true;
        launch->result->scope = SCOPE_LOCAL_DISK;
    }
    if (!launch->probe->quick)
        judge_mounted(launch, path);
}
