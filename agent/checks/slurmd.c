/* slurmd runs and serves. Its process state and accept queue cost nothing, so every probe reads
 * them; a real request is made every five minutes and on suspicion. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/checks/slurmd_log.h"
#include "agent/checks/slurmd_process.h"
#include "agent/sys/listener.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/munged.h"
#include "common/net.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

#define REQUEST_PERIOD (5 * MINUTE)
/* slurmd accepts nothing until its start-up run of the HealthCheckProgram has ended. */
#define START_UP (12 * SECOND)
enum { QUEUE_SETTLE_MS = 100 };

struct memory {
    pid_t pid;
    int64_t asked_at;
    bool suspect; /* the last request went unanswered */
};

struct self_test {
    const struct setup *setup;
    bool passed;
};

/* What scontrol needs besides slurmd. */
static void test_own_means(void *data)
{
    struct self_test *test = data;
    const struct setup *setup = test->setup;
    struct err ignored;
    union address address;
    AUTO_CLOSE int conf = open(setup->slurm.path, O_RDONLY);
    test->passed = conf >= 0 && net_resolve(setup->node.address, 0, &address) == 0 &&
                   (!slurm_conf_uses_munge(&setup->slurm) ||
                    munged_round_trip(setup->munge_socket, &ignored) == 0);
}

static bool own_means_work(const struct probe *probe)
{
    struct self_test test = {.setup = probe->setup};
    return process_call(test_own_means, &test, sizeof test, probe->check->timeout / 5) &&
           test.passed;
}

enum answer { ANSWERED, UNANSWERED, FAILED, COULD_NOT_ASK };

static enum answer ask(const struct probe *probe)
{
    const struct setup *setup = probe->setup;
    AUTO_FREE char *scontrol = file_find_program("scontrol");
    if (!scontrol || !setup->slurm.path || !own_means_work(probe))
        return COULD_NOT_ASK;
    AUTO_FREE char *conf = xformat("SLURM_CONF=%s", setup->slurm.path);
    AUTO_FREE char *node = xformat("SLURMD_NODENAME=%s", setup->node.name);
    const struct process request = {
        .argv = (const char *[]){scontrol, "show", "slurmd", NULL},
        .environment = (const char *[]){conf, node, NULL},
        .timeout = probe->check->timeout / 2,
        .output_limit = 4096,
    };
    struct process_outcome outcome;
    struct err ignored;
    if (process_run(&request, &outcome, &ignored) < 0)
        return COULD_NOT_ASK;
    AUTO_FREE char *output = outcome.output;
    if (!outcome.timed_out && outcome.exit_code == 0)
        return ANSWERED;
    bool silent = outcome.timed_out || strstr(output, "timed out") || strstr(output, "Zero Bytes");
    return !own_means_work(probe) ? COULD_NOT_ASK : silent ? UNANSWERED : FAILED;
}

static bool queue_is_stuck(int port)
{
    if (!listener_on(port).waiting)
        return false;
    poll(NULL, 0, QUEUE_SETTLE_MS);
    return listener_on(port).waiting > 0;
}

static void judge_missing(const struct probe *probe, struct result *result)
{
    int port = probe->setup->node.port;
    if (!listener_on(port).found) {
        result_set(result, HEALTH_FAIL, "slurmd down", "no slurmd process");
        return;
    }
    enum answer answer = probe->for_hook ? ANSWERED : ask(probe);
    if (answer == ANSWERED)
        result_set(result, HEALTH_OK, "slurmd running", "its process is not visible from here");
    else if (answer == COULD_NOT_ASK)
        result_set(result, HEALTH_UNKNOWN, "slurmd not checked",
                   "its process is not visible, and scontrol cannot ask what holds port %d", port);
    else
        result_set(result, HEALTH_FAIL, "slurmd down",
                   "no slurmd process, and another program holds port %d", port);
}

static void judge_service(const struct probe *probe, const struct slurmd *slurmd,
                          struct result *result)
{
    struct memory *memory = probe->memory;
    int port = probe->setup->node.port;
    bool due = probe->resident && clock_steady() - memory->asked_at >= REQUEST_PERIOD;
    if (!memory->suspect && !due && !queue_is_stuck(port))
        return;
    memory->asked_at = clock_steady();
    memory->suspect = ask(probe) == UNANSWERED;
    if (memory->suspect)
        result_set(result, HEALTH_FAIL, "slurmd not answering",
                   "pid %d runs, but 'scontrol show slurmd' gets no reply; %u connections waiting",
                   slurmd->pid, listener_on(port).waiting);
}

static void probe_slurmd(const struct probe *probe, struct result *result)
{
    struct memory *memory = probe->memory;
    struct slurmd slurmd;
    if (!slurmd_find(probe->setup, memory->pid, &slurmd)) {
        judge_missing(probe, result);
        if (result->status == HEALTH_FAIL)
            slurmd_log_explain(probe, result);
        return;
    }
    if (slurmd.pid != memory->pid)
        *memory = (struct memory){.pid = slurmd.pid};
    result->watch_pid = slurmd.pid;
    if (slurmd.state == 'T')
        result_set(result, HEALTH_FAIL, "slurmd frozen", "pid %d is stopped", slurmd.pid);
    else if (probe->for_hook)
        result->skipped = memory->suspect;
    else if (slurmd.age >= START_UP)
        judge_service(probe, &slurmd, result);
    result_set(result, HEALTH_OK, "slurmd running", "pid %d", slurmd.pid);
}

const struct prober slurmd_prober = {
    .type = &check_slurmd,
    .probe = probe_slurmd,
    .memory_size = sizeof(struct memory),
};
