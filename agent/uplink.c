#include "agent/uplink.h"

#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/child_call.h"
#include "agent/report.h"
#include "agent/schedule.h"
#include "common/clock.h"
#include "common/daemon.h"
#include "common/log.h"
#include "common/text.h"
#include "proto/credential.h"

#define FIRST_BACKOFF (SECOND / 4)
#define MAX_BACKOFF (8 * SECOND)
#define DIAL_TIMEOUT (25 * SECOND) /* a frozen munged takes ten of them to fail */
#define PROOF_PERIOD (5 * MINUTE)
#define CLOCK_STEP (5 * SECOND)
#define FIRST_ROUND_WAIT SECOND
enum { REPORT_DELAY_MS = 10, CAUSE_WAIT_MS = 250, SILENT_INTERVALS = 3 };

struct connection {
    struct link link;
    struct uplink *uplink; /* NULL once it has been let go */
    size_t host;
    bool reported, details_changed, refused, proof_wanted;
    uint64_t proofs;
    int64_t proved_at, clock_offset, proof_asked_at, proving_asked_at;
};

static int64_t interval_of(const struct uplink *uplink)
{
    return config_number(&uplink->runner->setup->config, "Interval");
}

static void send_report(uv_timer_t *timer)
{
    struct uplink *uplink = timer->data;
    struct connection *connection = uplink->connection;
    uv_timer_stop(timer);
    if (!connection)
        return;
    connection->reported = true;
    connection->details_changed = false;
    link_send_frame(&connection->link,
                    report_results(&connection->link.session, uplink->runner->setup,
                                   uplink->runner->slots.items, uplink->return_test, false));
}

/* Lets the rest of a round finish, briefly, so that one report covers it. */
static void report_soon(struct uplink *uplink)
{
    int64_t delay = 0;
    vec_each (slot, &uplink->runner->slots) {
        if (runner_owes(slot))
            delay = MAX(delay, REPORT_DELAY_MS);
        /* A port can be seen to close before slurmd is seen to have died. */
        if (slot->prober->follows && clock_steady() - slot->failing_since < CAUSE_WAIT_MS)
            delay = MAX(delay, CAUSE_WAIT_MS);
        if (!slot->known)
            delay = MAX(delay, uplink->started_at + FIRST_ROUND_WAIT - clock_steady());
    }
    if (!uv_is_active((uv_handle_t *)&uplink->report) ||
        (uint64_t)delay < uv_timer_get_due_in(&uplink->report))
        daemon_after(&uplink->report, delay, send_report);
}

static void send_identity(struct connection *connection, uid_t slurm_uid)
{
    link_send_frame(&connection->link,
                    report_identity(&connection->link.session, connection->uplink->runner->setup,
                                    true, slurm_uid));
}

static void send_facts(struct fact_reader *reader)
{
    struct uplink *uplink = (void *)((char *)reader - offsetof(struct uplink, facts));
    if (uplink->connection && reader->facts)
        link_send(&uplink->connection->link, ENVELOPE(FACTS, facts, reader->facts));
}

static void make_proof(void *owner, struct child_answer *answer)
{
    const struct uplink *uplink = owner;
    const struct setup *setup = uplink->runner->setup;
    struct vouch vouch = {SHEALTH__OFFER__PURPOSE__PROOF, .counter = uplink->connection->proofs,
                          .ttl = slurm_conf_munge_ttl(&setup->slurm)};
    memcpy(vouch.caller_key, uplink->connection->link.session.caller_key, KEY_SIZE);
    answer->slurm_uid = slurm_conf_uid(&setup->slurm, "SlurmUser");
    AUTO_FREE char *credential = credential_make(setup->munge_socket, &vouch, &answer->err);
    text_copy(answer->credential, sizeof answer->credential, credential ?: "");
}

static void prove(struct uplink *uplink);

static void send_proof(void *owner, struct child_answer *answer)
{
    struct uplink *uplink = owner;
    struct connection *connection = uplink->connection;
    uplink->call = NULL;
    if (answer->status == 0)
        send_identity(connection, answer->slurm_uid);
    if (answer->status == 0 && *answer->credential) {
        Shealth__Proof proof = SHEALTH__PROOF__INIT;
        proof.credential = answer->credential;
        proof.asked_at = connection->proving_asked_at;
        link_send(&connection->link, ENVELOPE(PROOF, proof, &proof));
    }
    if (connection->proof_wanted)
        prove(uplink);
}

static void prove(struct uplink *uplink)
{
    struct connection *connection = uplink->connection;
    connection->proof_wanted = uplink->call != NULL;
    if (uplink->call)
        return;
    connection->proofs++;
    connection->proved_at = clock_steady();
    connection->clock_offset = clock_wall() - clock_steady();
    connection->proving_asked_at = connection->proof_asked_at;
    uplink->call =
        child_call_start(uplink->redial.loop, make_proof, send_proof, uplink, DIAL_TIMEOUT);
}

static void send_heartbeat(struct uplink *uplink)
{
    Shealth__Heartbeat heartbeat = SHEALTH__HEARTBEAT__INIT;
    vec_each (slot, &uplink->runner->slots)
        if (slot->check->type == &check_dns)
            heartbeat.resolved = slot->result.printed;
    link_send(&uplink->connection->link, ENVELOPE(HEARTBEAT, heartbeat, &heartbeat));
}

static void on_heartbeat(uv_timer_t *timer)
{
    struct uplink *uplink = timer->data;
    struct connection *connection = uplink->connection;
    daemon_after(timer, schedule_next_turn(uplink->runner->setup, interval_of(uplink)),
                 on_heartbeat);
    if (!connection || !connection->reported)
        return;
    if (connection->details_changed)
        send_report(&uplink->report);
    send_heartbeat(uplink);
    int64_t now = clock_steady();
    if (now - connection->proved_at >= PROOF_PERIOD ||
        imaxabs(clock_wall() - now - connection->clock_offset) >= CLOCK_STEP)
        prove(uplink);
}

static void recheck(struct uplink *uplink, const Shealth__Recheck *request)
{
    const struct strings named = {request->checks, request->n_checks};
    vec_each (slot, &uplink->runner->slots) {
        if (request->all || strings_have(&named, slot->check->name)) {
            slot->asked = request->asked_at;
            runner_request(uplink->runner, slot, request->forget ? RUN_FORGET : 0);
        }
    }
    if (request->all)
        fact_reader_refresh(&uplink->facts);
    if (uplink->return_test)
        return_test_ask(uplink->return_test, request);
    if (request->prove) {
        uplink->connection->proof_asked_at = request->asked_at;
        prove(uplink);
    }
}

static void search(uv_timer_t *timer);

/* A frozen aggregator keeps its connections open, so one that has a standby sends a pulse. */
static void expect_pulse(struct uplink *uplink, int64_t within)
{
    child_call_cancel(uplink->search);
    uplink->search = NULL;
    uplink->backoff = 0;
    if (setup_aggregator(uplink->runner->setup, 1))
        daemon_after(&uplink->redial, MAX(within, SECOND), search);
}

static void on_message(struct link *link, const Shealth__Envelope *envelope)
{
    struct connection *connection = (struct connection *)link;
    struct uplink *uplink = connection->uplink;
    switch (envelope->body_case) {
    case SHEALTH__ENVELOPE__BODY_ACCEPTED:
        log_info("reporting to %s as %s", setup_aggregator(uplink->runner->setup, connection->host),
                 uplink->runner->setup->node.name);
        uplink->backoff = 0;
        *uplink->trouble.text = '\0';
        break;
    case SHEALTH__ENVELOPE__BODY_REFUSAL:
        connection->refused = true;
        link_close(link, envelope->refusal);
        break;
    case SHEALTH__ENVELOPE__BODY_PULSE:
        expect_pulse(uplink, envelope->pulse);
        break;
    case SHEALTH__ENVELOPE__BODY_RECHECK:
        recheck(uplink, envelope->recheck);
        break;
    case SHEALTH__ENVELOPE__BODY_DISPUTED:
        vec_each (slot, &uplink->runner->slots)
            if (slot->check->type == &check_dns)
                dns_keep_in_sample(slot->memory, envelope->disputed);
        break;
    case SHEALTH__ENVELOPE__BODY_VERDICT:
        uplink->on_verdict(uplink, envelope->verdict);
        break;
    default:
        break;
    }
}

static void hang_up(struct uplink *uplink)
{
    child_call_cancel(uplink->call);
    child_call_cancel(uplink->search);
    uplink->call = uplink->search = NULL;
    uv_timer_stop(&uplink->redial);
    if (uplink->connection) {
        uplink->connection->uplink = NULL;
        link_close(&uplink->connection->link, NULL);
    }
    uplink->connection = NULL;
}

static void dial(uv_timer_t *timer);

static void redial_later(struct uplink *uplink, const struct err *trouble, bool refused)
{
    if (!text_is(trouble->text, uplink->trouble.text))
        log_warning("%s; will keep trying", trouble->text);
    uplink->trouble = *trouble;
    /* Each refused credential costs the controller's munged a line in its log. */
    int64_t longest = MAX(MIN(interval_of(uplink), refused ? MINUTE : MAX_BACKOFF), SECOND);
    uplink->backoff = MIN(MAX(2 * uplink->backoff, FIRST_BACKOFF), longest);
    uint32_t jitter = 0;
    uv_random(NULL, NULL, &jitter, sizeof jitter, 0, NULL);
    daemon_after(&uplink->redial, uplink->backoff - jitter % (uplink->backoff / 2),
                 uplink->connection ? search : dial);
}

static void on_closed(struct link *link)
{
    AUTO_FREE struct connection *connection = (struct connection *)link;
    struct uplink *uplink = connection->uplink;
    if (!uplink)
        return;
    hang_up(uplink);
    struct err trouble;
    err_set(&trouble, "%s: %s", connection->refused ? "the aggregator refused" : "session lost",
            link->cause ?: "the aggregator closed it");
    redial_later(uplink, &trouble, connection->refused);
}

static void call_aggregator(void *owner, struct child_answer *answer)
{
    const struct uplink *uplink = owner;
    const struct setup *setup = uplink->runner->setup;
    answer->slurm_uid = slurm_conf_uid(&setup->slurm, "SlurmUser");
    answer->channel.deadline = clock_steady() + DIAL_TIMEOUT - SECOND;
    answer->status =
        channel_dial_others(&answer->channel, setup, setup->node.name,
                            uplink->connection ? uplink->connection->host : SIZE_MAX, &answer->err);
}

static void adopt_session(void *owner, struct child_answer *answer)
{
    struct uplink *uplink = owner;
    uplink->call = NULL;
    if (answer->status < 0) {
        redial_later(uplink, &answer->err,
                     answer->status == CHANNEL_REFUSED && !answer->channel.try_again);
        return;
    }
    /* Unacknowledged heartbeats are how we learn that the aggregator's host has vanished. */
    unsigned patience = (unsigned)MAX(SILENT_INTERVALS * interval_of(uplink), 5 * SECOND);
    setsockopt(answer->channel.fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience, sizeof patience);

    struct connection *connection = uplink->connection = xcalloc(1, sizeof *connection);
    *connection = (struct connection){
        .link = {.session = answer->channel.session,
                 .frame_limit = MAX_FRAME,
                 .on_message = on_message,
                 .on_closed = on_closed},
        .uplink = uplink,
        .host = answer->channel.host,
        .proved_at = clock_steady(),
        .clock_offset = clock_wall() - clock_steady(),
    };
    uv_tcp_init(uplink->redial.loop, &connection->link.tcp);
    uv_tcp_open(&connection->link.tcp, answer->channel.fd);
    link_start(&connection->link);
    vec_each (slot, &uplink->runner->slots)
        slot->asked = slot->answered = 0;
    send_identity(connection, answer->slurm_uid);
    send_facts(&uplink->facts);
    report_soon(uplink);
}

static void dial(uv_timer_t *timer)
{
    struct uplink *uplink = timer->data;
    uplink->call =
        child_call_start(timer->loop, call_aggregator, adopt_session, uplink, DIAL_TIMEOUT);
}

static void change_session(void *owner, struct child_answer *answer)
{
    struct uplink *uplink = owner;
    uplink->search = NULL;
    if (answer->status < 0) {
        err_wrap(&answer->err, "%s has gone quiet, and no standby has taken over",
                 setup_aggregator(uplink->runner->setup, uplink->connection->host));
        redial_later(uplink, &answer->err, false);
        return;
    }
    hang_up(uplink);
    adopt_session(uplink, answer);
}

/* The session stays until another aggregator takes us, since ours may only be slow. */
static void search(uv_timer_t *timer)
{
    struct uplink *uplink = timer->data;
    uplink->search =
        child_call_start(timer->loop, call_aggregator, change_session, uplink, DIAL_TIMEOUT);
}

static bool is_news(const struct slot *now, const struct slot *before)
{
    return now->result.status != before->result.status || now->known != before->known ||
           now->confirmed != before->confirmed || now->consequence != before->consequence ||
           now->answered != before->answered || now->result.put_off != before->result.put_off ||
           now->result.latched != before->result.latched ||
           !text_is(now->result.summary, before->result.summary) ||
           !text_is(now->result.peers, before->result.peers);
}

/* Numbers that are only shown go with the next report that there is a reason for. */
static bool is_new_measurement(const struct slot *now, const struct slot *before)
{
    return now->probed_at != before->probed_at && now->check->type == &check_command &&
           check_text(now->check, "Better");
}

static bool is_new_munged(const struct slot *now, const struct slot *before)
{
    return text_is(now->check->name, "munge") && before->known && now->result.status == HEALTH_OK &&
           (before->result.status != HEALTH_OK ||
            now->result.watch_pid != before->result.watch_pid);
}

void uplink_probed(struct uplink *uplink, const struct slot *slot, const struct slot *before)
{
    struct connection *connection = uplink->connection;
    if (is_new_munged(slot, before) && connection)
        prove(uplink);
    else if (is_new_munged(slot, before) && !uplink->call)
        daemon_after(&uplink->redial, 0, dial);
    if (!connection)
        return;
    if (is_news(slot, before) || is_new_measurement(slot, before) ||
        uv_is_active((uv_handle_t *)&uplink->report))
        report_soon(uplink);
    if (slot->result.status != HEALTH_OK && !text_is(slot->result.detail, before->result.detail))
        connection->details_changed = true;
}

void uplink_report(struct uplink *uplink)
{
    if (uplink->connection)
        report_soon(uplink);
}

void uplink_send_after_report(struct uplink *uplink, const Shealth__Envelope *envelope)
{
    send_report(&uplink->report);
    if (uplink->connection)
        link_send(&uplink->connection->link, envelope);
}

bool uplink_ask_gate(struct uplink *uplink, uint64_t id)
{
    if (!uplink->connection)
        return false;
    Shealth__Gate gate = SHEALTH__GATE__INIT;
    gate.id = id;
    uplink_send_after_report(uplink, ENVELOPE(GATE, gate, &gate));
    return true;
}

static bool same_destination(const struct setup *a, const struct setup *b, size_t host)
{
    return text_is(a->node.name, b->node.name) &&
           text_is(setup_aggregator(a, host), setup_aggregator(b, host)) &&
           config_number(&a->config, "Port") == config_number(&b->config, "Port");
}

void uplink_restart(struct uplink *uplink, const struct setup *before)
{
    const struct setup *setup = uplink->runner->setup;
    uplink->started_at = clock_steady();
    daemon_after(&uplink->heartbeat, schedule_next_turn(setup, interval_of(uplink)), on_heartbeat);
    if (uplink->connection && same_destination(setup, before, uplink->connection->host)) {
        prove(uplink);
        report_soon(uplink);
        return;
    }
    hang_up(uplink);
    daemon_after(&uplink->redial, 0, dial);
}

void uplink_init(struct uplink *uplink, struct runner *runner, uv_loop_t *loop)
{
    *uplink = (struct uplink){.runner = runner};
    daemon_timer(loop, &uplink->redial, uplink);
    daemon_timer(loop, &uplink->report, uplink);
    daemon_timer(loop, &uplink->heartbeat, uplink);
    fact_reader_start(&uplink->facts, loop, send_facts);
}

void uplink_close(struct uplink *uplink)
{
    if (uplink->connection)
        link_send(&uplink->connection->link, ENVELOPE(GOODBYE, goodbye, EMPTY));
    hang_up(uplink);
    fact_reader_close(&uplink->facts);
    uv_close((uv_handle_t *)&uplink->redial, NULL);
    uv_close((uv_handle_t *)&uplink->report, NULL);
    uv_close((uv_handle_t *)&uplink->heartbeat, NULL);
}
