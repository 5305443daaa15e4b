/* MaxDrained. A drain that is only observed sees the real ones, and they do not see it. */
#include "aggregator/core/policy.h"

size_t budget_for_space(const struct partition *partition)
{
    return partition->budget - partition->budget / 4;
}

static void add(struct budget_use *use, bool for_space)
{
    use->all++;
    use->for_space += for_space;
}

void budget_spend(const struct node *node, struct budget_cost cost)
{
    vec_each (partition, &node->slurm.partitions) {
        add(&(*partition)->with_observed, cost.for_space);
        if (!cost.observed_only)
            add(&(*partition)->drained, cost.for_space);
    }
}

const struct partition *budget_lacking(const struct node *node, struct budget_cost cost)
{
    const struct claim *counted = node->claim && !node->claim->by ? node->claim : NULL;
    vec_each (entry, &node->slurm.partitions) {
        const struct partition *partition = *entry;
        /* The general share of a small partition inside a large one would be too strict. */
        if (entry != node->slurm.partitions.items && !partition->own_budget)
            continue;
        struct budget_use use = cost.observed_only ? partition->with_observed : partition->drained;
        use.all -= counted != NULL;
        use.for_space -= counted && counted->for_space;
        if (use.all >= partition->budget ||
            (cost.for_space && use.for_space >= budget_for_space(partition)))
            return partition;
    }
    return NULL;
}
