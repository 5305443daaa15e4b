/* What becomes of a drain of ours: it is lifted only on fresh proof that its cause has passed. */
#include <sys/param.h>

#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "common/text.h"

static bool is_reason_true(const struct node *node)
{
    const struct finding *cause = node_cause(node);
    /* A cause that went unproven has not passed. */
    return cause && (cause->unproven || (finding_health(cause) == HEALTH_FAIL &&
                                         text_is(cause->summary, node->claim->summary)));
}

static struct decision keep_drained(struct fleet *fleet, struct node *node,
                                    const struct finding *failure, int64_t now)
{
    const struct claim *claim = node->claim;
    const struct finding *cause = node_cause(node);
    if (cause && finding_health(cause) == HEALTH_FAIL && cause->confirmed && !cause->consequence)
        failure = cause;
    bool outdated = !is_reason_true(node) || (!claim->observed_only && !ownership_is_shown(node));
    bool may_change = mode_enforces(fleet, node, failure) != claim->observed_only && !claim->by &&
                      !fleet->pause && !(node->slurm.flags & (SLURM_BUSY | SLURM_INVALID_REG));
    if (outdated && may_change && failure->confirmed && !failure->consequence)
        return act(STANDING_DRAINED, VERB_SET_REASON, failure, claim->observed_only);
    struct decision repair = repair_decide(fleet, node, now);
    return repair.standing ? repair : stay(STANDING_DRAINED, failure, 0);
}

/* A check that could not drain the node does not keep it out either, unless it is the cause of
 * the drain, or what vouches for the node's reports. No job can clear a node that runs none. */
static bool is_obstacle(const struct fleet *fleet, const struct node *node,
                        const struct finding *finding)
{
    const struct fleet_check *check = finding->check;
    if (check->origin == ORIGIN_JOBS)
        return false;
    bool excused = mutes_find_personal(fleet, node, check->name) &&
                   !(node->claim->until_healthy && finding->status == HEALTH_FAIL);
    return text_is(check->name, node->claim->check) || check->origin == ORIGIN_PROOF ||
           (!finding->warn_only && !excused &&
            (node->claim->observed_only || node->claim->by || mode_enforces(fleet, node, finding) ||
             !mode_enforces(fleet, node, node_cause(node))));
}

static const struct finding *obstacle(const struct fleet *fleet, const struct node *node,
                                      enum health status)
{
    const struct finding *best = NULL;
    vec_each (finding, &node->findings)
        if (finding_health(finding) == status && policy_tells_more(finding, best) &&
            is_obstacle(fleet, node, finding))
            best = finding;
    return best;
}

static bool is_blamed_by_jobs(const struct fleet *fleet, const struct node *node)
{
    const struct finding *jobs = node_finding_named(node, CHECK_JOBS);
    bool drains = jobs && policy_counts(fleet, node, jobs);
    return node->claim->observed_only ? drains
                                      : text_is(node->claim->check, CHECK_JOBS) ||
                                            (drains && mode_enforces(fleet, node, jobs));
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

static bool may_act(const struct fleet *fleet, const struct node *node)
{
    return node->claim->by || mode_enforces(fleet, node, node_cause(node));
}

static struct decision lift(const struct fleet *fleet, const struct node *node, enum verb verb)
{
    if (fleet->pause)
        return stay(STANDING_PAUSED, NULL, 0);
    if (!may_act(fleet, node) && !node->claim->observed_only)
        return stay(STANDING_OBSERVING, NULL, 0);
    return act(STANDING_LIFTING, verb, NULL, node->claim->observed_only);
}

int64_t lift_rules_delay(const struct fleet *fleet, const struct claim *claim)
{
    int64_t delay = fleet->settings.resume_delay;
    if (delay >= FOREVER)
        return claim->until_healthy || claim->observed_only ? 0 : FOREVER;
    return claim->strikes >= MAX_STRIKES ? FOREVER : delay << MAX(claim->strikes - 1, 0);
}

static struct decision consider_lift(struct fleet *fleet, struct node *node, int64_t now)
{
    unsigned flags = node->claim->observed_only ? 0 : node->slurm.flags;
    node->healthy_since = node->healthy_since ?: now;
    int64_t due = node->healthy_since + lift_rules_delay(fleet, node->claim);
    if (now < due)
        return stay(STANDING_RECOVERING, NULL, due);
    if (!is_rechecked_since(node, due)) {
        policy_ask(fleet, node, NULL, due, now);
        return stay(STANDING_RECHECKING, NULL, 0);
    }
    if (flags & (SLURM_BUSY | SLURM_INVALID_REG) & ~(unsigned)SLURM_DOWN)
        return stay(STANDING_AWAITS_SLURM, NULL, 0);
    if (flags & SLURM_DOWN && !fleet->settings.returns_to_service)
        return stay(STANDING_NEEDS_RESUME, NULL, 0);
    if (flags & SLURM_DOWN && flags & SLURM_NOT_RESPONDING)
        return stay(STANDING_AWAITS_SLURM, NULL, 0);
    struct decision lifting = lift(fleet, node, flags & SLURM_DOWN ? VERB_RESUME : VERB_UNDRAIN);
    enum standing test = lifting.verb ? return_test_pursue(fleet, node, now) : STANDING_FINE;
    return test ? stay(test, NULL, 0) : lifting;
}

/* Slurm would never wake it to report, so it is let back, to be checked when it boots. */
static struct decision consider_sleeper(struct fleet *fleet, struct node *node)
{
    bool needs_proof = node->claim->by || is_blamed_by_jobs(fleet, node) ||
                       return_test_applies(fleet, node) ||
                       lift_rules_delay(fleet, node->claim) >= FOREVER;
    if (needs_proof)
        return stay(STANDING_NO_EVIDENCE, NULL, 0);
    if (node->blind_lifts >= MAX_BLIND_LIFTS)
        return stay(STANDING_ASLEEP, NULL, 0);
    return lift(fleet, node, VERB_UNDRAIN);
}

static bool has_recovered(const struct fleet *fleet, const struct node *node)
{
    return node->contact.live && !node->claim->by && !obstacle(fleet, node, HEALTH_FAIL) &&
           !obstacle(fleet, node, HEALTH_UNKNOWN) && !is_blamed_by_jobs(fleet, node);
}

static struct decision consider_lost(const struct fleet *fleet, struct node *node, int64_t now)
{
    const struct claim *claim = node->claim;
    if (!claim->owned && now - claim->made_at >= LATE_EFFECT && has_recovered(fleet, node)) {
        ownership_drop(node);
        return stay(STANDING_FINE, NULL, 0);
    }
    /* A person wants it out even if it never wakes. */
    unsigned busy = node->slurm.flags & SLURM_BUSY & ~(claim->by ? SLURM_POWERED_DOWN : 0U);
    if ((busy && !claim->owned) || (!claim->by && (fleet->pause || !may_act(fleet, node))))
        return stay(STANDING_LOST, NULL, 0);
    return act(STANDING_LOST, claim->owned ? VERB_SET_REASON : VERB_DRAIN, NULL, false);
}

struct decision lift_rules_decide(struct fleet *fleet, struct node *node, int64_t now)
{
    const struct claim *claim = node->claim;
    if (node->slurm.gone_at && claim->owned)
        return stay(STANDING_VANISHED, NULL, 0);
    if (claim->lost && is_in_table(node))
        return consider_lost(fleet, node, now);
    if (claim->test.wanted && return_test_pursue(fleet, node, now) == STANDING_TESTING)
        return stay(STANDING_TESTING, NULL, 0);
    if (claim->by && !claim->until_healthy)
        return stay(STANDING_MANUAL, policy_failure(node), 0);
    if (!is_in_table(node))
        return stay(STANDING_SLURM_UNREAD, NULL, 0);
    if (repair_is_under_way(node, now))
        return stay(STANDING_REBOOTING, node_cause(node), 0);
    if (!node->contact.live || (node->slurm.flags & SLURM_BUSY) == SLURM_POWERED_DOWN)
        return (node->slurm.flags & (SLURM_BUSY | SLURM_INVALID_REG)) == SLURM_POWERED_DOWN
                   ? consider_sleeper(fleet, node)
                   : stay(node->contact.live ? STANDING_AWAITS_SLURM : STANDING_NO_EVIDENCE, NULL,
                          0);
    const struct finding *failure = obstacle(fleet, node, HEALTH_FAIL);
    const struct finding *unknown = obstacle(fleet, node, HEALTH_UNKNOWN);
    if (failure || unknown)
        node->healthy_since = 0;
    if (failure && !claim->test.wanted) /* a resume may be about to forget it */
        return_test_void(node);
    if (failure)
        return keep_drained(fleet, node, failure, now);
    if (unknown)
        return stay(STANDING_UNSURE, unknown, 0);
    if (is_blamed_by_jobs(fleet, node) && !return_test_applies(fleet, node))
        return stay(STANDING_NO_PROOF, node_finding_named(node, CHECK_JOBS), 0);
    if (lift_rules_delay(fleet, claim) >= FOREVER)
        return stay(claim->strikes >= MAX_STRIKES ? STANDING_FLAPPING : STANDING_NEVER_RESUMED,
                    NULL, 0);
    return consider_lift(fleet, node, now);
}
