/* No process has outlived SIGKILL. Sleeping in the kernel alone is ordinary I/O. */
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/sys/tasks.h"
#include "common/file.h"
#include "common/text.h"

/* That is the finding of its own check. */
static bool is_our_worker(const struct task *task)
{
    return text_is(task->name, "shealth-worker") && (!task->real_uid || task->real_uid == getuid());
}

static void probe_stuck(const struct probe *probe, struct result *result)
{
    AUTO_TASKS struct tasks tasks = tasks_read(probe->root);
    const struct task *first = NULL;
    size_t count = 0;
    vec_each (task, &tasks)
        if (task->killed && task->state == 'D' && !is_our_worker(task)) {
            first = first ?: task;
            count++;
        }
    if (!first) {
        result_set(result, HEALTH_OK, "no process stuck", "of %zu", tasks.count);
        return;
    }
    char place[64];
    file_peek(place, sizeof place, "%s/proc/%d/wchan", probe->root, first->pid);
    bool too_many = (double)count > check_value(probe->check, "Max")->number;
    result_set(result, too_many ? HEALTH_FAIL : HEALTH_WARN, "unkillable process",
               "%zu, such as %s, pid %d, in %s", count, first->name, first->pid,
               *place && *place != '0' ? place : "the kernel");
}

const struct prober stuck_prober = {
    .type = &check_stuck,
    .probe = probe_stuck,
};
