#include "aggregator/server/gate.h"

#include <stdlib.h>

#include "aggregator/core/changes.h"
#include "aggregator/core/gate_verdict.h"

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
    if (waiters.count >= MAX_WAITING) {
        answer(peer, id, false);
        return;
    }
    peer_ref(peer);
    vec_push(&waiters, (struct waiter){peer, id, clock_steady()});
    changes_job_waits(peer->node, clock_steady());
    peer->context->wake();
}

static bool try_to_answer(const struct waiter *waiter, int64_t now)
{
    struct peer *peer = waiter->peer;
    enum gate_verdict verdict =
        gate_verdict(peer->context->fleet, peer->node, waiter->asked_at, now);
    if (verdict != GATE_UNDECIDED)
        answer(peer, waiter->id, verdict == GATE_CLOSED);
    return verdict != GATE_UNDECIDED;
}

void gate_review(void)
{
    size_t kept = 0;
    vec_each (waiter, &waiters) {
        if (try_to_answer(waiter, clock_steady()))
            peer_unref(waiter->peer);
        else
            waiters.items[kept++] = *waiter;
    }
    waiters.count = kept;
}

void gate_stop(void)
{
    vec_each (waiter, &waiters)
        peer_unref(waiter->peer);
    waiters.count = 0;
}
