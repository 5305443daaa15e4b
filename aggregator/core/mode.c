/* Mode= of the check and of the node's partitions: any that says observe wins, then any that says
 * enforce, and without either the file's own. */
#include "aggregator/core/policy.h"
#include "common/config/check.h"
#include "common/text.h"

static enum mode check_mode(const struct fleet *fleet, const struct finding *finding)
{
    /* An agent of release 1.0.0 cannot read Mode=, and runs its default check in that line's place.
     * The aggregator's own findings follow the line of their type. */
    for (size_t i = 0; finding && !finding->mode && i < fleet->observed_checks.count; i++)
        if (check_name_matches(fleet->observed_checks.items[i], finding->check->name))
            return MODE_OBSERVE;
    return finding ? finding->mode : MODE_UNSET;
}

static const struct partition *partition_in_mode(const struct node *node, enum mode mode)
{
    vec_each (partition, &node->slurm.partitions)
        if ((*partition)->mode == mode)
            return *partition;
    return NULL;
}

bool mode_enforces(const struct fleet *fleet, const struct node *node,
                   const struct finding *finding)
{
    enum mode own = check_mode(fleet, finding);
    if (own == MODE_OBSERVE || partition_in_mode(node, MODE_OBSERVE))
        return false;
    return own == MODE_ENFORCE || fleet->settings.enforce || partition_in_mode(node, MODE_ENFORCE);
}

void mode_name_observer(const struct fleet *fleet, const struct node *node,
                        const struct finding *finding, char *text, size_t size)
{
    const struct partition *partition = partition_in_mode(node, MODE_OBSERVE);
    text_copy(text, size, "Mode=observe");
    if (check_mode(fleet, finding) == MODE_OBSERVE)
        text_append(text, size, " for check %s", finding->check->name);
    else if (partition)
        text_append(text, size, " for partition %s", partition->name);
}
