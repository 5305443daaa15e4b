#include "aggregator/control/port_probe.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/core/port_evidence.h"
#include "common/background.h"
#include "common/daemon.h"

#define ADDRESS_LIFE (10 * MINUTE)
enum { MAX_PER_TICK = 100, MAX_OPEN = 256, DEFAULT_SLURMD_PORT = 6818 };

struct port_probe {
    uv_poll_t poll;
    struct node *node;
    struct port_answer answer;
};

static struct context *context;
static VEC(struct port_probe *) open_probes;
static size_t cursor;

/* One lookup at a time, so that a silent resolver holds one thread. */
static struct {

    struct nodes waiting;
    struct node *node;
    char *host;
    union address address;
    int code;
} lookup;

static void conclude(struct node *node, struct port_answer answer, int code)
{
    bool was_troubled = node->troubled;
    answer.code = code;
    const struct fleet_check *to_ask =
        port_evidence_enter(context->fleet, node, &answer, clock_steady());
    if (to_ask)
        context->ask(node, to_ask);
    if (was_troubled || node->troubled)
        context->wake();
}

static void close_probe(struct port_probe *probe)
{
    AUTO_CLOSE int fd = -1;
    uv_fileno((uv_handle_t *)&probe->poll, &fd);
    uv_close((uv_handle_t *)&probe->poll, daemon_free_handle);
    vec_remove(&open_probes, probe);
}

static void end_probe(struct port_probe *probe, int code)
{
    close_probe(probe); /* first: slurmd sees nothing only if this is quick */
    conclude(probe->node, probe->answer, code);
}

static void on_writable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    int fd = -1;
    uv_fileno((uv_handle_t *)poll, &fd);
    end_probe((struct port_probe *)poll, net_connect_error(fd));
}

static void connect_to(struct node *node)
{
    union address address = node->port_probe.address;
    /* Up to Slurm 23.11, a reconfigure stores a dynamic node's CPU count as its port. Its agent
     * goes by SlurmdPort too. */
    int own_port = node->slurm.configured ? node->slurm.port : 0;
    const struct port_answer answer = {
        own_port
            ?: (int)slurm_conf_number(&context->setup->slurm, "SlurmdPort", DEFAULT_SLURMD_PORT),
        .began_at = clock_steady()};
    net_set_port(&address, answer.port);
    int fd = address.any.sa_family ? net_probe_port(&address) : -1;
    if (fd < 0) {
        conclude(node, answer, address.any.sa_family ? errno : EDESTADDRREQ);
        return;
    }
    struct port_probe *probe = xcalloc(1, sizeof *probe);
    *probe = (struct port_probe){.node = node, .answer = answer};
    vec_push(&open_probes, probe);
    uv_poll_init(context->loop, &probe->poll, fd);
    uv_poll_start(&probe->poll, UV_WRITABLE, on_writable);
}

static void resolve(void *unused)
{
    (void)unused;
    lookup.code = net_resolve(lookup.host, 0, &lookup.address);
}

static void look_up_next(void);

static void on_resolved(void *unused)
{
    (void)unused;
    struct node *node = lookup.node;
    lookup.node = NULL;
    xreplace(&lookup.host, NULL);
    if (context->stopping)
        return;
    port_evidence_resolved(node, lookup.code ? NULL : &lookup.address, clock_steady());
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
    background_run(context->loop, resolve, on_resolved, NULL);
}

void port_probe_now(struct node *node)
{
    const struct port_state *state = &node->port_probe;
    if (state->busy || !node->slurm.address)
        return;
    bool stale = !state->resolved_at || clock_steady() - state->resolved_at >= ADDRESS_LIFE;
    bool may_wait = lookup.waiting.count < MAX_PER_TICK;
    if (!may_wait && !state->address.any.sa_family)
        return;
    port_evidence_begin(node);
    if (stale && may_wait) {
        vec_push(&lookup.waiting, node);
        look_up_next();
    } else {
        connect_to(node);
    }
}

void port_probe_start(struct context *shared)
{
    context = shared;
}

void port_probe_tick(int64_t now)
{
    const struct fleet *fleet = context->fleet;
    for (size_t i = open_probes.count; i-- > 0;) {
        struct port_probe *probe = open_probes.items[i];
        /* After a stall of our own, the answer may be waiting unread. */
        if (now - MAX(probe->answer.began_at, fleet->listening_since) >= fleet->settings.timeout)
            end_probe(probe, ETIMEDOUT);
    }
    size_t count = fleet->nodes.count, started = 0;
    for (size_t i = 0; i < count && started < MAX_PER_TICK && open_probes.count < MAX_OPEN; i++) {
        cursor = (cursor + 1) % count;
        struct node *node = fleet->nodes.items[cursor];
        if (!port_evidence_is_due(node, now))
            continue;
        port_probe_now(node);
        started++;
    }
}

void port_probe_stop(void)
{
    while (open_probes.count)
        close_probe(open_probes.items[0]);
}
