/* shealth-agent: ties the runner, its schedule, the uplink and the hook's socket together. */
#include <malloc.h>

#include "agent/hook_server.h"
#include "agent/schedule.h"
#include "common/daemon.h"
#include "common/log.h"
#include "common/text.h"

#define RETRY_PERIOD SECOND

struct agent {
    struct daemon daemon;
    struct program program;
    struct setup *setup; /* NULL until there is a slurm.conf */
    size_t accepted_problems;
    struct err refusal; /* why the last reload was refused */
    uv_timer_t reload_timer;
    struct runner runner;
    struct schedule schedule;
    struct uplink uplink;
    struct hook_server hooks;
};

static struct agent agent;

static void use(struct setup *setup)
{
    struct setup *before = agent.setup;
    agent.setup = setup;
    runner_use(&agent.runner, setup);
    schedule_restart(&agent.schedule);
    uplink_restart(&agent.uplink, before);
    hook_server_restart(&agent.hooks);
    if (before != setup)
        setup_free(before);
    malloc_trim(0);
}

static void keep_old_settings(const char *cause)
{
    if (text_is(cause, agent.refusal.text))
        return;
    err_set(&agent.refusal, "%s", cause);
    log_warning("%s; %s", cause, agent.setup ? "keeping the old settings" : "waiting for it");
    if (!agent.setup)
        return;
    strings_free(&agent.setup->config.problems);
    vec_push(&agent.setup->config.problems, xformat("%s; keeping the old settings", cause));
    use(agent.setup);
}

/* Without slurm.conf the agent waits: checks against guessed paths could drain a healthy node. */
static void load(uv_timer_t *timer)
{
    struct setup *setup = setup_read(agent.program.config_path);
    const struct strings *problems = &setup->config.problems;
    bool unreadable = !setup->config.file.sources.count && problems->count;
    setup_plan(setup, agent.program.node);
    if (!setup->slurm.path || unreadable ||
        (agent.setup && problems->count > agent.accepted_problems)) {
        keep_old_settings(setup->slurm.path || unreadable ? problems->items[problems->count - 1]
                                                          : setup->slurm_error.text);
        setup_free(setup);
        if (!agent.setup)
            daemon_after(timer, RETRY_PERIOD, load);
        return;
    }
    vec_each (problem, problems)
        log_warning("%s; line skipped", *problem);
    log_info("version " VERSION ", node %s, %zu checks", setup->node.name, setup->checks.count);
    agent.accepted_problems = problems->count;
    *agent.refusal.text = '\0';
    use(setup);
}

static void reload(struct daemon *daemon)
{
    (void)daemon;
    daemon_after(&agent.reload_timer, 0, load);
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
    if (slot->result.reload)
        reload(&agent.daemon);
    slot->result.reload = false;
}

static void on_verdict(struct uplink *uplink, const Shealth__Gate *verdict)
{
    (void)uplink;
    hook_server_verdict(&agent.hooks, verdict);
}

static void stop(struct daemon *daemon)
{
    (void)daemon;
    uv_close((uv_handle_t *)&agent.reload_timer, NULL);
    hook_server_close(&agent.hooks);
    uplink_close(&agent.uplink);
    schedule_close(&agent.schedule);
    runner_close(&agent.runner);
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
    daemon_timer(loop, &agent.reload_timer, NULL);
    runner_init(&agent.runner, loop, true);
    schedule_init(&agent.schedule, &agent.runner, loop);
    uplink_init(&agent.uplink, &agent.runner, loop);
    hook_server_init(&agent.hooks, &agent.uplink, loop);
    agent.runner.on_probed = on_probed;
    agent.uplink.on_verdict = on_verdict;
    reload(&agent.daemon);
    daemon_run(&agent.daemon);
    setup_free(agent.setup);
    return 0;
}
