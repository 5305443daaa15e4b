/* shealth-agent: ties the runner, its schedule, the uplink and the hook's socket together. */
#include <malloc.h>

#include "agent/child_call.h"
#include "agent/full_disks.h"
#include "agent/hook_server.h"
#include "agent/schedule.h"
#include "common/daemon.h"
#include "common/log.h"
#include "common/text.h"

#define RETRY_PERIOD SECOND
#define READ_LIMIT (30 * SECOND)

struct agent {
    struct daemon daemon;
    struct program program;
    struct setup *setup; /* NULL until there is a slurm.conf */
    struct err refusal;  /* why the last reload was refused */
    struct child_call *rehearsal;
    uv_timer_t retry_timer;
    struct runner runner;
    struct schedule schedule;
    struct return_test return_test;
    struct uplink uplink;
    struct hook_server hooks;
    struct full_disks full_disks;
};

static struct agent agent;

static void use(struct setup *setup)
{
    struct setup *before = agent.setup;
    agent.setup = setup;
    runner_use(&agent.runner, setup);
    return_test_use(&agent.return_test, setup);
    schedule_restart(&agent.schedule);
    uplink_restart(&agent.uplink, before);
    hook_server_restart(&agent.hooks);
    if (before != setup)
        setup_free(before);
    malloc_trim(0);
}

static void reload(struct daemon *daemon);

static void retry(uv_timer_t *timer)
{
    (void)timer;
    reload(&agent.daemon);
}

static void keep_old_settings(const char *cause)
{
    if (!agent.setup)
        daemon_after(&agent.retry_timer, RETRY_PERIOD, retry);
    if (text_is(cause, agent.refusal.text))
        return;
    err_set(&agent.refusal, "%s", cause);
    log_warning("%s; %s", cause, agent.setup ? "keeping the old settings" : "waiting for it");
    if (!agent.setup)
        return;
    xreplace(&agent.setup->outdated, cause);
    use(agent.setup);
}

/* A problem reads "FILE:LINE: cause", and an edit above it changes the line. */
static const char *first_new_problem(const struct strings *now, const struct strings *before)
{
    vec_each (problem, now) {
        bool known = false;
        vec_each (old, before)
            known |= text_is(strstr(*old, ": "), strstr(*problem, ": "));
        if (!known)
            return *problem;
    }
    return NULL;
}

/* Without its files the agent waits: checks against guessed paths could drain a healthy node. */
static const char *objection_to(const struct setup *setup)
{
    if (setup->config_unreadable)
        return setup->config.problems.items[0];
    if (!setup->slurm.path)
        return setup->slurm_error.text;
    return agent.setup ? first_new_problem(&setup->config.problems, &agent.setup->config.problems)
                       : NULL;
}

static struct setup *read_files(void)
{
    struct setup *setup = setup_read(agent.program.config_path);
    setup_plan(setup, agent.program.node);
    return setup;
}

/* The files are often on a file server, so the loop reads them only once a child has. */
static void rehearse(void *owner, struct child_answer *answer)
{
    (void)owner, (void)answer;
    read_files();
}

static void load(void *owner, struct child_answer *rehearsal)
{
    (void)owner;
    agent.rehearsal = NULL;
    if (rehearsal->status < 0) {
        keep_old_settings("cannot read the configuration; is it on a hung mount?");
        return;
    }
    struct setup *setup = read_files();
    const char *objection = objection_to(setup);
    if (objection) {
        keep_old_settings(objection);
        setup_free(setup);
        return;
    }
    vec_each (problem, &setup->config.problems)
        log_warning("%s; line skipped", *problem);
    log_info("version " VERSION ", node %s, %zu checks", setup->node.name, setup->checks.count);
    *agent.refusal.text = '\0';
    uv_timer_stop(&agent.retry_timer);
    use(setup);
}

static void reload(struct daemon *daemon)
{
    if (!agent.rehearsal)
        agent.rehearsal = child_call_start(&daemon->loop, rehearse, load, NULL, READ_LIMIT);
}

static void log_change(const struct slot *slot, const struct slot *before)
{
    const struct result *now = &slot->result, *was = &before->result;
    bool same = now->status == was->status && text_is(now->summary, was->summary);
    bool was_fine = !before->known || was->status == HEALTH_OK;
    if (!same && !(was_fine && now->status == HEALTH_OK))
        log_info("%s %s: %s (%s)", slot->check->name, health_name(now->status), now->summary,
                 now->detail);
}

static void on_probed(struct runner *runner, struct slot *slot, const struct slot *before)
{
    (void)runner;
    log_change(slot, before);
    schedule_probed(&agent.schedule, slot, before);
    uplink_probed(&agent.uplink, slot, before);
    hook_server_probed(&agent.hooks);
    full_disks_probed(&agent.full_disks, slot);
    if (slot->result.reload) /* not from here: a reload moves the slots */
        daemon_after(&agent.retry_timer, 0, retry);
    slot->result.reload = false;
}

static void on_tested(void)
{
    uplink_report(&agent.uplink);
}

static void on_verdict(struct uplink *uplink, const Shealth__Gate *verdict)
{
    (void)uplink;
    hook_server_verdict(&agent.hooks, verdict);
}

static void stop(struct daemon *daemon)
{
    (void)daemon;
    child_call_cancel(agent.rehearsal);
    uv_close((uv_handle_t *)&agent.retry_timer, NULL);
    hook_server_close(&agent.hooks);
    full_disks_close(&agent.full_disks);
    uplink_close(&agent.uplink);
    schedule_close(&agent.schedule);
    runner_close(&agent.runner);
    runner_close(&agent.return_test.runner);
}

int main(int argc, char **argv)
{
    agent.program = (struct program){"Checks this node and reports to the aggregator.", true};
    int code = program_parse(&agent.program, argc, argv);
    if (code >= 0)
        return code;
    agent.daemon = (struct daemon){.reload = reload, .stop = stop};
    daemon_init(&agent.daemon);
    uv_loop_t *loop = &agent.daemon.loop;
    daemon_timer(loop, &agent.retry_timer, NULL);
    runner_init(&agent.runner, loop, true);
    schedule_init(&agent.schedule, &agent.runner, loop);
    uplink_init(&agent.uplink, &agent.runner, loop);
    hook_server_init(&agent.hooks, &agent.uplink, loop);
    return_test_init(&agent.return_test, loop, on_tested);
    agent.uplink.return_test = &agent.return_test;
    agent.full_disks.uplink = &agent.uplink;
    agent.runner.on_probed = on_probed;
    agent.uplink.on_verdict = on_verdict;
    reload(&agent.daemon);
    daemon_run(&agent.daemon);
    setup_free(agent.setup);
    return 0;
}
