#include "aggregator/core/gate_verdict.h"

#include "aggregator/core/policy.h"

#define PATIENCE (3 * SECOND / 2) /* the hook gives up by then */

static bool fails(const struct fleet *fleet, const struct node *node)
{
    vec_each (finding, &node->findings)
        if (policy_counts(fleet, node, finding) && mode_enforces(fleet, node, finding))
            return !node->contact.rival;
    return false;
}

enum gate_verdict gate_verdict(const struct fleet *fleet, const struct node *node, int64_t asked_at,
                               int64_t now)
{
    if (!fleet->settings.prolog_may_fail || !fails(fleet, node))
        return GATE_OPEN;
    bool known = node->slurm.read_at >= asked_at && node->slurm.changed_at < FOREVER;
    if (known && node->slurm.flags & SLURM_DRAIN)
        return GATE_CLOSED;
    bool may_close = !known || node->decision.verb || node->decision.standing == STANDING_OPINION;
    return may_close && now - asked_at < PATIENCE ? GATE_UNDECIDED : GATE_OPEN;
}
