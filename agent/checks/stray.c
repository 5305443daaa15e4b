/* No user has a process outside a job. */
#include <string.h>

#include "agent/checks/checks.h"
#include "agent/sys/tasks.h"
#include "common/file.h"
#include "common/text.h"

enum { NOBODY = 65534, MAX_ANCESTORS = 256 };

static bool descends_from_job(const char *root, uid_t slurmd_user, const struct tasks *tasks,
                              const struct task *task)
{
    for (int i = 0; task && i < MAX_ANCESTORS; i++, task = tasks_find(tasks, task->parent))
        if (task_is_program(root, task, "slurmstepd", slurmd_user))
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
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, cgroups, "\n");
    vec_each (line, &lines) {
        /* Below user@UID.service, the user chooses the names. */
        const char *own = strstr(*line, "/user@");
        if (own ? text_is(strchr(own + 1, '/'), "/init.scope")
                : strstr(*line, "slurmstepd.scope/") ||
                      (strstr(*line, "/slurm") && strstr(*line, "/job_")))
            return true;
    }
    return false;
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
    uid_t slurmd_user = slurm_conf_uid(&probe->setup->slurm, "SlurmdUser");
    AUTO_TASKS struct tasks tasks = tasks_read(probe->root);
    const struct task *first = NULL;
    size_t count = 0;
    vec_each (task, &tasks)
        if (task->uid >= min_uid && task->uid != NOBODY && task->state != 'Z' &&
            !descends_from_job(probe->root, slurmd_user, &tasks, task) &&
            !cgroup_excuses(probe->root, task->pid) && !is_excepted(probe, task)) {
            first = first ?: task;
            count++;
        }
    if (!first) {
        result_set(result, HEALTH_OK, "no stray process", "of %zu", tasks.count);
        return;
    }
    AUTO_FREE char *owner = task_owner(first);
    if (slurm_conf_hides(&probe->setup->slurm, "job"))
        result_set(result, HEALTH_FAIL, "stray processes", "%zu outside any job, such as pid %d",
                   count, first->pid);
    else
        result_set(result, HEALTH_FAIL, "stray processes",
                   "%zu outside any job, such as %s of %s, pid %d", count, first->name, owner,
                   first->pid);
    result->consumable = true;
}

const struct prober stray_prober = {
    .type = &check_stray,
    .probe = probe_stray,
};
