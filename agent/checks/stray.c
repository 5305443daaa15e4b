/* No user has a process outside a job. */
#include <string.h>

#include "agent/checks/checks.h"
#include "agent/sys/tasks.h"
#include "common/file.h"
#include "common/text.h"

enum { NOBODY = 65534, MAX_ANCESTORS = 256 };

static bool descends_from_job(const struct tasks *tasks, const struct task *task)
{
    for (int i = 0; task && i < MAX_ANCESTORS; i++, task = tasks_find(tasks, task->parent))
        if (task_is_job_step(task))
            return true;
    return false;
}

/* A job's daemons and adopted logins have left its tree, but not its cgroup. systemd's own two
 * processes for each user are no user's doing. */
static bool cgroup_excuses(const char *root, pid_t pid)
{
    char cgroups[4096];
    if (!file_peek(cgroups, sizeof cgroups, "%s/proc/%d/cgroup", root, pid))
        return true; /* it has ended */
    return strstr(cgroups, "slurmstepd.scope/") || strstr(cgroups, ".service/init.scope") ||
           (strstr(cgroups, "/slurm") && strstr(cgroups, "/job_"));
}

static bool is_excepted(const struct probe *probe, const struct task *task)
{
    AUTO_STRINGS struct strings users = {0};
    strings_split(&users, check_text(probe->check, "ExceptUsers") ?: "", ", ");
    strings_add(&users, slurm_conf_get(&probe->setup->slurm, "SlurmUser", "root"));
    AUTO_FREE char *uid = xformat("%u", task->uid);
    AUTO_FREE char *owner = task_owner(task);
    return strings_have(&users, uid) || strings_have(&users, owner);
}

static void probe_stray(const struct probe *probe, struct result *result)
{
    double min_uid = check_value(probe->check, "MinUid")->number;
    AUTO_TASKS struct tasks tasks = tasks_read(probe->root);
    const struct task *first = NULL;
    size_t count = 0;
    vec_each (task, &tasks)
        if (task->uid >= min_uid && task->uid != NOBODY && task->state != 'Z' &&
            !descends_from_job(&tasks, task) && !cgroup_excuses(probe->root, task->pid) &&
            !is_excepted(probe, task)) {
            first = first ?: task;
            count++;
        }
    if (!first) {
        result_set(result, HEALTH_OK, "no stray process", "of %zu", tasks.count);
        return;
    }
    AUTO_FREE char *owner = task_owner(first);
    result_set(result, HEALTH_FAIL, "stray processes",
               "%zu outside any job, such as %s of %s, pid %d", count, first->name, owner,
               first->pid);
    result->consumable = true;
}

const struct prober stray_prober = {
    .type = &check_stray,
    .probe = probe_stray,
};
