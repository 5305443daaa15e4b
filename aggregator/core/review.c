/* One pass over all nodes that need a decision. */
#include <sys/param.h>

#include "aggregator/core/evidence.h"
#include "aggregator/core/measurements.h"
#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"

#define MAX_WARM_UP (10 * SECOND) /* longer than an agent waits between calls */

bool policy_counts(const struct fleet *fleet, const struct node *node,
                   const struct finding *finding)
{
    return finding_health(finding) == HEALTH_FAIL && !finding->consequence &&
           !mutes_find(fleet, node, finding->check->name);
}

bool policy_tells_more(const struct finding *failure, const struct finding *best)
{
    return !best || (!failure->consequence &&
                     (best->consequence || (!best->confirmed && failure->confirmed)));
}

const struct finding *policy_failure(const struct node *node)
{
    const struct finding *best = NULL;
    vec_each (finding, &node->findings)
        if (finding_health(finding) == HEALTH_FAIL && policy_tells_more(finding, best))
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

/* The agent repeats its own failing checks, but cannot know what we make of its reports. */
static void ask_what_only_we_doubt(struct fleet *fleet, struct node *node, int64_t now)
{
    vec_each (finding, &node->findings) {
        if (finding->check->origin == ORIGIN_PROOF && finding->status != HEALTH_OK)
            policy_ask(fleet, node, finding, now - fleet->settings.interval, now);
        if (finding->unproven && !node->claim)
            policy_ask(fleet, node, NULL, now - fleet->settings.interval, now);
        if (finding->unproven && finding->put_off && !(node->slurm.flags & SLURM_HAS_JOBS))
            policy_ask(fleet, node, finding, now - fleet->settings.interval, now);
    }
}

static struct decision decide(struct fleet *fleet, struct node *node, int64_t now)
{
    const struct claim *claim = node->claim;
    if (node->contact.rival)
        return stay(STANDING_CONFLICT, NULL, 0);
    if (node->contact.live)
        ask_what_only_we_doubt(fleet, node, now);
    return_test_stop_stray(fleet, node);
    bool ours = claim && (claim->owned || claim->observed_only || claim->lost);
    return ours ? lift_rules_decide(fleet, node, now) : drain_rules_decide(fleet, node, now);
}

static void record_standing(struct fleet *fleet, struct node *node, int64_t now)
{
    static const enum standing noteworthy[] = {
        STANDING_PAUSED, STANDING_SPARED,      STANDING_CLOUD,        STANDING_BUDGET,
        STANDING_SHARED, STANDING_FLAPPING,    STANDING_NEEDS_RESUME, STANDING_OBSERVING,
        STANDING_ASLEEP, STANDING_CANNOT_TEST,
    };
    const struct decision *decision = &node->decision;
    for (size_t i = 0; i < LENGTH(noteworthy); i++) {
        if (decision->standing != noteworthy[i] || node->recorded == noteworthy[i])
            continue;
        const struct incident *incident = finding_incident(node_finding(node, decision->cause));
        struct explanation explanation;
        explain(fleet, node, now, &explanation);
        node->recorded = decision->standing;
        fleet_record(fleet,
                     (struct event){now, "hold", NULL, node->name,
                                    decision->cause ? decision->cause->name : NULL, .by = "shealth",
                                    .incident = incident ? incident->id : 0},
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

/* What was only observed gives way to anything real. */
static bool is_overtaken(const struct fleet *fleet, const struct node *node)
{
    const struct finding *cause = node_cause(node);
    if (!is_in_table(node) || !node->contact.live) /* after a start, its modes are not yet known */
        return ownership_is_theirs(node);
    return ownership_is_theirs(node) || (cause && mode_enforces(fleet, node, cause)) ||
           drain_rules_has_real_cause(fleet, node);
}

static void list_troubled(struct fleet *fleet, int64_t now)
{
    fleet->troubled.count = fleet->silent.count = fleet->rebooting = 0;
    vec_each (partition, &fleet->partitions)
        (*partition)->drained = (*partition)->with_observed = (struct budget_use){0};
    vec_each (entry, &fleet->nodes) {
        struct node *node = *entry;
        if (node->contact.silence_recorded)
            vec_push(&fleet->silent, node);
        if (!node->troubled)
            continue;
        if (node->claim && node->claim->observed_only && is_overtaken(fleet, node))
            ownership_drop(node);
        const struct claim *claim = node->claim;
        if (claim && !claim->by && node->slurm.listed)
            budget_spend(node, (struct budget_cost){claim->observed_only, claim->for_space});
        fleet->rebooting += repair_is_under_way(node, now);
        vec_push(&fleet->troubled, node);
    }
}

void policy_review(struct fleet *fleet, int64_t now)
{
    fleet->questions.count = 0;
    fleet->warm = fleet->warm || is_warm(fleet, now);
    mutes_expire(fleet, now);
    measurements_review(fleet, now);
    list_troubled(fleet, now);
    blame_review(fleet, now);
    faults_review(fleet);
    incidents_review(fleet, now);
    vec_each (node, &fleet->troubled) {
        if (!(*node)->troubled) /* this review has cleared it, and no later one would look */
            continue;
        (*node)->decision = decide(fleet, *node, now);
        record_standing(fleet, *node, now);
    }
    fleet_drop_unused_checks(fleet);
}
