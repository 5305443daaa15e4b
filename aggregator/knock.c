#include "aggregator/knock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/aggregator.h"
#include "aggregator/server.h"
#include "common/text.h"

#define ADDRESS_LIFE (10 * MINUTE)
#define SUSPECT_PERIOD (3 * SECOND)
/* A large cluster gets one knock every PACE_MS, and so a longer period than Interval. */
enum { PACE_MS = 10, MAX_PER_TICK = 100, MAX_OPEN = 256, DEFAULT_SLURMD_PORT = 6818 };

struct knock {
    uv_poll_t poll;
    struct node *node;
    int64_t began_at;
};

static struct fleet *const fleet = &aggregator.fleet;
static VEC(struct knock *) open_knocks;
static size_t cursor;

/* One lookup at a time, so that a silent resolver holds one thread. */
static struct {
    uv_work_t work;
    struct nodes waiting;
    struct node *node;
    char *host;
    union address address;
    int code;
} lookup;

static bool is_own_address(const struct node *node)
{
    return !node->contact.addresses || net_is_loopback(&node->knock.address) ||
           text_list_has(node->contact.addresses, net_text(&node->knock.address).text);
}

static void compare_address(struct node *node, int64_t now)
{
    struct result result = {0};
    if (!node->knock.address.any.sa_family)
        result_set(&result, HEALTH_WARN, "address unknown", "the controller cannot resolve %s",
                   node->slurm.address);
    else if (!is_own_address(node))
        result_set(&result, HEALTH_WARN, "address differs",
                   "to the controller %s is %s, which this node does not have", node->slurm.address,
                   net_text(&node->knock.address).text);
    if (result.status == HEALTH_OK)
        evidence_withdraw(fleet, node, CHECK_ADDRESS, now);
    else
        evidence_own(fleet, node, CHECK_ADDRESS, &result, now, now);
}

/* A cut cable or a dying slurmd looks the same from here. So the port is blocked only if the node,
 * asked after the knock failed, still answers that its port accepts. */
static void judge_port(struct node *node, int code, int64_t began_at, int64_t now)
{
    struct knock_state *state = &node->knock;
    const struct finding *local = node_finding_named(node, "port");
    int port = net_port(&state->address);
    struct result result = {0};
    if (!local || !is_own_address(node) || (code && local->status != HEALTH_OK)) {
        state->failing_since = 0;
        evidence_withdraw(fleet, node, CHECK_OUTSIDE, now);
        return;
    }
    state->failing_since = code ? state->failing_since ?: now : 0;
    if (!code) {
        result_set(&result, HEALTH_OK, SUMMARY("port %d reachable", port), "from the controller");
    } else {
        result_set(&result, HEALTH_FAIL, SUMMARY("port %d blocked", port),
                   "answers locally, %s from the controller",
                   code == ETIMEDOUT      ? "times out"
                   : code == ECONNREFUSED ? "refused"
                                          : "unreachable");
        result.certain = local->asked_at >= state->failing_since + fleet->settings.grace;
        if (!result.certain)
            peer_ask(node, local->topic, false, now);
    }
    if (!code || local->asked_at >= state->failing_since)
        evidence_own(fleet, node, CHECK_OUTSIDE, &result, began_at, now);
}

static void conclude(struct node *node, int code, int64_t began_at)
{
    int64_t now = clock_steady();
    struct knock_state *state = &node->knock;
    bool was_troubled = node->troubled;
    /* Any other error is the controller's own, such as too many open files. */
    bool telling = !code || code == ETIMEDOUT || code == ECONNREFUSED || code == EHOSTUNREACH ||
                   code == ENETUNREACH;
    if (node->contact.live)
        compare_address(node, now);
    if (telling && !node->contact.live)
        node->contact.reach = !code                  ? REACH_SLURMD
                              : code == ECONNREFUSED ? REACH_HOST
                                                     : REACH_NOTHING;
    else if (telling && node->contact.resident)
        judge_port(node, code, began_at, now);
    state->busy = false;
    state->due_at = now + (state->failing_since ? MIN(fleet->settings.interval, SUSPECT_PERIOD)
                                                : MAX(fleet->settings.interval,
                                                      (int64_t)fleet->nodes.count * PACE_MS));
    if (code || !is_own_address(node))
        state->resolved_at = 0;
    if (was_troubled || node->troubled)
        aggregator_wake();
}

static void close_knock(struct knock *knock)
{
    AUTO_CLOSE int fd = -1;
    uv_fileno((uv_handle_t *)&knock->poll, &fd);
    uv_close((uv_handle_t *)&knock->poll, daemon_free_handle);
    vec_remove(&open_knocks, knock);
}

static void end_knock(struct knock *knock, int code)
{
    close_knock(knock); /* first: slurmd sees nothing only if this is quick */
    conclude(knock->node, code, knock->began_at);
}

static void on_writable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    int fd = -1;
    uv_fileno((uv_handle_t *)poll, &fd);
    end_knock((struct knock *)poll, net_connect_error(fd));
}

static void connect_to(struct node *node)
{
    int64_t now = clock_steady();
    if (!node->knock.address.any.sa_family) {
        conclude(node, EDESTADDRREQ, now);
        return;
    }
    net_set_port(
        &node->knock.address,
        node->slurm.port
            ?: (int)slurm_conf_number(&aggregator.setup->slurm, "SlurmdPort", DEFAULT_SLURMD_PORT));
    int fd = net_knock(&node->knock.address);
    if (fd < 0) {
        conclude(node, errno, now);
        return;
    }
    struct knock *knock = xcalloc(1, sizeof *knock);
    *knock = (struct knock){.node = node, .began_at = now};
    vec_push(&open_knocks, knock);
    uv_poll_init(&aggregator.daemon.loop, &knock->poll, fd);
    uv_poll_start(&knock->poll, UV_WRITABLE, on_writable);
}

static void resolve(uv_work_t *work)
{
    (void)work;
    lookup.code = net_resolve(lookup.host, 0, &lookup.address);
}

static void look_up_next(void);

/* If the resolver fails, the last address serves, as it does in slurmctld. */
static void on_resolved(uv_work_t *work, int status)
{
    (void)work, (void)status;
    struct node *node = lookup.node;
    lookup.node = NULL;
    xreplace(&lookup.host, NULL);
    if (aggregator.stopping)
        return;
    if (lookup.code == 0)
        node->knock.address = lookup.address;
    node->knock.resolved_at = clock_steady();
    connect_to(node);
    look_up_next();
}

static void look_up_next(void)
{
    if (lookup.node || !lookup.waiting.count)
        return;
    lookup.node = lookup.waiting.items[0];
    memmove(lookup.waiting.items, lookup.waiting.items + 1,
            --lookup.waiting.count * sizeof(struct node *));
    lookup.host = xstrdup(lookup.node->slurm.address ?: lookup.node->name);
    uv_queue_work(&aggregator.daemon.loop, &lookup.work, resolve, on_resolved);
}

void knock_now(struct node *node)
{
    struct knock_state *state = &node->knock;
    if (state->busy || !node->slurm.address)
        return;
    bool stale = !state->resolved_at || clock_steady() - state->resolved_at >= ADDRESS_LIFE;
    bool may_wait = lookup.waiting.count < MAX_PER_TICK;
    state->busy = may_wait || state->address.any.sa_family;
    if (stale && may_wait) {
        vec_push(&lookup.waiting, node);
        look_up_next();
    } else if (state->busy) {
        connect_to(node);
    }
}

void knock_tick(int64_t now)
{
    for (size_t i = open_knocks.count; i-- > 0;) {
        struct knock *knock = open_knocks.items[i];
        /* After a stall of our own, the answer may be waiting unread. */
        if (now - MAX(knock->began_at, fleet->listening_since) >= fleet->settings.timeout)
            end_knock(knock, ETIMEDOUT);
    }
    size_t count = fleet->nodes.count, started = 0;
    for (size_t i = 0; i < count && started < MAX_PER_TICK && open_knocks.count < MAX_OPEN; i++) {
        cursor = (cursor + 1) % count;
        struct node *node = fleet->nodes.items[cursor];
        if (now < node->knock.due_at || node->knock.busy || !node->contact.heard_at ||
            !node->slurm.listed || node_status(node) == STATUS_OFF)
            continue;
        knock_now(node);
        started++;
    }
}

void knock_stop(void)
{
    while (open_knocks.count)
        close_knock(open_knocks.items[0]);
}
