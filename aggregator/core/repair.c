/* Repair=reboot: one reboot for a fault, of a node that we have drained and that is empty. */
#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"

#define RELAPSE_PERIOD DAY /* a fault that is back so soon was not cured */
enum { MAX_REQUESTS = 2 }; /* the first may have been lost on its way to Slurm */

bool repair_is_under_way(const struct node *node, int64_t now)
{
    const struct claim *claim = node->claim;
    return claim && claim->reboots &&
           (claim->reboot_seen
                ? node->slurm.flags & SLURM_REBOOT
                : node->slurm.read_at <= node->repaired_at && now >= node->repaired_at);
}

const char *repair_refusal(const struct fleet *fleet, const struct node *node,
                           const struct finding *failure, int64_t now)
{
    const struct claim *claim = node->claim;
    if (claim->observed_only || !mode_enforces(fleet, node, failure))
        return "Mode=observe reboots nothing.";
    if (claim->by)
        return "A person drained it, so it is not rebooted.";
    if (!fleet->settings.has_reboot_program)
        return "Repair=reboot needs a RebootProgram in slurm.conf.";
    if (claim->reboot_seen)
        return "A reboot did not cure it, and there is no second.";
    if (claim->reboots >= MAX_REQUESTS)
        return "Slurm did not take up the request to reboot it.";
    if (!claim->reboots && node->repaired_at && now - node->repaired_at < RELAPSE_PERIOD)
        return "It was rebooted less than a day ago, so that is no cure.";
    if (finding_incident(failure))
        return "No node is rebooted in an incident.";
    return fleet->pause ? "No node is rebooted during a pause." : NULL;
}

/* What the kernel and the checks know is gone after the reboot. */
static void store_evidence(struct fleet *fleet, struct node *node, int64_t now)
{
    node->recorded = STANDING_REBOOTING;
    vec_each (finding, &node->findings)
        if (finding_health(finding) != HEALTH_OK)
            fleet_record(fleet,
                         (struct event){now, "evidence", health_name(finding->status), node->name,
                                        finding->check->name},
                         "before the reboot: %s (%s)", finding->summary, finding->detail);
}

struct decision repair_decide(struct fleet *fleet, struct node *node, int64_t now)
{
    const struct slurm_view *slurm = &node->slurm;
    struct finding *failure = node_cause(node);
    if (!failure || !failure->reboot || !failure->confirmed ||
        !policy_counts(fleet, node, failure) || repair_refusal(fleet, node, failure, now))
        return stay(STANDING_FINE, NULL, 0);
    bool too_soon = node->claim->reboots && now - node->repaired_at < 2 * fleet->settings.timeout;
    if (slurm->flags & (SLURM_BUSY | SLURM_HAS_JOBS) || !fleet->warm || too_soon ||
        fleet->rebooting >= fleet->settings.max_repairs)
        return stay(STANDING_REBOOT_WAITS, failure, 0);
    /* It may have become the cause by a new Reason, for which nobody was asked. */
    if (failure->scope == SCOPE_SHARED &&
        opinion_on(fleet, node, failure, now) != STANDING_DRAINING)
        return stay(STANDING_REBOOT_WAITS, failure, 0);
    if (node->recorded != STANDING_REBOOTING)
        store_evidence(fleet, node, now);
    fleet->rebooting++;
    return act(STANDING_REBOOTING, VERB_REBOOT, failure, false);
}
