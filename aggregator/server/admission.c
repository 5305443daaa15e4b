#include "aggregator/server/admission.h"

#include <sys/param.h>

#include "common/clock.h"
#include "common/text.h"

/* Sources are hashed into a fixed table, so that no number of them costs memory. Two that fall
 * into one slot share its limits. */
enum { SOURCES = 4096, MAX_GUESTS_OF_SOURCE = 64, QUERY_SHARE = 4 };

/* Each rate is a cost in milliseconds, of which a caller may owe BURST. */
#define BURST (5 * SECOND)
enum { CALL_COST = 20, MUNGE_COST = 5 };

static struct source {
    unsigned guests;
    int64_t paid_at;
} sources[2][SOURCES];
static unsigned ordinary_guests;
static int64_t munge_paid_at, queries_paid_at[WORKER_COUNT];

static bool spend(int64_t *paid_at, int64_t cost, int64_t now)
{
    if (*paid_at - now > BURST)
        return false;
    *paid_at = MAX(*paid_at, now) + cost;
    return true;
}

bool admission_enter(struct ticket *ticket, const char *source, bool privileged, int64_t now)
{
    *ticket = (struct ticket){text_spread(0, source) % SOURCES, privileged};
    struct source *share = &sources[privileged][ticket->source];
    if (share->guests >= MAX_GUESTS_OF_SOURCE ||
        (!privileged && ordinary_guests >= MAX_ORDINARY_GUESTS) ||
        !spend(&share->paid_at, CALL_COST, now))
        return false;
    share->guests++;
    ordinary_guests += !privileged;
    return true;
}

void admission_leave(const struct ticket *ticket)
{
    sources[ticket->privileged][ticket->source].guests--;
    ordinary_guests -= !ticket->privileged;
}

void admission_refund(const struct ticket *ticket)
{
    sources[ticket->privileged][ticket->source].paid_at -= CALL_COST;
}

bool admission_may_use_munge(const struct ticket *ticket, int64_t now)
{
    return ticket->privileged || spend(&munge_paid_at, MUNGE_COST, now);
}

bool admission_may_query(enum worker worker, int64_t now)
{
    return spend(&queries_paid_at[worker], 0, now);
}

void admission_charge_query(enum worker worker, int64_t began, int64_t now)
{
    queries_paid_at[worker] = MAX(queries_paid_at[worker], began) + QUERY_SHARE * (now - began);
}
