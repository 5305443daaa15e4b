/* What an authenticated peer says, and who may say it. */
#include <stdlib.h>
#include <string.h>

#include "aggregator/control/node_reads.h"
#include "aggregator/core/facts.h"
#include "aggregator/core/peer_addresses.h"
#include "aggregator/server/gate.h"
#include "aggregator/server/munge_queue.h"
#include "aggregator/server/server.h"
#include "common/text.h"

enum { MAX_UNREAD_BYTES = 65536 };
enum { MAX_MESSAGES_OF_CALLER = 4 }; /* it needs one; a later release may send more */

#define UNKNOWN_NODE_WAIT (10 * SECOND) /* until Slurm is asked whether it has a new one */

static bool is_session_of_node(const struct peer *peer)
{
    return peer->node && peer->node->contact.peer == peer;
}

/* A hook speaks only while the node has no agent. */
static bool speaks_for_node(const struct peer *peer)
{
    return is_session_of_node(peer) || (peer->node && !peer->resident && !peer->node->contact.peer);
}

void peer_leave(struct peer *peer)
{
    if (!is_session_of_node(peer))
        return;
    evidence_session(peer->node, NULL);
    peer->context->wake();
}

static void hang_up(struct peer *peer)
{
    peer_leave(peer);
    link_close(&peer->link, NULL);
}

void peer_drop_silent(const struct fleet *fleet)
{
    vec_each (node, &fleet->nodes) {
        struct peer *peer = (*node)->contact.peer;
        if (peer && !(*node)->contact.live && !peer->guest)
            hang_up(peer);
    }
}

static void drop_if_not_reading(struct peer *peer)
{
    if (uv_stream_get_write_queue_size(&peer->link.stream) > MAX_UNREAD_BYTES)
        link_close(&peer->link, NULL);
}

void peer_ask(struct node *node, const struct fleet_check *check, bool forget)
{
    struct peer *peer = node->contact.peer;
    if (!peer)
        return;
    Shealth__Recheck recheck = SHEALTH__RECHECK__INIT;
    recheck.asked_at = clock_steady();
    if (!check)
        peer->all_asked_at = recheck.asked_at;
    recheck.all = !check;
    recheck.prove = !check || check->origin == ORIGIN_PROOF;
    recheck.forget = forget;
    recheck.n_checks = !recheck.prove;
    recheck.checks = check ? (char **)&check->name : NULL;
    link_send(&peer->link, ENVELOPE(RECHECK, recheck, &recheck));
    drop_if_not_reading(peer);
}

void peer_ask_to_test(struct node *node, bool stop)
{
    Shealth__Recheck recheck = SHEALTH__RECHECK__INIT;
    recheck.stop_test = stop;
    recheck.test = stop ? 0 : node->claim->test.id;
    recheck.after_space = !stop && node->claim->for_space;
    if (node->contact.peer)
        link_send(&node->contact.peer->link, ENVELOPE(RECHECK, recheck, &recheck));
}

void peer_ask_all_to_prove(const struct fleet *fleet)
{
    vec_each (node, &fleet->nodes) {
        const struct finding *key = node_finding_named(*node, CHECK_KEY);
        if (key)
            peer_ask(*node, key->check, false);
    }
}

static void begin_session(struct peer *peer, struct node *node, bool resident, int64_t now)
{
    peer->node = node;
    peer->resident = resident;
    xreplace(&peer->claimed_name, NULL);
    if (resident && node->contact.peer)
        hang_up(node->contact.peer);
    if (resident)
        evidence_session(node, peer);
    if (speaks_for_node(peer))
        evidence_proof(peer->context->fleet, node, CREDENTIAL_GOOD, peer->skew, now, now);
    link_send(&peer->link, ENVELOPE(ACCEPTED, accepted, EMPTY));
}

static void on_identity(struct peer *peer, const Shealth__Identity *identity, int64_t now)
{
    struct node *node = fleet_find(peer->context->fleet, identity->node);
    if (!*peer->host.text || (peer->uid != 0 && peer->uid != peer->context->site->slurmd_uid)) {
        server_refuse(peer, "uid %u may not report: only root and SlurmdUser may, over TCP",
                      peer->uid);
    } else if (peer->node && (peer->node != node || peer->resident != identity->resident)) {
        server_refuse(peer, "this session is %s's", peer->node->name);
    } else if (!node || !node->slurm.listed) {
        node_reads_soon(UNKNOWN_NODE_WAIT);
        server_refuse(peer, "Slurm has no node named '%.64s'", identity->node);
    } else if (!evidence_identity(peer->context->fleet, node, peer->host.text, identity,
                                  &peer->context->site->reference, now)) {
        server_refuse(peer, "%s is already reported by %s", node->name, node->contact.host);
    } else if (!peer->node) {
        begin_session(peer, node, identity->resident, now);
    }
}

static void on_report(struct peer *peer, const Shealth__Report *report, int64_t now)
{
    if (report->n_results > MAX_CHECKS) {
        server_refuse(peer, "a report may hold %d checks at most", MAX_CHECKS);
        return;
    }
    if (!speaks_for_node(peer))
        return;
    if (peer->resident)
        server_keep(peer);
    evidence_report(peer->context->fleet, peer->node, report, now);
    peer->context->wake();
}

static void on_heartbeat(struct peer *peer, const Shealth__Heartbeat *heartbeat, int64_t now)
{
    struct node *node = peer->node;
    bool was_disputed = node->disputed;
    evidence_heartbeat(node, now);
    peer_addresses_compare(peer->context->fleet, node, heartbeat->resolved, now);
    if (was_disputed || node->disputed) {
        link_send(&peer->link,
                  ENVELOPE(DISPUTED, disputed, node->disputed ? node->disputed->name : ""));
        drop_if_not_reading(peer);
    }
}

static void put_to_munged(struct peer *peer);

static void on_proof_read(struct munge_job *job)
{
    struct peer *peer = job->owner;
    bool authentic = job->status == CREDENTIAL_GOOD || job->status == CREDENTIAL_WRONG_CLOCK;
    bool fits = authentic && job->vouch.uid == peer->uid && job->vouch.counter > peer->proofs &&
                memcmp(job->vouch.caller_key, peer->link.session.caller_key, KEY_SIZE) == 0;
    if (is_session_of_node(peer) && (fits || job->status == CREDENTIAL_WRONG_KEY)) {
        if (peer->node->troubled || job->status != CREDENTIAL_GOOD)
            peer->context->wake();
        peer->proofs = fits ? job->vouch.counter : peer->proofs;
        evidence_proof(peer->context->fleet, peer->node, job->status, job->vouch.skew,
                       peer->proving_asked_at, clock_steady());
    }
    peer->proving = false;
    put_to_munged(peer);
    peer_unref(peer);
}

/* One at a time; of those that come meanwhile, only the newest matters. */
static void put_to_munged(struct peer *peer)
{
    if (peer->proving || !peer->next_proof)
        return;
    AUTO_FREE char *credential = peer->next_proof;
    peer->next_proof = NULL;
    peer->proving = true;
    peer->proving_asked_at = peer->next_asked_at;
    peer_ref(peer);
    munge_queue_add(peer->context, credential, SHEALTH__OFFER__PURPOSE__PROOF, on_proof_read, peer);
}

static void on_proof(struct peer *peer, const Shealth__Proof *proof)
{
    if (!is_session_of_node(peer) || !credential_is_plausible(proof->credential))
        return;
    xreplace(&peer->next_proof, proof->credential);
    peer->next_asked_at = proof->asked_at;
    put_to_munged(peer);
}

static void on_job(struct peer *peer, const Shealth__Job *job, int64_t now)
{
    struct context *context = peer->context;
    if (peer->uid != 0 && peer->uid != context->site->reference.slurm_uid) {
        server_refuse(peer, "uid %u may not report jobs: only root and SlurmUser may", peer->uid);
        return;
    }
    if (peer->guest)
        admission_refund(&peer->ticket);
    jobs_heard_jobcomp(context->fleet, now);
    jobs_take(context->fleet,
              &(struct job){job->id, job->number, job->uid, job->user, job->name, job->nodes,
                            job->state, job->exit_code, job->start, job->end},
              now, clock_wall());
    link_send(&peer->link, ENVELOPE(ACCEPTED, accepted, EMPTY));
    if (job_failed(job_outcome(job->state)))
        context->wake();
}

void peer_on_message(struct link *link, const Shealth__Envelope *envelope)
{
    struct peer *peer = (struct peer *)link;
    int64_t now = clock_steady();
    if (!peer->node && ++peer->messages > MAX_MESSAGES_OF_CALLER) {
        server_refuse(peer, "too many messages from a caller that is not a node");
        return;
    }
    switch (envelope->body_case) {
    case SHEALTH__ENVELOPE__BODY_IDENTITY:
        on_identity(peer, envelope->identity, now);
        break;
    case SHEALTH__ENVELOPE__BODY_REPORT:
        if (peer->node)
            on_report(peer, envelope->report, now);
        else
            server_refuse(peer, "a report must follow an identity");
        break;
    case SHEALTH__ENVELOPE__BODY_HEARTBEAT:
        if (is_session_of_node(peer))
            on_heartbeat(peer, envelope->heartbeat, now);
        break;
    case SHEALTH__ENVELOPE__BODY_FACTS:
        if (is_session_of_node(peer))
            facts_take(peer->node, envelope->facts);
        break;
    case SHEALTH__ENVELOPE__BODY_FILES:
        if (is_session_of_node(peer))
            evidence_files(peer->context->fleet, peer->node, envelope->files, now);
        break;
    case SHEALTH__ENVELOPE__BODY_PROOF:
        on_proof(peer, envelope->proof);
        break;
    case SHEALTH__ENVELOPE__BODY_GATE:
        if (peer->node)
            gate_ask(peer, envelope->gate->id);
        drop_if_not_reading(peer);
        break;
    case SHEALTH__ENVELOPE__BODY_GOODBYE:
        if (is_session_of_node(peer))
            evidence_goodbye(peer->node);
        hang_up(peer);
        break;
    case SHEALTH__ENVELOPE__BODY_JOB:
        on_job(peer, envelope->job, now);
        break;
    case SHEALTH__ENVELOPE__BODY_REQUEST:
        if (peer->has_asked || peer->node)
            server_refuse(peer, "one request to a connection");
        else
            server_pass_request(peer, envelope->request);
        peer->has_asked = true;
        break;
    default: /* from a later release */
        break;
    }
}
