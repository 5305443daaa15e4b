/* shealth-hook: Slurm's HealthCheckProgram, Prolog or Epilog. It has the agent check now, or else
 * checks and reports by itself. All of that happens in a child with a deadline, so the hook
 * returns in time whatever hangs, even the configuration's file server. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/hook_server.h"
#include "agent/report.h"
#include "common/daemon.h"
#include "common/process.h"
#include "common/text.h"
#include "proto/channel.h"

#define JOB_LIMIT (17 * SECOND / 10)
#define MARGIN (SECOND / 10)        /* for the child to say what it has found */
#define AGENT_PATIENCE (SECOND / 2) /* an agent that is this slow to say hello is frozen */
#define REPORT_LIMIT (2 * SECOND)
#define REPORT_SLACK (3 * SECOND / 10) /* for ending a report that hangs */

struct visit {
    struct program program;
    Shealth__Trigger__Context context;
    int64_t deadline;
    char failures[1024];
    struct err trouble; /* shealth's own */
    bool gate_closed;
};

static bool is_health_check(const struct visit *visit)
{
    return visit->context == SHEALTH__TRIGGER__CONTEXT__HEALTH_CHECK;
}

/* False if there is no agent to leave it to. */
static bool ask_agent(struct visit *visit, const struct setup *setup, const char *node)
{
    AUTO_CHANNEL struct channel channel = {.fd = -1, .deadline = clock_steady() + AGENT_PATIENCE};
    Shealth__Trigger trigger = SHEALTH__TRIGGER__INIT;
    struct err err;
    trigger.context = visit->context;
    if (channel_dial_local(&channel, setup, node, &err) < 0 ||
        channel_send(&channel, ENVELOPE(TRIGGER, trigger, &trigger), &err) < 0)
        return false;
    AUTO_MESSAGE Shealth__Envelope *greeting = channel_receive(&channel, &err);
    if (!greeting)
        return false;
    channel.deadline = visit->deadline;
    AUTO_MESSAGE Shealth__Envelope *answer = channel_receive(&channel, &err);
    if (answer && answer->body_case == SHEALTH__ENVELOPE__BODY_OUTCOME) {
        text_copy(visit->failures, sizeof visit->failures, answer->outcome->failures);
        visit->gate_closed = answer->outcome->gate_closed;
    } else {
        err_set(&visit->trouble, "the agent did not finish");
    }
    return true;
}

struct delivery {
    const struct setup *setup;
    const struct slot *slots;
    struct visit visit;
};

static int deliver(struct visit *visit, const struct setup *setup, const struct slot *slots)
{
    AUTO_CHANNEL struct channel channel = {.fd = -1, .deadline = visit->deadline};
    struct session *session = &channel.session;
    struct err *err = &visit->trouble;
    uid_t slurm_uid = slurm_conf_uid(&setup->slurm, "SlurmUser");
    if (channel_dial(&channel, setup, setup->node.name, err) < 0 ||
        channel_send_frame(&channel, report_identity(session, setup, false, slurm_uid), err) < 0)
        return -1;
    AUTO_MESSAGE Shealth__Envelope *accepted = channel_receive(&channel, err);
    if (!accepted ||
        channel_send_frame(&channel,
                           report_results(session, setup, slots, NULL, !is_health_check(visit)),
                           err) < 0)
        return -1;
    if (visit->context != SHEALTH__TRIGGER__CONTEXT__PROLOG)
        return 0;
    Shealth__Gate gate = SHEALTH__GATE__INIT;
    if (channel_send(&channel, ENVELOPE(GATE, gate, &gate), err) < 0)
        return -1;
    AUTO_MESSAGE Shealth__Envelope *answer = channel_receive(&channel, err);
    visit->gate_closed =
        answer && answer->body_case == SHEALTH__ENVELOPE__BODY_VERDICT && answer->verdict->closed;
    return 0;
}

static void run_delivery(void *data)
{
    struct delivery *delivery = data;
    if (deliver(&delivery->visit, delivery->setup, delivery->slots) == 0)
        *delivery->visit.trouble.text = '\0';
}

static void check_alone(struct visit *visit, const struct setup *setup)
{
    if (is_health_check(visit))
        visit->deadline -= HOOK_HEALTH_CHECK_LIMIT - hook_health_check_limit(&setup->slurm);
    /* All that the report leaves: on a busy node, a whole default Timeout must still fit. */
    int64_t left = visit->deadline - clock_steady();
    int64_t probing = MAX(HOOK_PROBING_OF(left), left - REPORT_LIMIT - REPORT_SLACK);
    AUTO_FREE struct slot *slots =
        is_health_check(visit) ? runner_once(setup, RUN_FOR_HOOK, probing)
                               : runner_once(setup, RUN_FOR_HOOK | RUN_QUICK, HOOK_JOB_PROBING);
    report_failures(slots, setup->checks.count, visit->failures, sizeof visit->failures);
    if (!is_health_check(visit) && !*visit->failures)
        return;
    /* munged and the resolver keep no deadline, and must not cost us the findings. */
    struct delivery delivery = {setup, slots, *visit};
    left = visit->deadline - clock_steady();
    if (process_call(run_delivery, &delivery, sizeof delivery, MIN(left, REPORT_LIMIT)))
        *visit = delivery.visit;
    else
        err_set(&visit->trouble, "could not report: no answer from the aggregator or munged");
}

static void run_visit(void *data)
{
    struct visit *visit = data;
    /* The agent's socket can be found without reading slurm.conf, which may be large. */
    const char *node = visit->program.node ?: getenv("SLURMD_NODENAME");
    struct setup early = {0};
    struct err ignored;
    config_read(&early.config, visit->program.config_path, &ignored);
    bool answered = node && ask_agent(visit, &early, node);
    config_free(&early.config);
    if (answered)
        return;
    AUTO_SETUP struct setup *setup = setup_read(visit->program.config_path);
    setup_plan(setup, node);
    if (!node && ask_agent(visit, setup, setup->node.name))
        return;
    if (!setup->slurm.path)
        visit->trouble = setup->slurm_error;
    else if (setup->config_unreadable)
        err_set(&visit->trouble, "%s", setup->config.problems.items[0]);
    else
        check_alone(visit, setup);
}

/* slurmd logs the output only after a non-zero exit. That exit is harmless in a health check, but
 * drains the node in a Prolog or an Epilog. */
static int conclude(const struct visit *visit)
{
    const char *trouble = visit->trouble.text;
    if (*visit->failures || *trouble)
        printf("shealth: %s%s%s%s\n", visit->failures, *visit->failures && *trouble ? "; " : "",
               trouble, visit->gate_closed ? "; the node is drained, so the job is requeued" : "");
    if (!is_health_check(visit))
        return visit->gate_closed;
    return *visit->failures ? HEALTH_FAIL : *trouble ? HEALTH_UNKNOWN : HEALTH_OK;
}

int main(int argc, char **argv)
{
    struct visit visit = {
        .program = {"Slurm's HealthCheckProgram, Prolog or Epilog: checks this node now.", true}};
    int code = program_parse(&visit.program, argc, argv);
    if (code >= 0)
        return code;
    const char *context = getenv("SLURM_SCRIPT_CONTEXT");
    if (text_is(context, "prolog_slurmd"))
        visit.context = SHEALTH__TRIGGER__CONTEXT__PROLOG;
    else if (text_is(context, "epilog_slurmd"))
        visit.context = SHEALTH__TRIGGER__CONTEXT__EPILOG;
    else if (context && (text_after(context, "prolog") || text_after(context, "epilog")))
        return 0; /* PrologSlurmctld and the like do not run as root on the node */

    int64_t limit = is_health_check(&visit) ? HOOK_HEALTH_CHECK_LIMIT : JOB_LIMIT;
    visit.deadline = clock_steady() + limit - MARGIN;
    if (!process_call(run_visit, &visit, sizeof visit, limit))
        err_set(&visit.trouble, "the checks did not finish; is the configuration on a hung mount?");
    return conclude(&visit);
}
