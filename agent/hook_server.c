#include "agent/hook_server.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/report.h"
#include "common/daemon.h"
#include "common/log.h"
#include "proto/channel.h"

enum { MAX_VISITORS = 512, MAX_TRIGGER_FRAME = 256, LINE_SIZE = 1024 };

struct visitor {
    struct link link;
    struct hook_server *server; /* NULL once the server has closed */
    Shealth__Trigger__Context context;
    uint64_t id;
    int64_t probing_until; /* 0 when it is not waiting for probes */
};

int64_t hook_health_check_limit(const struct slurm_conf *slurm)
{
    int64_t timeout = MIN(slurm_conf_number(slurm, "HealthCheckTimeout", 0), UINT16_MAX) * SECOND;
    return timeout ? MIN(timeout - SECOND / 4, HOOK_HEALTH_CHECK_LIMIT) : HOOK_HEALTH_CHECK_LIMIT;
}

static bool wants(const struct visitor *visitor, const struct slot *slot)
{
    return visitor->context == SHEALTH__TRIGGER__CONTEXT__HEALTH_CHECK || slot->prober->before_jobs;
}

/* slurmd waits for the hook, so a check that is known to hang is not waited for. */
static bool waits_for(const struct visitor *visitor, const struct slot *slot)
{
    return wants(visitor, slot) && runner_owes(slot) && !slot->hung_since;
}

static void answer(struct visitor *visitor, bool gate_closed, bool may_ask_gate)
{
    const struct runner *runner = visitor->server->uplink->runner;
    char failures[LINE_SIZE];
    report_failures(runner->slots.items, runner->slots.count, failures, sizeof failures);
    visitor->probing_until = 0;
    if (may_ask_gate && *failures && uplink_ask_gate(visitor->server->uplink, visitor->id))
        return;
    Shealth__Outcome outcome = SHEALTH__OUTCOME__INIT;
    outcome.failures = failures;
    outcome.gate_closed = gate_closed && *failures;
    link_send(&visitor->link, ENVELOPE(OUTCOME, outcome, &outcome));
}

static void review(uv_timer_t *timer)
{
    struct hook_server *server = timer->data;
    int64_t now = clock_steady(), next = FOREVER;
    vec_each (entry, &server->visitors) {
        struct visitor *visitor = *entry;
        bool waiting = false;
        vec_each (slot, &server->uplink->runner->slots)
            waiting |= waits_for(visitor, slot);
        if (waiting && now < visitor->probing_until)
            next = MIN(next, visitor->probing_until);
        else if (visitor->probing_until)
            answer(visitor, false, visitor->context == SHEALTH__TRIGGER__CONTEXT__PROLOG);
    }
    if (next == FOREVER)
        uv_timer_stop(timer);
    else
        daemon_after(timer, MAX(next - now, 1), review);
}

void hook_server_probed(struct hook_server *server)
{
    review(&server->timer);
}

void hook_server_verdict(struct hook_server *server, const Shealth__Gate *verdict)
{
    vec_each (visitor, &server->visitors)
        if ((*visitor)->id == verdict->id)
            answer(*visitor, verdict->closed, false);
}

static void on_message(struct link *link, const Shealth__Envelope *envelope)
{
    struct visitor *visitor = (struct visitor *)link;
    struct runner *runner = visitor->server->uplink->runner;
    if (envelope->body_case != SHEALTH__ENVELOPE__BODY_TRIGGER)
        return;
    visitor->context = envelope->trigger->context;
    bool thorough = visitor->context == SHEALTH__TRIGGER__CONTEXT__HEALTH_CHECK;
    visitor->probing_until =
        clock_steady() + (thorough ? HOOK_PROBING_OF(hook_health_check_limit(&runner->setup->slurm))
                                   : HOOK_JOB_PROBING);
    link_send(link, ENVELOPE(ACCEPTED, accepted, EMPTY));
    vec_each (slot, &runner->slots)
        if (wants(visitor, slot))
            runner_request(runner, slot,
                           RUN_FOR_HOOK |
                               (thorough || slot->result.status == HEALTH_FAIL ? 0 : RUN_QUICK));
    review(&visitor->server->timer);
}

static void on_closed(struct link *link)
{
    AUTO_FREE struct visitor *visitor = (struct visitor *)link;
    if (visitor->server)
        vec_remove(&visitor->server->visitors, visitor);
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct hook_server *server = listener->data;
    if (status < 0)
        return;
    struct visitor *visitor = xcalloc(1, sizeof *visitor);
    *visitor = (struct visitor){
        .link = {.frame_limit = MAX_TRIGGER_FRAME,
                 .on_message = on_message,
                 .on_closed = on_closed},
        .server = server,
        .id = ++server->last_id,
    };
    vec_push(&server->visitors, visitor);
    uv_pipe_init(listener->loop, &visitor->link.pipe, 0);
    int fd = -1;
    if (uv_accept(listener, &visitor->link.stream) == 0)
        uv_fileno(&visitor->link.handle, &fd);
    uid_t uid = channel_local_peer(fd);
    if ((uid == 0 || uid == geteuid()) && server->visitors.count <= MAX_VISITORS)
        link_start(&visitor->link);
    else
        link_close(&visitor->link, NULL);
}

static void stop_listening(struct hook_server *server)
{
    if (server->listener)
        uv_close((uv_handle_t *)server->listener, daemon_free_handle);
    server->listener = NULL;
}

void hook_server_restart(struct hook_server *server)
{
    const struct setup *setup = server->uplink->runner->setup;
    struct err err;
    struct sockaddr_un address;
    channel_local_address(&setup->config, setup->node.name, &address);
    /* A worker that was just forked still holds the socket, so binding it again could fail. */
    if (server->listener && memcmp(&address, &server->address, sizeof address) == 0)
        return;
    stop_listening(server);
    server->address = address;
    server->listener = xcalloc(1, sizeof *server->listener);
    uv_pipe_init(server->timer.loop, server->listener, 0);
    server->listener->data = server;
    if (link_listen_local(server->listener, &setup->config, setup->node.name, on_connection, &err) <
        0) {
        log_warning("%s; the hook will check by itself", err.text);
        stop_listening(server);
    }
}

void hook_server_init(struct hook_server *server, struct uplink *uplink, uv_loop_t *loop)
{
    *server = (struct hook_server){.uplink = uplink};
    daemon_timer(loop, &server->timer, server);
}

void hook_server_close(struct hook_server *server)
{
    stop_listening(server);
    vec_each (visitor, &server->visitors) {
        (*visitor)->server = NULL;
        link_close(&(*visitor)->link, NULL);
    }
    free(server->visitors.items);
    uv_close((uv_handle_t *)&server->timer, NULL);
}
