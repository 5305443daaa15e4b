/* What stands between a failure and a drain. */
#include <sys/param.h>

#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"

#define SPACE_GRACE (5 * SECOND) /* a job that fills a disk often cleans up as it ends */

/* When a want of space has lasted long enough, or 0 if the drain need not wait for that. The hook
 * cannot be asked again, and its next run may be minutes away. */
static int64_t space_due(const struct node *node, const struct finding *finding)
{
    bool waits = finding->consumable && finding->grace && node->contact.resident &&
                 node->job_waited_at < finding->since;
    return waits ? finding->since - finding->unseen_for + MIN(finding->grace, SPACE_GRACE) : 0;
}

/* The order is the order of docs/policy.md. */
static struct decision weigh_failure(struct fleet *fleet, struct node *node,
                                     struct finding *finding, int64_t now)
{
    const struct mute *mute = mutes_find(fleet, node, finding->check->name);
    const struct fault *fault = finding->fault;
    bool observed = !mode_enforces(fleet, node, finding);
    if (mute)
        return stay(STANDING_MUTED, finding, mute->until);
    if (finding_incident(finding) && !finding->drain_in_incident)
        return stay(STANDING_INCIDENT, finding, 0);
    if (!finding->confirmed)
        return stay(STANDING_GRACE, finding, finding->since - finding->unseen_for + finding->grace);
    int64_t due = space_due(node, finding);
    if (due > finding->since && finding->asked_at < due) {
        if (now >= due)
            policy_ask(fleet, node, finding, due, now);
        return stay(STANDING_GRACE, finding, due);
    }
    if (finding->since <= node->spared_at && now < node->spared_at + SPARE_PERIOD)
        return stay(STANDING_SPARED, finding, node->spared_at + SPARE_PERIOD);
    if (fault && !fleet->warm)
        return stay(STANDING_STARTING, finding, 0);
    /* A drain that is only observed must not replace the claim to a real one that may yet take
     * effect. */
    if (!is_in_table(node) || (node->claim && observed))
        return stay(STANDING_SLURM_UNREAD, finding, 0);
    if (node->slurm.flags & SLURM_BUSY)
        return stay(STANDING_SLURM_BUSY, finding, 0);
    if (node->slurm.flags & SLURM_CLOUD && !fleet->settings.drain_cloud)
        return stay(STANDING_CLOUD, finding, 0);
    if (fleet->pause)
        return stay(STANDING_PAUSED, finding, 0);
    if (budget_lacking(node, (struct budget_cost){observed, finding->consumable}))
        return stay(STANDING_BUDGET, finding, 0);
    /* With OnIncident=drain, that others fail too would change nothing. */
    bool asks_others = finding->scope == SCOPE_SHARED && !finding->drain_in_incident;
    /* What kept the node from reporting, such as munge, may be what it has just recovered from. */
    int64_t live_since = node->contact.live_since;
    if (node->contact.resident && finding->check->origin == ORIGIN_AGENT && !asks_others &&
        finding->since <= live_since && finding->asked_at < live_since) {
        policy_ask(fleet, node, finding, live_since, now);
        return stay(STANDING_GRACE, finding, now);
    }
    if (fault && MAX(finding->since, finding->asked_at) < fault->incident_ended_at) {
        policy_ask(fleet, node, finding, fault->incident_ended_at, now);
        return stay(STANDING_OPINION, finding, 0);
    }
    enum standing opinion = asks_others ? opinion_on(fleet, node, finding, now) : STANDING_DRAINING;
    return opinion == STANDING_DRAINING ? act(opinion, VERB_DRAIN, finding, observed)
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

bool drain_rules_has_real_cause(const struct fleet *fleet, const struct node *node)
{
    vec_each (finding, &node->findings)
        if (finding->confirmed && policy_counts(fleet, node, finding) &&
            mode_enforces(fleet, node, finding))
            return true;
    return false;
}

/* Of several failures, the one that is nearest to a drain speaks for the node. */
struct decision drain_rules_decide(struct fleet *fleet, struct node *node, int64_t now)
{
    if (ownership_is_theirs(node))
        return stay(STANDING_THEIRS, policy_failure(node), 0);
    if (!node->contact.live)
        return stay(STANDING_NO_EVIDENCE, NULL, 0);
    bool only_enforced = drain_rules_has_real_cause(fleet, node), for_space = false;
    struct decision best = {STANDING_FINE};
    vec_each (finding, &node->findings) {
        if (finding_health(finding) != HEALTH_FAIL || finding->consequence ||
            (only_enforced && !mode_enforces(fleet, node, finding)))
            continue;
        struct decision decision = weigh_failure(fleet, node, finding, now);
        if (nearness_to_drain(decision.standing) > nearness_to_drain(best.standing) ||
            (decision.verb && for_space && !finding->consumable)) {
            best = decision;
            for_space = finding->consumable;
        }
    }
    if (best.verb && !(node->claim && !node->claim->by)) /* a second try is already counted */
        budget_spend(node, (struct budget_cost){best.observed_only, for_space});
    return best;
}
