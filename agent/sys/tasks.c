#include "agent/sys/tasks.h"

#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent/sys/sysfs.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

bool task_read(const char *root, pid_t pid, struct task *task)
{
    char status[16384]; /* the list of groups comes before the signals, and may be long */
    if (!file_peek(status, sizeof status, "%s/proc/%d/status", root, pid) || !*status)
        return false;
    const char *name = sysfs_field(status, "Name");
    char *after_real_uid = NULL;
    uid_t real_uid = (uid_t)strtoul(sysfs_field(status, "Uid"), &after_real_uid, 10);
    unsigned long long pending = strtoull(sysfs_field(status, "SigPnd"), NULL, 16) |
                                 strtoull(sysfs_field(status, "ShdPnd"), NULL, 16);
    *task = (struct task){
        .pid = pid,
        .parent = (pid_t)strtol(sysfs_field(status, "PPid"), NULL, 10),
        .uid = (uid_t)strtoul(after_real_uid, NULL, 10),
        .real_uid = real_uid,
        .state = *sysfs_field(status, "State"),
        .killed = pending >> (SIGKILL - 1) & 1,
    };
    if (task->state == 'Z' && strtol(sysfs_field(status, "Threads"), NULL, 10) > 1)
        task->state = task->killed ? 'D' : 'S';
    text_format(task->name, sizeof task->name, "%.*s", (int)strcspn(name, "\n"), name);
    return true;
}

struct task_start task_start(const char *root, pid_t pid)
{
    enum { FIELD_STARTTIME = 22, FIELD_STARTSTACK = 28 };
    char line[1024];
    uint64_t fields[FIELD_STARTSTACK + 1] = {0};
    file_peek(line, sizeof line, "%s/proc/%d/stat", root, pid);
    const char *cursor = strrchr(line, ')');
    for (int i = 3; cursor && i <= FIELD_STARTSTACK && (cursor = strchr(cursor + 1, ' ')); i++)
        fields[i] = strtoull(cursor, NULL, 10);
    if (!cursor)
        return (struct task_start){0};
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return (struct task_start){uptime.tv_sec * SECOND + uptime.tv_nsec / 1000000 -
                                   (int64_t)fields[FIELD_STARTTIME] * SECOND / sysconf(_SC_CLK_TCK),
                               fields[FIELD_STARTSTACK] ^ fields[FIELD_STARTTIME] << 24 ^
                                   (uint64_t)pid};
}

static int by_pid(const void *a, const void *b)
{
    return ((const struct task *)a)->pid - ((const struct task *)b)->pid;
}

struct tasks tasks_read(const char *root)
{
    struct tasks tasks = {0};
    AUTO_STRINGS struct strings paths = {0};
    sysfs_list(&paths, "%s/proc/[0-9]*", root);
    vec_each (path, &paths) {
        struct task task;
        if (task_read(root, (pid_t)strtol(strrchr(*path, '/') + 1, NULL, 10), &task))
            vec_push(&tasks, task);
    }
    if (tasks.count)
        qsort(tasks.items, tasks.count, sizeof *tasks.items, by_pid);
    return tasks;
}

const struct task *tasks_find(const struct tasks *tasks, pid_t pid)
{
    return bsearch(&(struct task){.pid = pid}, tasks->items, tasks->count, sizeof *tasks->items,
                   by_pid);
}

void tasks_free(struct tasks *tasks)
{
    free(tasks->items);
}

char *task_program(const char *root, pid_t pid)
{
    AUTO_FREE char *link = xformat("%s/proc/%d/exe", root, pid);
    char path[PATH_MAX] = "";
    if (readlink(link, path, sizeof path - 1) < 0)
        return NULL;
    const char *deleted = strstr(path, " (deleted)");
    return xstrndup(path, deleted ? (size_t)(deleted - path) : sizeof path);
}

bool task_is_program(const char *root, const struct task *task, const char *name, uid_t user)
{
    if (!text_is(task->name, name) || (task->real_uid != 0 && task->real_uid != user))
        return false;
    /* A link to a setuid program gives a process of root's any name. Debian's files end in -wlm,
     * and NFS renames a file that is replaced while it runs. */
    AUTO_FREE char *program = task_program(root, task->pid);
    return !program || strstr(basename(program), name) || text_after(basename(program), ".nfs");
}

char *task_owner(const struct task *task)
{
    const struct passwd *account = getpwuid(task->uid);
    return account ? xstrdup(account->pw_name) : xformat("%u", task->uid);
}
