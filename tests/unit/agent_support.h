/* A runner on a real loop with real workers, whose three checks find what the test tells them to.
 */
#pragma once

#include "tests/unit/support.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/runner.h"
#include "common/clock.h"
#include "common/daemon.h"
#include "common/process.h"
#include "common/text.h"

enum { A, B, C, CHECKS }; /* file:/a, file:/b and file:/c */
#define PATIENCE MINUTE

/* Shared with the workers. */
static struct script {
    struct result result;
    volatile bool waits, crashes;
    /* Of the probes that have begun. */
    volatile int runs;
    volatile pid_t pid;
    volatile bool quick, forget;
} * scripts;

static uv_loop_t loop;
static uv_timer_t ticker; /* a worker changes a script without waking the loop */
static struct runner runner;
static struct prober probers[CHECKS];
static struct setup *setup;

#define run_until(condition)                                            \
    for (int64_t deadline = clock_steady() + PATIENCE; !(condition);) { \
        if (clock_steady() > deadline)                                  \
            fail_msg("still false: %s", #condition);                    \
        uv_run(&loop, UV_RUN_ONCE);                                     \
    }

static inline int letter_of(const struct check *check)
{
    return *text_after(check->name, "file:/") - 'a';
}

static inline struct slot *slot(int check)
{
    char name[] = {'f', 'i', 'l', 'e', ':', '/', (char)('a' + check), '\0'};
    return runner_find(&runner, name);
}

static inline void follow_script(const struct probe *probe, struct result *result)
{
    struct script *script = &scripts[letter_of(probe->check)];
    struct result found = script->result;
    script->pid = getpid();
    script->quick = probe->quick;
    script->forget = probe->forget;
    script->runs++;
    if (script->crashes)
        raise(SIGKILL);
    while (script->waits)
        usleep(1000);
    *result = found;
}

static inline void will_find(int check, enum health status, const char *summary)
{
    scripts[check].result = (struct result){0};
    result_set(&scripts[check].result, status, summary, "%s", "");
}

/* Reads a shealth.conf in which nothing falls due by itself, and drops the default checks. */
static inline struct setup *read_setup(const char *node, const char *lines)
{
    AUTO_FREE char *conf =
        xformat("SlurmConf=%s Interval=1d Timeout=1h Grace=1h\n%s\n",
                scratch_file("slurm.conf", "SlurmctldHost=127.0.0.1\nNodeName=n[1-999]\n"), lines);
    struct setup *read = setup_read(scratch_file("shealth.conf", conf));
    if (read->config.problems.count)
        fail_msg("%s", read->config.problems.items[0]);
    setup_plan(read, node);
    size_t kept = 0;
    vec_each (check, &read->checks)
        if (check->type == &check_file)
            read->checks.items[kept++] = *check;
        else
            check_free(check);
    read->checks.count = kept;
    return read;
}

#define THREE_CHECKS "Check=file Path=/a\nCheck=file Path=/b\nCheck=file Path=/c\n"

static inline void use_checks(const char *lines)
{
    AUTO_SETUP struct setup *before = setup;
    runner_use(&runner, setup = read_setup("n1", lines));
    vec_each (each, &runner.slots)
        each->prober = &probers[letter_of(each->check)];
}

static inline bool is_idle(void)
{
    vec_each (each, &runner.slots)
        if (runner_owes(each))
            return false;
    return true;
}

static inline void probe_now(int check)
{
    runner_request(&runner, slot(check), 0);
    run_until(!runner_owes(slot(check)));
}

static inline void tick(uv_timer_t *timer)
{
}

static inline int start_runner(void **state)
{
    signal(SIGPIPE, SIG_IGN);
    scripts = process_shared_memory(CHECKS * sizeof *scripts);
    for (int i = 0; i < CHECKS; i++)
        probers[i] = (struct prober){&check_file, follow_script};
    uv_loop_init(&loop);
    uv_timer_init(&loop, &ticker);
    uv_timer_start(&ticker, tick, 5, 5);
    runner_init(&runner, &loop, true);
    return 0;
}

/* Fails if anything is left on the loop. */
static inline int stop_runner(void **state)
{
    runner_close(&runner);
    uv_close((uv_handle_t *)&ticker, NULL);
    uv_run(&loop, UV_RUN_NOWAIT);
    setup_free(setup);
    setup = NULL;
    munmap(scripts, CHECKS * sizeof *scripts);
    return uv_loop_close(&loop);
}
