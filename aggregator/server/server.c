#include "aggregator/server/server.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "aggregator/server/munge_queue.h"
#include "aggregator/server/port.h"
#include "aggregator/standby/standby.h"
#include "common/daemon.h"
#include "common/log.h"
#include "common/text.h"
#include "common/units.h"
#include "proto/channel.h"

#define HELLO_PATIENCE (5 * SECOND)
#define GUEST_PATIENCE (30 * SECOND)
enum { MAX_ORDINARY_FRAME = 65536, ACCEPTS_IN_A_ROW = 64 };

LIST_HEAD(peers, peer);

struct listener {
    union {
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    };
    void (*accept)(uv_stream_t *stream);
    uv_timer_t next_turn;
    unsigned accepted;
};

static struct context *context;
static struct {
    server_request_handler *on_request;
    struct listener network, local;
    struct port port;
    bool listening;
    struct peers guests, sessions;
    struct log_ration ration;
    int64_t pulsed_at;
} server;

void peer_ref(struct peer *peer)
{
    peer->refs++;
}

void peer_unref(struct peer *peer)
{
    if (--peer->refs || !peer->closed)
        return;
    free(peer->claimed_name);
    free(peer);
}

static void complain(const struct peer *peer, const char *cause)
{
    if (log_ration_allows(&server.ration, clock_steady()))
        log_warning("refused %s: %s", *peer->host.text ? peer->host.text : "a local caller", cause);
}

void server_send_refusal(struct peer *peer, const char *cause, bool try_again)
{
    Shealth__Welcome welcome = SHEALTH__WELCOME__INIT;
    Shealth__Envelope *envelope = ENVELOPE(REFUSAL, refusal, (char *)cause);
    welcome.refusal = (char *)cause;
    welcome.try_again = envelope->try_again = try_again;
    welcome.standby = envelope->standby = try_again && standby_refusal();
    if (peer->link.on_frame)
        link_send_frame(&peer->link, frame_of(&welcome.base));
    else
        link_send(&peer->link, envelope);
}

/* Not worth a line in the log: every node calls a standby while it looks for the active one. */
static bool refer_elsewhere(struct peer *peer)
{
    const char *refusal = standby_refusal();
    if (refusal) {
        server_send_refusal(peer, refusal, true);
        link_close(&peer->link, NULL);
    }
    return refusal;
}

static void turn_away(struct peer *peer, const char *cause, bool try_again)
{
    server_send_refusal(peer, cause, try_again);
    complain(peer, cause);
    link_close(&peer->link, NULL);
}

void server_refuse(struct peer *peer, const char *format, ...)
{
    char cause[sizeof(struct err)];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    turn_away(peer, text_clean(cause), false);
}

static void on_closed(struct link *link)
{
    struct peer *peer = (struct peer *)link;
    if (link->cause && !peer->node)
        complain(peer, link->cause);
    LIST_REMOVE(peer, entry);
    if (peer->guest)
        admission_leave(&peer->ticket);
    peer_leave(peer);
    peer->closed = true;
    peer_unref(peer);
}

static void send_pulse(struct peer *peer)
{
    /* A peer that does not read would only have them pile up. */
    if (standby_pulse_period() && !uv_stream_get_write_queue_size(&peer->link.stream))
        link_send(&peer->link, ENVELOPE(PULSE, pulse, 2 * standby_pulse_period() + SECOND));
}

void server_keep(struct peer *peer)
{
    if (!peer->guest)
        return;
    peer->guest = false;
    admission_leave(&peer->ticket);
    LIST_REMOVE(peer, entry);
    LIST_INSERT_HEAD(&server.sessions, peer, entry);
    send_pulse(peer);
}

static void note_unverified(const struct peer *peer, const char *cause)
{
    struct node *node = fleet_find(context->fleet, peer->claimed_name);
    AUTO_FREE char *text = xformat("%s, in a call from %s", cause, peer->host.text);
    if (node && node_exists(node))
        evidence_unverified(context->fleet, node, text, clock_steady());
}

static void open_session(struct peer *peer, uid_t uid)
{
    peer->uid = uid;
    peer->link.on_frame = NULL;
    peer->link.frame_limit = site_admin(context->site, uid) || uid == context->site->slurmd_uid
                                 ? MAX_FRAME
                                 : MAX_ORDINARY_FRAME;
    peer->deadline = clock_steady() + GUEST_PATIENCE;
}

static void welcome(struct peer *peer, struct munge_job *job)
{
    if (job->status == CREDENTIAL_WRONG_KEY)
        note_unverified(peer, "munge key wrong");
    if (job->status == CREDENTIAL_WRONG_CLOCK)
        note_unverified(peer, SUMMARY("clock wrong: %s %s the controller",
                                      units_duration(imaxabs(job->vouch.skew)).text,
                                      job->vouch.skew > 0 ? "ahead of" : "behind"));
    if (job->status == CREDENTIAL_NO_MUNGED)
        err_wrap(&job->err, "the controller's munged");
    if (job->status != CREDENTIAL_GOOD ||
        session_begin(&peer->link.session, &job->keys, job->vouch.caller_key, false, &job->err) <
            0) {
        server_refuse(peer, "%s", job->err.text);
        return;
    }
    Shealth__Welcome answer = SHEALTH__WELCOME__INIT;
    answer.credential = job->answer;
    link_send_frame(&peer->link, frame_of(&answer.base));
    peer->skew = job->vouch.skew;
    open_session(peer, job->vouch.uid);
}

static void on_credential(struct munge_job *job)
{
    struct peer *peer = job->owner;
    if (!link_is_closing(&peer->link))
        welcome(peer, job);
    peer_unref(peer);
}

static void on_hello(struct link *link, const uint8_t *bytes, size_t size)
{
    struct peer *peer = (struct peer *)link;
    AUTO_MESSAGE Shealth__Hello *hello = shealth__hello__unpack(NULL, size, bytes);
    if (!hello || peer->claimed_name) {
        server_refuse(peer, "that is not shealth's protocol");
        return;
    }
    if (refer_elsewhere(peer))
        return;
    peer->claimed_name = xstrdup(hello->node);
    if (!*hello->credential) {
        note_unverified(peer, "munge down: no credential");
        server_refuse(peer, "no munge credential");
    } else if (!credential_is_plausible(hello->credential)) {
        server_refuse(peer, "not a munge credential");
    } else if (!admission_may_use_munge(&peer->ticket, clock_steady())) {
        turn_away(peer, "too many calls; try again", true);
    } else {
        peer->deadline = clock_steady() + GUEST_PATIENCE;
        peer_ref(peer);
        munge_queue_add(context, hello->credential, SHEALTH__OFFER__PURPOSE__CALL, on_credential,
                        peer);
    }
}

static struct peer *new_peer(void)
{
    struct peer *peer = xcalloc(1, sizeof *peer);
    *peer = (struct peer){
        .link = {.frame_limit = MAX_HANDSHAKE_FRAME,
                 .on_frame = on_hello,
                 .on_message = peer_on_message,
                 .on_closed = on_closed},
        .context = context,
        .deadline = clock_steady() + HELLO_PATIENCE,
        .refs = 1, /* the connection's own */
    };
    LIST_INSERT_HEAD(&server.guests, peer, entry);
    return peer;
}

static void admit(struct peer *peer, const char *source, bool privileged)
{
    peer->guest = admission_enter(&peer->ticket, source, privileged, clock_steady());
    if (peer->guest)
        link_start(&peer->link);
    else
        turn_away(peer, "too many connections; try again", true);
}

static void accept_tcp(uv_stream_t *listener)
{
    struct peer *peer = new_peer();
    union address address;
    int length = sizeof address;
    uv_tcp_init(listener->loop, &peer->link.tcp);
    if (uv_accept(listener, &peer->link.stream) < 0 ||
        uv_tcp_getpeername(&peer->link.tcp, &address.any, &length) < 0) {
        link_close(&peer->link, NULL);
        return;
    }
    uv_tcp_nodelay(&peer->link.tcp, 1);
    peer->host = net_text(&address);
    admit(peer, peer->host.text, net_port(&address) < IPPORT_RESERVED);
}

static void accept_local(uv_stream_t *listener)
{
    struct peer *peer = new_peer();
    int fd = -1;
    uv_pipe_init(listener->loop, &peer->link.pipe, 0);
    if (uv_accept(listener, &peer->link.stream) == 0)
        uv_fileno(&peer->link.handle, &fd);
    peer->link.on_frame = NULL;
    if (refer_elsewhere(peer))
        return;
    open_session(peer, channel_local_peer(fd));
    admit(peer, SUMMARY("uid %u", peer->uid), site_admin(context->site, peer->uid));
}

static void accept_waiting(uv_timer_t *timer)
{
    struct listener *listener = timer->data;
    listener->accept(&listener->stream);
}

/* libuv before 1.45 accepts for as long as callers keep coming, unless one is left waiting. */
static void on_connection(uv_stream_t *stream, int status)
{
    struct listener *listener = (struct listener *)stream;
    if (status < 0) {
        if (log_ration_allows(&server.ration, clock_steady()))
            log_warning("cannot accept a connection: %s", uv_strerror(status));
    } else if (++listener->accepted % ACCEPTS_IN_A_ROW) {
        listener->accept(stream);
    } else {
        daemon_after(&listener->next_turn, 0, accept_waiting);
    }
}

static void listener_init(struct listener *listener, void (*accept)(uv_stream_t *stream))
{
    listener->accept = accept;
    daemon_timer(context->loop, &listener->next_turn, listener);
}

static void listener_close(struct listener *listener)
{
    uv_close((uv_handle_t *)&listener->next_turn, NULL);
    uv_close((uv_handle_t *)&listener->stream, NULL);
}

static void listen_tcp(struct port *port, int fd)
{
    (void)port;
    uv_tcp_open(&server.network.tcp, fd);
    uv_listen(&server.network.stream, SOMAXCONN, on_connection);
}

void server_pass_request(struct peer *peer, const Shealth__Request *request)
{
    server.on_request(peer, request);
}

int server_start(struct context *shared, server_request_handler *on_request, struct err *err)
{
    context = shared;
    server.on_request = on_request;
    const struct config *config = &context->setup->config;
    uv_tcp_init(context->loop, &server.network.tcp);
    uv_pipe_init(context->loop, &server.local.pipe, 0);
    listener_init(&server.network, accept_tcp);
    listener_init(&server.local, accept_local);
    server.listening = true;
    /* Any user can take an abstract name first, and must not keep us from starting by it. */
    if (link_listen_local(&server.local.pipe, config, NULL, on_connection, err) < 0)
        log_warning("%s; commands on this host will need munge", err->text);
    server.port = (struct port){"Port", {.v6 = {.sin6_family = AF_INET6}}, HEALTH_FAIL, listen_tcp};
    net_set_port(&server.port.address, (int)config_number(config, "Port"));
    return port_open(&server.port, context, err);
}

bool server_has_port(void)
{
    return !server.port.retry;
}

size_t server_unread_bytes(void)
{
    size_t bytes = 0;
    struct peer *peer = NULL;
    LIST_FOREACH (peer, &server.guests, entry)
        bytes += uv_stream_get_write_queue_size(&peer->link.stream);
    return bytes;
}

void server_tick(int64_t now)
{
    struct peer *peer = NULL;
    LIST_FOREACH (peer, &server.guests, entry)
        if (now >= peer->deadline)
            link_close(&peer->link, "it took too long");
    if (!standby_pulse_period() || now - server.pulsed_at < standby_pulse_period() ||
        standby_refusal())
        return;
    server.pulsed_at = now;
    LIST_FOREACH (peer, &server.sessions, entry)
        send_pulse(peer);
}

void server_stop(void)
{
    struct peer *peer = NULL;
    LIST_FOREACH (peer, &server.guests, entry)
        link_close(&peer->link, NULL);
    LIST_FOREACH (peer, &server.sessions, entry)
        link_close(&peer->link, NULL);
    if (!server.listening)
        return;
    port_close(&server.port);
    listener_close(&server.network);
    listener_close(&server.local);
}
