#include "aggregator/core/changes.h"

#include <stdlib.h>
#include <sys/param.h>

#define WATCH_PERIOD (5 * SECOND)
#define MAX_BACKOFF (30 * SECOND)
enum { MAX_REASONS = 8 }; /* in one round; each costs a call */

/* What someone does in Slurm decides what we do next for such a node. */
static bool is_watched(const struct node *node)
{
    enum standing standing = node->decision.standing;
    return (node->claim && !node->claim->observed_only) ||
           (node->contact.live && node->decision.cause &&
            (standing == STANDING_THEIRS || standing == STANDING_SLURM_BUSY));
}

struct nodes changes_due(const struct fleet *fleet, int64_t now)
{
    int64_t period = MIN(fleet->settings.interval, WATCH_PERIOD);
    struct nodes urgent = {0}, watched = {0};
    bool watch_is_due = false;
    vec_each (entry, &fleet->troubled) {
        struct node *node = *entry;
        const struct slurm_view *slurm = &node->slurm;
        if (now < slurm->retry_at || !slurm->mentions || !slurm->partitions.count)
            continue;
        if (node->decision.verb || slurm->read_at < slurm->wanted_at) {
            vec_push(&urgent, node);
        } else if (is_watched(node) && slurm->partition_names) {
            vec_push(&watched, node);
            watch_is_due |= now - slurm->read_at >= period;
        }
    }
    if (watch_is_due && !urgent.count)
        return watched;
    free(watched.items);
    return urgent;
}

/* Whether one more call would be too many for this round; if not, counts it in. */
static bool overflows(struct strings *reasons, const struct change *change)
{
    char reason[REASON_SIZE];
    if (verb_lifts(change->verb) || change->verb == VERB_REBOOT)
        return false;
    ownership_reason(change, reason);
    if (strings_have(reasons, reason))
        return false;
    if (reasons->count < MAX_REASONS)
        strings_add(reasons, reason);
    return !strings_have(reasons, reason);
}

/* Many different reasons lose their details, and what is still too much waits for the next round:
 * the last of a long row of calls would act on a stale read. */
static void fit_into_round(struct changes *changes)
{
    AUTO_STRINGS struct strings full = {0}, brief = {0};
    bool too_many = false;
    vec_each (change, changes)
        too_many = too_many || overflows(&full, change);
    size_t kept = 0;
    for (size_t i = 0; too_many && i < changes->count; i++) {
        changes->items[i].brief = true;
        if (!overflows(&brief, &changes->items[i]))
            changes->items[kept++] = changes->items[i];
    }
    changes->count = too_many ? kept : changes->count;
}

static struct change decided_for(struct node *node)
{
    return (struct change){node, node->decision.verb,
                           .cause = node_finding(node, node->decision.cause)};
}

void changes_by_policy(const struct nodes *nodes, int64_t read_at, struct changes *changes)
{
    vec_each (node, nodes)
        if ((*node)->slurm.read_at >= read_at && (*node)->decision.verb &&
            !(*node)->decision.observed_only)
            vec_push(changes, decided_for(*node));
    fit_into_round(changes);
}

void changes_observe(struct fleet *fleet, const struct nodes *nodes, int64_t read_at, int64_t now)
{
    vec_each (node, nodes) {
        struct change change = decided_for(*node);
        if ((*node)->slurm.read_at < read_at)
            continue;
        if (!change.verb)
            (*node)->slurm.failures = 0;
        else if ((*node)->decision.observed_only)
            ownership_observe_only(fleet, &change, now);
    }
}

bool changes_outstanding(const struct fleet *fleet)
{
    vec_each (node, &fleet->troubled)
        if ((*node)->decision.verb && !(*node)->decision.observed_only)
            return true;
    return false;
}

void changes_want_read(struct node *node, int64_t now)
{
    node->slurm.wanted_at = now;
}

void changes_job_waits(struct node *node, int64_t now)
{
    node->job_waited_at = now;
    changes_want_read(node, now);
}

void changes_back_off(const struct fleet *fleet, struct node *node, int64_t now)
{
    struct slurm_view *slurm = &node->slurm;
    int64_t longest = MIN(MAX(fleet->settings.interval, SECOND), MAX_BACKOFF);
    slurm->retry_at = now + MIN(SECOND / 2 << MIN(slurm->failures, 8), longest);
    slurm->failures++;
}

void changes_sent(struct change *change, int64_t now)
{
    ownership_commit(change, now);
    change->node->slurm.changed_at = FOREVER; /* no read counts until Slurm has answered */
}

void changes_answered(struct fleet *fleet, struct change *change, bool accepted, int64_t now)
{
    struct node *node = change->node;
    node->slurm.changed_at = now;
    if (accepted) {
        node->slurm.failures = 0;
        ownership_done(fleet, change, now);
        service_see(fleet, node, NULL, now);
    } else { /* some of it may have been done */
        changes_want_read(node, now);
        changes_back_off(fleet, node, now);
    }
}
