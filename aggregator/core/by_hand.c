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

struct ruling by_hand_drain(const struct fleet *fleet, const struct node *node)
{
    const struct slurm_view *slurm = &node->slurm;
    if (ownership_is_theirs(node))
        return skip("drained by someone else: ", slurm->reason);
    if (slurm->flags & SLURM_BUSY && !ownership_is_ours(node))
        return skip(slurm->state, " in Slurm; a drain could keep it from coming back");
    if (slurm->flags & SLURM_CLOUD && !fleet->settings.drain_cloud)
        return skip("a cloud node, and DrainCloudNodes is not set", "");
    return (struct ruling){VERB_DRAIN};
}

struct ruling by_hand_resume(const struct node *node, bool force)
{
    const struct slurm_view *slurm = &node->slurm;
    const struct finding *failure = policy_failure(node);
    bool needs_resume = slurm->flags & (SLURM_DOWN | SLURM_FAIL);
    if (!needs_resume && !(slurm->flags & SLURM_DRAIN))
        return (struct ruling){VERB_NONE, .outcome = "unchanged", "not drained"};
    if (!force && !ownership_is_ours(node))
        return unless_forced("someone else's: ", slurm->reason);
    if (!force && failure)
        return unless_forced(node->contact.live ? "still fails: "
                                                : "failed when it last reported: ",
                             failure->summary);
    if (slurm->flags & SLURM_INVALID_REG ||
        (needs_resume && slurm->flags & SLURM_BUSY & ~(unsigned)SLURM_DOWN))
        return skip(slurm->state, " in Slurm; use scontrol");
    if (!force && needs_resume && slurm->flags & SLURM_NOT_RESPONDING)
        return unless_forced("still fails: down and not responding", "");
    return (struct ruling){needs_resume ? VERB_RESUME : VERB_UNDRAIN};
}
