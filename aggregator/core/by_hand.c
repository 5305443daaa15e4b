/* What a person's 'shealth drain' or 'shealth resume' may do to one node. */
#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "common/text.h"

static struct ruling skip(const char *lead, const char *rest)
{
    struct ruling ruling = {VERB_NONE, .outcome = "skipped"};
    text_format(ruling.why, sizeof ruling.why, "%s%s", lead, rest);
    text_clean(ruling.why);
    return ruling;
}

static struct ruling unless_forced(const char *lead, const char *rest)
{
    struct ruling ruling = skip(lead, rest);
    ruling.forceable = true;
    return ruling;
}

static const struct claim *hold_of(const struct node *node)
{
    const struct claim *claim = node->claim;
    return claim && claim->by && (claim->owned || claim->lost) && !claim->until_healthy ? claim
                                                                                        : NULL;
}

/* A command for an incident means that incident's drains, and no other that a person made. */
static bool is_held_for_other_than(const struct node *node, unsigned incident)
{
    return incident && hold_of(node) && node->claim->incident != incident;
}

static struct ruling leave_hold(const struct claim *hold)
{
    AUTO_FREE char *lead = xformat("held by %s: ", hold->by);
    return unless_forced(lead, hold->reason);
}

struct ruling by_hand_drain(const struct fleet *fleet, const struct node *node,
                            const struct order *order)
{
    const struct slurm_view *slurm = &node->slurm;
    const struct claim *hold = hold_of(node);
    if (!order->force && ownership_is_theirs(node))
        return unless_forced("drained by someone else: ", slurm->reason);
    if (!order->force && hold &&
        (!text_is(hold->by, order->by) || is_held_for_other_than(node, order->incident)))
        return leave_hold(hold);
    if (slurm->flags & SLURM_BUSY && !(slurm->flags & SLURM_DRAIN))
        return skip(slurm->state, " in Slurm; a drain could keep it from coming back");
    if (slurm->flags & SLURM_CLOUD && !fleet->settings.drain_cloud)
        return skip("a cloud node, and DrainCloudNodes is not set", "");
    return (struct ruling){VERB_DRAIN};
}

/* What rests on past events alone is forgotten by the resume itself. */
static const struct finding *lasting_failure(const struct node *node)
{
    const struct finding *best = NULL;
    vec_each (finding, &node->findings) {
        bool forgettable = finding->check->origin == ORIGIN_JOBS ||
                           (finding->latched && node->contact.resident && node->contact.live);
        if (finding_health(finding) == HEALTH_FAIL && !forgettable &&
            policy_tells_more(finding, best))
            best = finding;
    }
    return best;
}

static struct ruling by_return_test(const struct fleet *fleet, const struct node *node)
{
    struct ruling ruling = {VERB_NONE};
    switch (node->claim && node->claim->owned && !node->claim->lost
                ? return_test_standing(fleet, node)
                : STANDING_FINE) {
    case STANDING_TEST_FAILED:
        ruling = unless_forced("its test of return failed: ", node->claim->test.output);
        ruling.awaits_test = true;
        return ruling;
    case STANDING_TESTING:
        ruling = unless_forced("its test of return has not ended", "");
        ruling.awaits_test = true;
        return ruling;
    case STANDING_TEST_WAITS:
        return unless_forced("it has jobs, and its test of return needs it empty", "");
    case STANDING_CANNOT_TEST:
        return unless_forced("it has no agent that can run its test of return", "");
    default:
        return ruling;
    }
}

struct ruling by_hand_resume(const struct fleet *fleet, const struct node *node,
                             const struct order *order)
{
    const struct slurm_view *slurm = &node->slurm;
    const struct finding *failure = lasting_failure(node);
    bool force = order->force, needs_resume = slurm->flags & (SLURM_DOWN | SLURM_FAIL);
    bool to_be_drained = node->claim && (node->claim->lost || node->claim->owned);
    if (!needs_resume && !(slurm->flags & SLURM_DRAIN) && !to_be_drained)
        return (struct ruling){VERB_NONE, .outcome = "unchanged", "not drained"};
    if (!force && !to_be_drained)
        return unless_forced("someone else's: ", slurm->reason);
    bool held_since = order->given_at && hold_of(node) && node->claim->made_at > order->given_at;
    if (!force && (held_since || is_held_for_other_than(node, order->incident)))
        return leave_hold(node->claim);
    if (!force && node->contact.rival)
        return unless_forced("two hosts claim its name", "");
    if (!force && failure)
        return unless_forced(node->contact.live ? "still fails: "
                                                : "failed when it last reported: ",
                             failure->summary);
    if (!force && node_cause_is_unknown(node))
        return unless_forced("what it was drained for has not been checked: ",
                             node_cause(node)->detail);
    if (slurm->flags & SLURM_INVALID_REG ||
        (needs_resume && slurm->flags & SLURM_BUSY & ~(unsigned)SLURM_DOWN))
        return skip(slurm->state, " in Slurm; use scontrol");
    if (!force && needs_resume && slurm->flags & SLURM_NOT_RESPONDING)
        return unless_forced("still fails: down and not responding", "");
    struct ruling test = by_return_test(fleet, node);
    return !force && test.outcome ? test
                                  : (struct ruling){needs_resume ? VERB_RESUME : VERB_UNDRAIN};
}
