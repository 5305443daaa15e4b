#include "aggregator/core/policy.h"

#include <sys/param.h>

#include "aggregator/core/measurements.h"
#include "aggregator/core/ownership.h"
#include "common/text.h"

#define MAX_WARM_UP (10 * SECOND) /* longer than an agent waits between calls */

struct review {
    struct fleet *fleet;
    const struct settings *settings;
    struct node *node;
    int64_t now;
};

static struct decision stay(enum standing standing, const struct finding *cause, int64_t until)
{
    return (struct decision){standing, VERB_NONE, cause ? cause->check : NULL, until};
}

static struct decision act(enum standing standing, enum verb verb, const struct finding *cause)
{
    return (struct decision){standing, verb, cause ? cause->check : NULL};
}

bool policy_counts(const struct fleet *fleet, const struct node *node,
                   const struct finding *finding)
{
    return finding_health(finding) == HEALTH_FAIL && !finding->consequence &&
           !mutes_find(fleet, node, finding->check->name);
}

static bool tells_more(const struct finding *failure, const struct finding *best)
{
    return !best || (!failure->consequence &&
                     (best->consequence || (!best->confirmed && failure->confirmed)));
}

const struct finding *policy_failure(const struct node *node)
{
    const struct finding *best = NULL;
    vec_each (finding, &node->findings)
        if (finding_health(finding) == HEALTH_FAIL && tells_more(finding, best))
            best = finding;
    return best;
}

void policy_ask(struct fleet *fleet, struct node *node, struct finding *finding, int64_t since,
                int64_t now)
{
    int64_t *last = finding ? &finding->asking : &node->rechecked_at;
    if (*last >= since && now - *last < fleet->settings.interval + fleet->settings.timeout)
        return;
    *last = now;
    vec_push(&fleet->questions, (struct question){node, finding ? finding->check : NULL});
}

static bool is_in_table(const struct node *node)
{
    return node->slurm.mentions && node->slurm.partitions.count;
}

static bool has_budget(const struct node *node)
{
    const struct partition *largest = node->slurm.partitions.items[0];
    /* A second try at a drain is already counted. */
    return largest->drained - (node->claim && !node->claim->by) < largest->budget;
}

static void spend_budget(const struct node *node)
{
    vec_each (partition, &node->slurm.partitions)
        (*partition)->drained++;
}

/* What stands between one failure and a drain. The order is the order of docs/policy.md. */
static struct decision weigh_failure(const struct review *review, struct finding *finding)
{
    struct node *node = review->node;
    const struct fleet_check *check = finding->check;
    const struct mute *mute = mutes_find(review->fleet, node, check->name);
    bool local = finding->scope == SCOPE_LOCAL_DISK;
    bool in_incident = check->incident && !local;
    if (mute)
        return stay(STANDING_MUTED, finding, mute->until);
    if (in_incident && !finding->drain_in_incident)
        return stay(STANDING_INCIDENT, finding, 0);
    if (!finding->confirmed)
        return stay(STANDING_GRACE, finding, finding->since + finding->grace);
    if (finding->since <= node->spared_at && review->now < node->spared_at + SPARE_PERIOD)
        return stay(STANDING_SPARED, finding, node->spared_at + SPARE_PERIOD);
    if (!local && !review->fleet->warm)
        return stay(STANDING_STARTING, finding, 0);
    /* A drain that is only observed must not replace the claim to a real one that may yet take
     * effect. */
    if (!is_in_table(node) || (node->claim && !review->settings->enforce))
        return stay(STANDING_SLURM_UNREAD, finding, 0);
    if (node->slurm.flags & SLURM_BUSY)
        return stay(STANDING_SLURM_BUSY, finding, 0);
    if (node->slurm.flags & SLURM_CLOUD && !review->settings->drain_cloud)
        return stay(STANDING_CLOUD, finding, 0);
    if (review->fleet->pause)
        return stay(STANDING_PAUSED, finding, 0);
    if (!has_budget(node))
        return stay(STANDING_BUDGET, finding, 0);
    if (finding->since < check->incident_ended_at && finding->asked_at < check->incident_ended_at) {
        policy_ask(review->fleet, node, finding, check->incident_ended_at, review->now);
        return stay(STANDING_OPINION, finding, 0);
    }
    /* With OnIncident=drain, that others fail too would change nothing. */
    enum standing opinion = finding->scope == SCOPE_SHARED && !finding->drain_in_incident
                                ? opinion_on(review->fleet, node, finding, review->now)
                                : STANDING_DRAINING;
    return opinion == STANDING_DRAINING ? act(opinion, VERB_DRAIN, finding)
                                        : stay(opinion, finding, 0);
}

static size_t nearness_to_drain(enum standing standing)
{
    static const enum standing farthest_first[] = {
        STANDING_MUTED,    STANDING_GRACE,        STANDING_SPARED,     STANDING_STARTING,
        STANDING_INCIDENT, STANDING_SLURM_UNREAD, STANDING_SLURM_BUSY, STANDING_CLOUD,
        STANDING_PAUSED,   STANDING_BUDGET,       STANDING_SHARED,     STANDING_OPINION,
        STANDING_DRAINING,
    };
    size_t nearness = LENGTH(farthest_first);
    while (nearness && farthest_first[nearness - 1] != standing)
        nearness--;
    return nearness;
}

/* Of several failures, the one that is nearest to a drain speaks for the node. */
static struct decision consider_drain(const struct review *review)
{
    struct node *node = review->node;
    if (ownership_is_theirs(node))
        return stay(STANDING_THEIRS, policy_failure(node), 0);
    if (!node->contact.live)
        return stay(STANDING_NO_EVIDENCE, NULL, 0);
    struct decision best = {STANDING_FINE};
    vec_each (finding, &node->findings) {
        if (finding_health(finding) != HEALTH_FAIL || finding->consequence)
            continue;
        struct decision decision = weigh_failure(review, finding);
        if (nearness_to_drain(decision.standing) > nearness_to_drain(best.standing))
            best = decision;
    }
    if (best.verb == VERB_DRAIN && !(node->claim && !node->claim->by))
        spend_budget(node);
    return best;
}

static bool is_reason_true(const struct node *node)
{
    const struct finding *cause = node_finding_named(node, node->claim->check);
    return cause && finding_health(cause) == HEALTH_FAIL &&
           text_is(cause->summary, node->claim->summary);
}

static struct decision keep_drained(const struct review *review, const struct finding *failure)
{
    const struct node *node = review->node;
    bool outdated = !is_reason_true(node) ||
                    (!node->claim->observed_only && (node->claim->pending || !*node->slurm.reason));
    bool may_change = review->settings->enforce != node->claim->observed_only &&
                      !review->fleet->pause && !(node->slurm.flags & SLURM_BUSY);
    if (outdated && may_change && failure->confirmed && !failure->consequence)
        return act(STANDING_DRAINED, VERB_SET_REASON, failure);
    return stay(STANDING_DRAINED, failure, 0);
}

/* A check that could not drain the node does not keep it out either, unless it is the cause of
 * the drain, or what vouches for the node's reports. */
static const struct finding *obstacle(const struct review *review, enum health status)
{
    const struct node *node = review->node;
    const struct finding *best = NULL;
    vec_each (finding, &node->findings) {
        const struct fleet_check *check = finding->check;
        if (finding_health(finding) == status && tells_more(finding, best) &&
            (text_is(check->name, node->claim->check) || check->origin == ORIGIN_PROOF ||
             (!finding->warn_only && !mutes_find(review->fleet, node, check->name))))
            best = finding;
    }
    return best;
}

/* Every check has been run again, and the node has proved its munge key again. */
static bool is_rechecked_since(const struct node *node, int64_t since)
{
    vec_each (finding, &node->findings)
        if ((finding->check->origin == ORIGIN_AGENT || finding->check->origin == ORIGIN_PROOF) &&
            finding->asked_at < since)
            return false;
    return true;
}

static struct decision lift(const struct review *review, enum verb verb)
{
    if (review->fleet->pause)
        return stay(STANDING_PAUSED, NULL, 0);
    if (!review->settings->enforce && !review->node->claim->observed_only)
        return stay(STANDING_OBSERVING, NULL, 0);
    return act(STANDING_LIFTING, verb, NULL);
}

static struct decision consider_lift(const struct review *review)
{
    struct node *node = review->node;
    unsigned flags = node->claim->observed_only ? 0 : node->slurm.flags;
    int doublings = MAX(node->claim->strikes - 1, 0);
    node->healthy_since = node->healthy_since ?: review->now;
    int64_t due = node->healthy_since + (review->settings->resume_delay << doublings);
    if (review->now < due)
        return stay(STANDING_RECOVERING, NULL, due);
    if (!is_rechecked_since(node, due)) {
        policy_ask(review->fleet, node, NULL, due, review->now);
        return stay(STANDING_RECHECKING, NULL, 0);
    }
    if (flags & (SLURM_BUSY | SLURM_INVALID_REG) & ~(unsigned)SLURM_DOWN)
        return stay(STANDING_AWAITS_SLURM, NULL, 0);
    if (!(flags & SLURM_DOWN))
        return lift(review, VERB_UNDRAIN);
    if (!review->settings->returns_to_service)
        return stay(STANDING_NEEDS_RESUME, NULL, 0);
    return flags & SLURM_NOT_RESPONDING ? stay(STANDING_AWAITS_SLURM, NULL, 0)
                                        : lift(review, VERB_RESUME);
}

static struct decision consider_own_drain(const struct review *review)
{
    struct node *node = review->node;
    bool flaps = node->claim->strikes >= MAX_STRIKES;
    bool never = review->settings->resume_delay >= FOREVER;
    if (node->claim->by)
        return stay(STANDING_MANUAL, policy_failure(node), 0);
    if (!is_in_table(node))
        return stay(STANDING_SLURM_UNREAD, NULL, 0);
    /* Slurm would never wake it to report. It is checked again when it boots. */
    if (!flaps && !never &&
        (node->slurm.flags & (SLURM_BUSY | SLURM_INVALID_REG)) == SLURM_POWERED_DOWN)
        return lift(review, VERB_UNDRAIN);
    if (!node->contact.live)
        return stay(STANDING_NO_EVIDENCE, NULL, 0);
    const struct finding *failure = obstacle(review, HEALTH_FAIL);
    const struct finding *unknown = obstacle(review, HEALTH_UNKNOWN);
    if (failure || unknown)
        node->healthy_since = 0;
    if (failure)
        return keep_drained(review, failure);
    if (unknown)
        return stay(STANDING_UNSURE, unknown, 0);
    if (flaps || (never && !node->claim->observed_only))
        return stay(flaps ? STANDING_FLAPPING : STANDING_NEVER_RESUMED, NULL, 0);
    return never ? lift(review, VERB_UNDRAIN) : consider_lift(review);
}

static struct decision decide(const struct review *review)
{
    struct node *node = review->node;
    if (node->contact.rival)
        return stay(STANDING_CONFLICT, NULL, 0);
    /* The agent repeats its own failing checks, but cannot know of these. */
    vec_each (finding, &node->findings)
        if (node->contact.live && finding->check->origin == ORIGIN_PROOF &&
            finding->status != HEALTH_OK)
            policy_ask(review->fleet, node, finding, review->now - review->settings->interval,
                       review->now);
    bool ours = ownership_is_ours(node) || (node->claim && node->claim->observed_only);
    return ours ? consider_own_drain(review) : consider_drain(review);
}

static void record_hold(struct fleet *fleet, struct node *node, int64_t now)
{
    static const enum standing noteworthy[] = {
        STANDING_PAUSED, STANDING_SPARED,   STANDING_CLOUD,        STANDING_BUDGET,
        STANDING_SHARED, STANDING_FLAPPING, STANDING_NEEDS_RESUME, STANDING_OBSERVING,
    };
    const struct decision *decision = &node->decision;
    for (size_t i = 0; i < LENGTH(noteworthy); i++) {
        if (decision->standing != noteworthy[i] || node->recorded == noteworthy[i])
            continue;
        struct explanation explanation;
        explain(fleet, node, now, &explanation);
        node->recorded = decision->standing;
        fleet_record(fleet,
                     (struct event){now, "hold", NULL, node->name,
                                    decision->cause ? decision->cause->name : NULL,
                                    .by = "shealth"},
                     "%s", explanation.why);
    }
}

/* The first nodes to connect after a start cannot show whether their fault is shared. */
static bool is_warm(const struct fleet *fleet, int64_t now)
{
    if (now - fleet->listening_since >= MIN(fleet->settings.interval + 2 * SECOND, MAX_WARM_UP))
        return true;
    bool table_read = false; /* until then, dynamic nodes are not known */
    vec_each (node, &fleet->nodes) {
        if ((*node)->slurm.listed && !(*node)->contact.live && !((*node)->slurm.flags & SLURM_BUSY))
            return false;
        table_read |= (*node)->slurm.mentions > 0;
    }
    return table_read;
}

static void list_troubled(struct fleet *fleet)
{
    fleet->troubled.count = 0;
    vec_each (partition, &fleet->partitions)
        (*partition)->drained = 0;
    vec_each (entry, &fleet->nodes) {
        struct node *node = *entry;
        if (!node->troubled)
            continue;
        if (node->claim && node->claim->observed_only &&
            (fleet->settings.enforce || ownership_is_theirs(node)))
            ownership_drop(node);
        if (node->claim && !node->claim->by && node->slurm.listed)
            spend_budget(node);
        vec_push(&fleet->troubled, node);
    }
}

void policy_review(struct fleet *fleet, int64_t now)
{
    fleet->questions.count = 0;
    fleet->warm = fleet->warm || is_warm(fleet, now);
    mutes_expire(fleet, now);
    measurements_review(fleet, now);
    list_troubled(fleet);
    blame_review(fleet, now);
    incidents_review(fleet, now);
    vec_each (node, &fleet->troubled) {
        if (!(*node)->troubled) /* this review has cleared it, and no later one would look */
            continue;
        (*node)->decision = decide(&(struct review){fleet, &fleet->settings, *node, now});
        record_hold(fleet, *node, now);
    }
    fleet_drop_unused_checks(fleet);
}
