/* Runs a site's script or a Nagios plugin, with no shell and a clean environment. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/checks/fault.h"
#include "agent/checks/last_run.h"
#include "agent/checks/latch.h"
#include "agent/sys/tasks.h"
#include "common/clock.h"
#include "common/perfdata.h"
#include "common/process.h"
#include "common/text.h"
#include "common/trust.h"
#include "common/units.h"

#define SEARCH_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
enum { FIRST_LINES = 65536, ALL_OUTPUT = 16 << 20, LOCK_RETRY_MS = 20 };

struct memory {
    bool has_run;
    struct last_run last;
};

struct run {
    const struct probe *probe;
    const struct check *check;
    const char *name;
    struct strings words;
    const struct passwd *account; /* NULL to stay who we are */
    bool waited;                  /* for the lock, so it had less than its Timeout */
    int sentry;                   /* a pipe to it */
    size_t output_limit;
    struct process_outcome outcome;
};

static void run_free(struct run *run)
{
    strings_free(&run->words);
    free(run->outcome.output);
}

/* Not the caller's PATH: the agent and `shealth check` must run the same program. */
static int locate(char **program, const char *search_path, struct err *err)
{
    AUTO_STRINGS struct strings directories = {0};
    strings_split(&directories, **program == '/' ? "" : search_path, ":");
    vec_each (directory, &directories) {
        AUTO_FREE char *path = xformat("%s/%s", *directory, *program);
        if (**program != '/' && *path == '/' && access(path, X_OK) == 0)
            xreplace(program, path);
    }
    return **program == '/' ? 0 : err_set(err, "%s is not in %s", *program, search_path);
}

static int prepare(const void *argument)
{
    const struct run *run = argument;
    const struct passwd *account = run->account;
    struct memory *memory = run->probe->memory;
    last_run_begin(run->probe, &memory->last);
    pid_t group = getpid();
    if (write(run->sentry, &group, sizeof group) < 0)
        return -1;
    if (account && account->pw_uid != geteuid() &&
        (initgroups(account->pw_name, account->pw_gid) < 0 || setgid(account->pw_gid) < 0 ||
         setuid(account->pw_uid) < 0))
        return -1;
    return chdir("/");
}

/* A reload, a stop or the hook's own deadline kills this worker, and with it the command, but not
 * the command's children. The sentry outlives the worker, and kills those. */
static _Noreturn void stand_sentry(int fd)
{
    pid_t group = 0;
    char nothing = 0;
    process_detach(fd);
    prctl(PR_SET_PDEATHSIG, 0);
    if (read(fd, &group, sizeof group) == sizeof group && read(fd, &nothing, 1) == 0)
        kill(-group, SIGKILL);
    _exit(0);
}

static int run_guarded(const struct process *process, struct run *run, struct err *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return err_system(err, "cannot run %s", process->argv[0]);
    AUTO_CLOSE int reader = ends[0], writer = run->sentry = ends[1];
    pid_t sentry = fork();
    if (sentry == 0)
        stand_sentry(reader);
    if (sentry < 0)
        return err_system(err, "cannot run %s", process->argv[0]);
    setpgid(sentry, sentry); /* out of reach of a Ctrl-C */
    int status = process_run(process, &run->outcome, err);
    kill(sentry, SIGKILL);
    waitpid(sentry, NULL, 0);
    return status;
}

/* getenv() takes the first of two values and a shell the last, so there must be only one. */
static void put_variable(struct strings *environment, char *pair)
{
    vec_each (each, environment)
        if (strncmp(*each, pair, strcspn(pair, "=") + 1) == 0) {
            free(*each);
            *each = pair;
            return;
        }
    vec_push(environment, pair);
}

/* PATH comes first. */
static int make_environment(const struct run *run, struct strings *environment, struct err *err)
{
    const struct setup *setup = run->probe->setup;
    strings_add(environment, "PATH=" SEARCH_PATH);
    vec_push(environment, xformat("HOME=%s", run->account ? run->account->pw_dir : "/"));
    vec_push(environment, xformat("SLURMD_NODENAME=%s", setup->node.name));
    if (setup->slurm.path)
        vec_push(environment, xformat("SLURM_CONF=%s", setup->slurm.path));
    AUTO_STRINGS struct strings own = {0};
    int code = command_environment(run->check, &own, err);
    vec_each (pair, &own)
        put_variable(environment, xstrdup(*pair));
    vec_push(environment, NULL);
    return code;
}

static int start(struct run *run, int64_t timeout, struct err *err)
{
    const char *user = check_text(run->check, "User");
    if (user && !(run->account = getpwnam(user)))
        return err_set(err, "there is no user %s", user);
    bool privileged = !run->account || run->account->pw_uid == 0;
    AUTO_STRINGS struct strings environment = {0};
    if (make_environment(run, &environment, err) < 0 ||
        locate(run->words.items, *environment.items + strlen("PATH="), err) < 0 ||
        (privileged && trust_path(*run->words.items, err) < 0))
        return -1;
    bool reads_all = check_text(run->check, "Contains") || check_text(run->check, "Lacks");
    run->output_limit = reads_all ? ALL_OUTPUT : FIRST_LINES;
    vec_push(&run->words, NULL);
    const struct process process = {
        .argv = (const char *const *)run->words.items,
        .environment = (const char *const *)environment.items,
        .timeout = timeout,
        .output_limit = run->output_limit,
        .drop_stderr = reads_all,
        .prepare = prepare,
        .argument = run,
    };
    return run_guarded(&process, run, err);
}

static int start_in_turn(const struct probe *probe, struct run *run, struct err *err)
{
    const char *lock = check_text(run->check, "Lock");
    int64_t deadline = clock_steady() + run->check->timeout;
    AUTO_CLOSE int fd = lock ? latch_open(probe->setup, "lock", lock) : -1;
    while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (clock_steady() >= deadline)
            return err_set(err, "other commands held Lock=%s for all of its Timeout", lock);
        run->waited = true;
        poll(NULL, 0, LOCK_RETRY_MS);
    }
    return start(run, deadline - clock_steady(), err);
}

static void judge(const struct run *run, struct result *result)
{
    const struct value *expected = check_value(run->check, "Exit");
    char *output = run->outcome.output;
    const char *first = output + strspn(output, " \t\r\n");
    /* A plugin's performance data follows a bar. */
    AUTO_FREE char *line = xstrndup(first, strcspn(first, expected->text ? "\r\n" : "\r\n|"));
    int code = run->outcome.exit_code;
    text_trim(line);
    if (expected->text && code != (int)expected->number)
        result_set(result, HEALTH_FAIL, SUMMARY("%s failed", run->name), "exit status %d%s%s", code,
                   *line ? ": " : "", line);
    else if (!expected->text && code > HEALTH_UNKNOWN)
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", run->name),
                   "exit status %d%s%s", code, *line ? ": " : "", line);
    else if (!expected->text && code)
        result_set(result, (enum health)code,
                   *line ? line : SUMMARY("%s %s", run->name, health_name((enum health)code)),
                   "%s, exit status %d", run->name, code);

    if (strlen(output) == ALL_OUTPUT)
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not checked", run->name),
                   "it printed more than %s", units_bytes(ALL_OUTPUT).text);
    else if (result->status != HEALTH_UNKNOWN)
        fault_in_text(result, run->check, SUMMARY("%s wrong output", run->name), output);
    result_set(result, HEALTH_OK, *line && !expected->text ? line : SUMMARY("%s passed", run->name),
               "exit status %d", code);
}

/* A number that was cut short would pass for a smaller one. */
static void take_measurements(const struct run *run, struct result *result)
{
    bool compared = check_text(run->check, "Better");
    const char *output = run->outcome.output;
    if (check_text(run->check, "Exit") && !compared) /* it need not be a plugin */
        return;
    if (strlen(output) == run->output_limit ||
        !perfdata_extract(output, result->printed, sizeof result->printed))
        result_set(result, compared ? HEALTH_UNKNOWN : HEALTH_OK,
                   SUMMARY("%s not compared", run->name),
                   "it printed more than %s, or %s of performance data",
                   units_bytes((double)run->output_limit).text, units_bytes(PRINTED_SIZE).text);
    else if (compared && !*result->printed)
        result_set(result, HEALTH_WARN, SUMMARY("%s not compared", run->name),
                   "it printed no performance data, such as 'ok | gflops=1003'");
}

static bool jobs_are_running(const struct probe *probe)
{
    AUTO_TASKS struct tasks tasks = tasks_read(probe->root);
    uid_t slurmd_user = slurm_conf_uid(&probe->setup->slurm, "SlurmdUser");
    /* With cgroup v2, one slurmstepd always waits for jobs. It alone has no child. */
    vec_each (task, &tasks) {
        const struct task *parent = tasks_find(&tasks, task->parent);
        if (parent && task_is_program(probe->root, parent, "slurmstepd", slurmd_user))
            return true;
    }
    return false;
}

static void probe_command(const struct probe *probe, struct result *result)
{
    struct memory *memory = probe->memory;
    CLEANUP(run_free) struct run run = {.probe = probe, .check = probe->check};
    struct err err;
    command_split(check_text(run.check, "Run"), &run.words, &err);
    AUTO_FREE char *name = xstrdup(check_text(run.check, "Name") ?: basename(*run.words.items));
    run.name = name;
    if (check_flag(run.check, "IdleOnly") && jobs_are_running(probe)) {
        result->skipped = memory->has_run;
        result->put_off = true;
        result_set(result, HEALTH_OK, SUMMARY("%s put off", name), "jobs are running");
        return;
    }
    if (last_run_is_stuck(probe, &memory->last, name, result))
        return;
    if (start_in_turn(probe, &run, &err) < 0)
        result_set(result, HEALTH_UNKNOWN, SUMMARY("%s not run", name), "%s", err.text);
    else if (run.outcome.timed_out)
        result_set(result, run.waited ? HEALTH_UNKNOWN : HEALTH_FAIL, SUMMARY("%s timed out", name),
                   "killed after %s%s", units_duration(run.check->timeout).text,
                   run.waited ? ", part of it spent waiting for its Lock" : "");
    else
        judge(&run, result);
    if (run.outcome.output && !run.outcome.timed_out)
        take_measurements(&run, result);
    /* A job that began meanwhile has slowed it. */
    if (check_text(run.check, "Better") && check_flag(run.check, "IdleOnly") &&
        result->status == HEALTH_OK && jobs_are_running(probe)) {
        result->skipped = memory->has_run;
        *result->printed = '\0';
    }
    if (!run.outcome.timed_out || run.waited)
        last_run_end_in_time(probe, &memory->last);
    memory->has_run = true;
}

const struct prober command_prober = {
    .type = &check_command,
    .probe = probe_command,
    .memory_size = sizeof(struct memory),
};
