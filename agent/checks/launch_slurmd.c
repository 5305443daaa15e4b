/* The ways in which a slurmd that runs and answers still lets jobs down. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/checks/fault.h"
#include "agent/checks/latch.h"
#include "agent/checks/launch.h"
#include "agent/sys/listener.h"
#include "agent/sys/sysfs.h"
#include "agent/sys/tasks.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

/* Kernels and systemd have had defaults of 64 KiB, 8 MiB and 64 MiB. */
#define DEFAULT_MEMLOCK 0x1p26

bool launch_file_is_newer(const struct launch *launch, const char *path)
{
    struct stat status;
    int64_t started = clock_wall() - launch->slurmd.age;
    return stat(path, &status) < 0 ||
           status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec / 1000000 > started;
}

bool launch_conf_is_newer(const struct launch *launch)
{
    vec_each (source, &launch->probe->setup->slurm.file.sources)
        if (launch_file_is_newer(launch, source->path))
            return true;
    return !launch->slurmd.pid;
}

bool launch_conf_is_slurmds(const struct launch *launch)
{
    AUTO_STRINGS struct strings words = process_words(launch->slurmd.pid, "cmdline");
    AUTO_STRINGS struct strings environment = process_words(launch->slurmd.pid, "environ");
    AUTO_FREE char *ours = realpath(launch->probe->setup->slurm.path ?: "", NULL);
    if (words_value(&words, "--conf-server"))
        return ours && strstr(ours, "/conf-cache/");
    const char *named = words_value(&words, "-f") ?: words_value(&environment, "SLURM_CONF=");
    AUTO_FREE char *its = named ? realpath(named, NULL) : NULL;
    return !named || text_is(its, ours);
}

static void add_to_digest(const char *name, void *digest)
{
    *(uint64_t *)digest += text_hash(0, name);
}

/* The same for any way of writing the same names. */
static uint64_t digest_nodes(const struct slurm_conf *slurm)
{
    uint64_t digest = 0;
    vec_each (record, &slurm->records)
        hostlist_each(record->line->value, add_to_digest, &digest);
    return digest;
}

/* Nothing shows which nodes slurmd knows, so they are noted when it is first seen serving. The note
 * is under RunDir, to outlast the agent and the hook. */
static bool nodes_have_changed(const struct launch *launch)
{
    const struct setup *setup = launch->probe->setup;
    struct node_lists *lists = &launch->memory->lists, saved = {0};
    AUTO_CLOSE int fd = latch_open(setup, "nodes", "");
    if (pread(fd, &saved, sizeof saved, 0) == sizeof saved)
        *lists = saved;
    uint64_t stamp = setup_stamp(setup);
    if (stamp != lists->conf_stamp)
        lists->now = digest_nodes(&setup->slurm);
    lists->conf_stamp = stamp;
    bool known = lists->slurmd == launch->slurmd.instance;
    if (!known && listener_on(setup->node.port).found && !kv_changed(&setup->slurm.file)) {
        lists->slurmd = launch->slurmd.instance;
        lists->then = lists->now;
    }
    if (memcmp(lists, &saved, sizeof saved) != 0 && pwrite(fd, lists, sizeof *lists, 0) < 0)
        close_at(&fd); /* the agent's memory has to do */
    return known && lists->then != lists->now && launch_conf_is_newer(launch) &&
           launch_conf_is_slurmds(launch);
}

static void judge_age(const struct launch *launch)
{
    const struct value *choice = check_value(launch->probe->check, "OnOutdated");
    if (launch->replaced)
        fault_set(launch->result, choice, MAY_PASS, "slurmd older than its package",
                  "%s was replaced or removed while it ran; restart slurmd", launch->program);
    if (nodes_have_changed(launch))
        fault_set(launch->result, choice, MAY_PASS, "slurmd older than the node list",
                  "slurm.conf's nodes have changed since it started, and it cannot pass messages "
                  "on to new ones; restart slurmd");
}

static bool has_active_rdma_port(void)
{
    AUTO_STRINGS struct strings states = {0};
    sysfs_list(&states, "/sys/class/infiniband/*/ports/*/state");
    vec_each (path, &states) {
        char state[32];
        if (file_peek(state, sizeof state, "%s", *path) && strstr(state, "ACTIVE"))
            return true;
    }
    return false;
}

static bool propagates_memlock(const struct slurm_conf *slurm)
{
    const char *except = slurm_conf_get(slurm, "PropagateResourceLimitsExcept", NULL);
    const char *list = except ?: slurm_conf_get(slurm, "PropagateResourceLimits", "ALL");
    return (strcasestr(list, "MEMLOCK") || text_list_has(list, "ALL")) == !except;
}

/* A job gets its submitter's limit up to slurmd's hard one, or else slurmd's soft one. */
static void judge_memlock(const struct launch *launch)
{
    static const char label[] = "Max locked memory";
    char limits[2048], soft[32], hard[32];
    file_peek(limits, sizeof limits, "/proc/%d/limits", launch->slurmd.pid);
    const char *line = strstr(limits, label);
    if (!line || sscanf(line + strlen(label), "%31s %31s", soft, hard) != 2)
        return;
    const char *limit = propagates_memlock(&launch->probe->setup->slurm) ? hard : soft;
    double bytes = strtod(limit, NULL);
    if (!text_is(limit, "unlimited") && bytes <= DEFAULT_MEMLOCK && has_active_rdma_port())
        fault_set(launch->result, check_value(launch->probe->check, "OnMemlock"), MAY_PASS,
                  "memlock too low for RDMA",
                  "slurmd lets jobs lock only %s; set LimitMEMLOCK=infinity in slurmd.service",
                  units_bytes(bytes).text);
}

static void judge_child(const struct launch *launch, pid_t pid)
{
    const struct check *check = launch->probe->check;
    int64_t age = task_start("", pid).age;
    struct task task;
    if ((double)age < check_value(check, "MaxProlog")->number || !task_read("", pid, &task))
        return;
    AUTO_STRINGS struct strings environment = process_words(pid, "environ");
    const char *context = words_value(&environment, "SLURM_SCRIPT_CONTEXT=") ?: "";
    const char *job = slurm_conf_hides(&launch->probe->setup->slurm, "job")
                          ? NULL
                          : words_value(&environment, "SLURM_JOB_ID=");
    if (text_list_has("prolog_slurmd,epilog_slurmd", context))
        fault_set(launch->result, check_value(check, "OnSlowProlog"), MAY_PASS,
                  *context == 'p' ? "Prolog hangs" : "Epilog hangs",
                  "%s, pid %d, has run for %s%s%s", task.name, pid, units_duration(age).text,
                  job ? " for job " : "", job ?: "");
}

/* Each thread lists its own children, which spares us the rest of /proc. */
static void judge_children(const struct launch *launch)
{
    AUTO_STRINGS struct strings lists = {0};
    sysfs_list(&lists, "/proc/%d/task/*", launch->slurmd.pid);
    vec_each (list, &lists) {
        char pids[4096], *cursor = pids;
        file_peek(pids, sizeof pids, "%s/children", *list);
        for (pid_t pid; (pid = (pid_t)strtol(cursor, &cursor, 10)) > 0;)
            judge_child(launch, pid);
    }
}

void launch_judge_slurmd(const struct launch *launch)
{
    const struct slurm_conf *slurm = &launch->probe->setup->slurm;
    if (slurm_conf_get(slurm, "Prolog", NULL) || slurm_conf_get(slurm, "Epilog", NULL))
        judge_children(launch);
    judge_age(launch);
    judge_memlock(launch);
}
