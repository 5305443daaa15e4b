/* No process has outlived SIGKILL. Sleeping in the kernel alone is ordinary I/O. */
#include <sys/param.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/checks/latch.h"
#include "agent/sys/sysfs.h"
#include "agent/sys/tasks.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

/* Reading a process takes some 10 microseconds. With this rest for each, the default check costs
 * well under 0.01% of a core however many there are. */
#define REST_PER_PROCESS (SECOND / 5)
#define MAX_REST (15 * MINUTE)

/* The times are since boot. */
struct memory {
    int64_t rest_ends, seen_since;
    size_t processes;
    pid_t seen;
};

/* That is the finding of its own check. */
static bool is_our_worker(const struct task *task)
{
    return text_is(task->name, "shealth-worker") && (!task->real_uid || task->real_uid == getuid());
}

static const struct task *first_stuck(const struct tasks *tasks, size_t *count)
{
    const struct task *first = NULL;
    vec_each (task, tasks)
        if (task->killed && task->state == 'D' && !is_our_worker(task)) {
            first = first ?: task;
            ++*count;
        }
    return first;
}

static void survey(const struct probe *probe, struct result *result)
{
    struct memory *memory = probe->memory;
    int64_t now = sysfs_uptime(probe->root);
    if (now < memory->rest_ends && !probe->check->line) {
        result_set(result, HEALTH_OK, "no process stuck", "of %zu, at the last count",
                   memory->processes);
        return;
    }
    AUTO_TASKS struct tasks tasks = tasks_read(probe->root);
    size_t count = 0;
    const struct task *first = first_stuck(&tasks, &count);
    if (first && first->pid != memory->seen)
        memory->seen_since = now;
    memory->seen = first ? first->pid : 0;
    memory->processes = tasks.count;
    memory->rest_ends = first ? 0 : now + MIN((int64_t)tasks.count * REST_PER_PROCESS, MAX_REST);
    /* A large job takes a while to die, and a warning does not wait out Grace by itself. */
    bool may_be_dying = !probe->check->line && (probe->resident || probe->for_hook) &&
                        now - memory->seen_since < probe->check->grace;
    if (!first || may_be_dying) {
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

static void probe_stuck(const struct probe *probe, struct result *result)
{
    latch_probe(probe, result, survey);
}

const struct prober stuck_prober = {
    .type = &check_stuck,
    .probe = probe_stuck,
    .memory_size = sizeof(struct memory),
};
