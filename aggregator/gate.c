#include "aggregator/gate.h"

#include <stdlib.h>

#include "aggregator/aggregator.h"
#include "aggregator/policy.h"
#include "common/text.h"

#define PATIENCE (3 * SECOND / 2) /* the hook gives up by then */
enum { MAX_WAITING = 65536 };

struct waiter {
    struct peer *peer;
    uint64_t id;
    int64_t asked_at;
};

static VEC(struct waiter) waiters;

static void answer(struct peer *peer, uint64_t id, bool closed)
{
    Shealth__Gate verdict = SHEALTH__GATE__INIT;
    verdict.id = id;
    verdict.closed = closed;
    link_send(&peer->link, ENVELOPE(VERDICT, verdict, &verdict));
}

void gate_ask(struct peer *peer, uint64_t id)
{
    const char *parameters = slurm_conf_get(&aggregator.setup->slurm, "SchedulerParameters", NULL);
    if (!aggregator.fleet.settings.enforce || !text_list_has(parameters, "nohold_on_prolog_fail") ||
        waiters.count >= MAX_WAITING) {
        answer(peer, id, false);
        return;
    }
    peer_hold(peer);
    vec_push(&waiters, (struct waiter){peer, id, clock_steady()});
    peer->node->slurm.wanted_at = clock_steady();
    aggregator_wake();
}

static bool fails(const struct node *node)
{
    vec_each (finding, &node->findings)
        if (policy_counts(&aggregator.fleet, node, finding))
            return !node->contact.rival;
    return false;
}

static bool try_to_answer(const struct waiter *waiter, int64_t now)
{
    const struct node *node = waiter->peer->node;
    bool failing = fails(node), fresh = node->slurm.read_at >= waiter->asked_at;
    bool closed =
        failing && fresh && node->slurm.flags & SLURM_DRAIN && node->slurm.changed_at < FOREVER;
    bool may_close = !fresh || node->decision.verb || node->decision.standing == STANDING_OPINION ||
                     node->slurm.changed_at >= FOREVER;
    if (!closed && failing && may_close && now - waiter->asked_at < PATIENCE)
        return false;
    answer(waiter->peer, waiter->id, closed);
    return true;
}

void gate_review(void)
{
    size_t kept = 0;
    vec_each (waiter, &waiters) {
        if (try_to_answer(waiter, clock_steady()))
            peer_release(waiter->peer);
        else
            waiters.items[kept++] = *waiter;
    }
    waiters.count = kept;
}

void gate_stop(void)
{
    vec_each (waiter, &waiters)
        peer_release(waiter->peer);
    waiters.count = 0;
}
