#include "agent/checks/last_run.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "agent/checks/latch.h"
#include "agent/sys/sysfs.h"
#include "agent/sys/tasks.h"
#include "common/clock.h"

static bool load(const struct probe *probe, struct last_run *last)
{
    AUTO_CLOSE int fd = latch_open(probe->setup, "run", probe->check->name);
    return read(fd, last, sizeof *last) == sizeof *last;
}

/* Without a RunDir, the check's memory has to do. */
static bool save(const struct probe *probe, const struct last_run *last)
{
    AUTO_CLOSE int fd = latch_open(probe->setup, "run", probe->check->name);
    return write(fd, last, sizeof *last) == sizeof *last;
}

static bool group_exists(pid_t group)
{
    return group > 1 && (kill(-group, 0) == 0 || errno == EPERM);
}

bool last_run_is_stuck(const struct probe *probe, struct last_run *last, const char *name,
                       struct result *result)
{
    load(probe, last);
    if (!group_exists(last->group))
        return false;
    /* A process that hangs on its way out takes no signal, so it does not show as killed. */
    bool overdue = sysfs_uptime(probe->root) > last->deadline;
    AUTO_TASKS struct tasks tasks = tasks_read(probe->root);
    vec_each (task, &tasks)
        if (task->state == 'D' && (task->killed || overdue) && getpgid(task->pid) == last->group) {
            bool hung = !last->ended_in_time && sysfs_uptime(probe->root) >= last->deadline;
            result_set(result, hung ? HEALTH_FAIL : HEALTH_UNKNOWN,
                       SUMMARY("%s %s", name, hung ? "timed out" : "not run"),
                       "%s, pid %d, cannot be killed; no new run until it is gone", task->name,
                       task->pid);
            return true;
        }
    if (overdue) /* the number is another group's by now */
        last->group = 0;
    return false;
}

void last_run_begin(const struct probe *probe, struct last_run *last)
{
    /* When runs overlap, the oldest is the first to be found stuck. */
    if (group_exists(last->group))
        return;
    *last = (struct last_run){.group = getpid(),
                              .deadline = sysfs_uptime(probe->root) +
                                          probe->check->timeout / SECOND * SECOND};
    save(probe, last);
}

void last_run_end_in_time(const struct probe *probe, struct last_run *last)
{
    last->ended_in_time = true;
    if (group_exists(last->group))
        save(probe, last);
}
