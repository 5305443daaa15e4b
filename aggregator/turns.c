#include "aggregator/turns.h"

#include <inttypes.h>

#include "aggregator/api/admin_commands.h"
#include "aggregator/control/actuator.h"
#include "aggregator/control/controller_probes.h"
#include "aggregator/control/node_reads.h"
#include "aggregator/control/onset_jobs.h"
#include "aggregator/control/port_probe.h"
#include "aggregator/control/sacct.h"
#include "aggregator/control/site_files.h"
#include "aggregator/core/policy.h"
#include "aggregator/outputs/notify.h"
#include "aggregator/server/gate.h"
#include "aggregator/standby/standby.h"
#include "common/daemon.h"

#define TICK (SECOND / 2)
#define STALL (2 * SECOND)
#define CLOCK_STEP (5 * SECOND)
/* A rest after each review keeps reviews to a small share of the time, even when each is shorter
 * than the clock can tell. */
enum { REVIEW_SHARE = 4, NODES_A_MILLISECOND = 1000 };

static struct context *context;
static uv_timer_t tick_timer, wake_timer;
static int64_t ticked_at, rested_at, clock_offset;

static void ask(struct node *node, const struct fleet_check *check)
{
    if (check && check->origin == ORIGIN_PORT_PROBE)
        port_probe_now(node);
    else
        peer_ask(node, check, false);
}

static void review(void)
{
    struct fleet *fleet = context->fleet;
    int64_t began = clock_steady();
    policy_review(fleet, began);
    vec_each (question, &fleet->questions) {
        if (question->kind == ASK_CHECKS)
            ask(question->node, question->check);
        else
            peer_ask_to_test(question->node, question->kind == ASK_STOP_TEST);
    }
    rested_at = began + REVIEW_SHARE * (clock_steady() - began) +
                (int64_t)(fleet->nodes.count / NODES_A_MILLISECOND);
}

static void turn(uv_timer_t *timer)
{
    uv_timer_stop(timer);
    review();
    gate_review();
    admin_commands_review();
    actuator_step();
}

static void wake(void)
{
    if (context->store && !context->stopping && !uv_is_active((uv_handle_t *)&wake_timer))
        daemon_after(&wake_timer, rested_at - clock_steady(), turn);
}

static void notice_jumps(int64_t now)
{
    /* After we stood still, the silence was our own. */
    if (now - ticked_at > TICK + STALL)
        fleet_begin_listening(context->fleet, now);
    ticked_at = now;
    if (imaxabs(clock_wall() - now - clock_offset) >= CLOCK_STEP) {
        clock_offset = clock_wall() - now;
        peer_ask_all_to_prove(context->fleet);
    }
}

static void take_turns(int64_t now)
{
    site_files_tick(now);
    evidence_age(context->fleet, now);
    jobs_age(context->fleet, now, clock_wall());
    peer_drop_silent(context->fleet);
    node_reads_tick(now);
    port_probe_tick(now);
    controller_probes_tick(context, now);
    turn(&wake_timer);
    sacct_tick(context, now);
    onset_jobs_tick(context, now);
    alerts_tick(now);
    webhook_tick(now);
    store_tick(context->store, config_number(&context->setup->config, "KeepHistory"), now);
}

static void tick(uv_timer_t *timer)
{
    int64_t now = clock_steady();
    notice_jumps(now);
    standby_tick(now);
    server_tick(now);
    if (context->store)
        take_turns(now);
    daemon_after(timer, TICK, tick);
}

void turns_start(struct context *shared)
{
    context = shared;
    context->review = review;
    context->wake = wake;
    context->ask = ask;
    daemon_timer(context->loop, &tick_timer, NULL);
    daemon_timer(context->loop, &wake_timer, NULL);
    daemon_after(&tick_timer, 0, tick);
}

void turns_tick_now(void)
{
    daemon_after(&tick_timer, 0, tick);
}

void turns_stop(void)
{
    uv_close((uv_handle_t *)&tick_timer, NULL);
    uv_close((uv_handle_t *)&wake_timer, NULL);
}
