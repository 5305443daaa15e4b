/* slurmd runs and serves. Its process state and accept queue cost nothing, so every probe reads
 * them; a real request is made every five minutes and on suspicion. */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/checks/checks.h"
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
enum { QUEUE_SETTLE_MS = 100, STAT_STARTTIME_FIELD = 22 };

struct memory {
    pid_t pid;
    int64_t asked_at;
    bool suspect; /* the last request went unanswered */
};

struct slurmd {
    pid_t pid;
    char state;
    int64_t age;
};

/* One host may run several, each with -N. */
static bool serves_another_node(pid_t pid, const char *node)
{
    AUTO_FREE char *path = xformat("/proc/%d/cmdline", pid);
    size_t length = 0;
    struct err ignored;
    AUTO_FREE char *words = file_read(path, 65536, &length, &ignored);
    for (const char *word = words; words && word < words + length; word += strlen(word) + 1) {
        const char *name = text_after(word, "-N");
        if (name && !*name && name + 1 < words + length)
            name++;
        if (name)
            return !text_is(name, node);
    }
    return false;
}

/* Any user can name a process slurmd, and a container may hold a real one. */
static bool is_ours(const struct setup *setup, pid_t pid)
{
    char path[64];
    struct stat process, network, own_network;
    text_format(path, sizeof path, "/proc/%d", pid);
    if (stat(path, &process) < 0 ||
        (process.st_uid != 0 && process.st_uid != slurm_conf_uid(&setup->slurm, "SlurmdUser")))
        return false;
    text_append(path, sizeof path, "/ns/net");
    if (stat(path, &network) == 0 && stat("/proc/self/ns/net", &own_network) == 0 &&
        network.st_ino != own_network.st_ino)
        return false;
    return !serves_another_node(pid, setup->node.name);
}

static bool inspect(const struct setup *setup, pid_t pid, struct slurmd *slurmd)
{
    char line[1024];
    if (pid <= 0 || !file_peek(line, sizeof line, "/proc/%d/comm", pid) ||
        !text_is(line, "slurmd") || !is_ours(setup, pid) ||
        !file_peek(line, sizeof line, "/proc/%d/stat", pid))
        return false;
    const char *field = strrchr(line, ')');
    if (!field || !field[1] || field[2] == 'Z' || field[2] == 'X')
        return false;
    *slurmd = (struct slurmd){.pid = pid, .state = field[2]};
    for (int i = 2; i < STAT_STARTTIME_FIELD && field; i++)
        field = strchr(field + 1, ' ');
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    slurmd->age = uptime.tv_sec * SECOND + uptime.tv_nsec / 1000000 -
                  (field ? strtoll(field, NULL, 10) : 0) * SECOND / sysconf(_SC_CLK_TCK);
    return true;
}

static pid_t first_pid_in(const char *path)
{
    char text[32];
    file_peek(text, sizeof text, "%s", path);
    return (pid_t)strtol(text, NULL, 10);
}

/* Under systemd there may be no pid file. Reading all of /proc is the last resort. */
static bool find(const struct setup *setup, pid_t remembered, struct slurmd *slurmd)
{
    AUTO_FREE char *pid_file =
        slurm_conf_node_path(&setup->slurm, &setup->node, "SlurmdPidFile", "/var/run/slurmd.pid");
    if (inspect(setup, remembered, slurmd) || inspect(setup, first_pid_in(pid_file), slurmd) ||
        inspect(setup, first_pid_in("/sys/fs/cgroup/system.slice/slurmd.service/cgroup.procs"),
                slurmd))
        return true;
    DIR *processes = opendir("/proc");
    bool found = false;
    for (const struct dirent *entry; processes && !found && (entry = readdir(processes));)
        found = inspect(setup, (pid_t)strtol(entry->d_name, NULL, 10), slurmd);
    if (processes)
        closedir(processes);
    return found;
}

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
    if (!find(probe->setup, memory->pid, &slurmd)) {
        judge_missing(probe, result);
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
