#include "aggregator/store/loss.h"

#include <stdlib.h>

#include "aggregator/core/ownership.h"
#include "common/hostlist.h"
#include "common/text.h"

#define SHOWN_FOR DAY

/* With all of StateDir gone, only Slurm shows that there was a journal. A Reason does not tell the
 * policy's drain from a person's hold, so they are not taken back. */
static void tell_of_orphans(const struct loss *loss, const struct fleet *fleet,
                            struct result *notice)
{
    AUTO_STRINGS struct strings orphans = {0};
    vec_each (node, &fleet->nodes)
        if (ownership_is_theirs(*node) && text_after((*node)->slurm.reason ?: "", REASON_PREFIX))
            strings_add(&orphans, (*node)->name);
    AUTO_FREE char *list = hostlist_fold(&orphans);
    if (orphans.count)
        result_set(
            notice, HEALTH_WARN, "the database is new, and does not know shealth's earlier drains",
            "restore %s and restart, or use 'shealth resume --force' on %.100s", loss->path, list);
}

void loss_tell(struct loss *loss, struct fleet *fleet, int64_t now)
{
    struct result notice = {0};
    if (loss->origin == JOURNAL_FOUND || (loss->origin == JOURNAL_NEW && !fleet->table_read_at))
        return;
    if (loss->origin == JOURNAL_NEW)
        tell_of_orphans(loss, fleet, &notice);
    else if (now - loss->found_at < SHOWN_FOR)
        result_set(
            &notice, HEALTH_WARN,
            loss->origin == JOURNAL_RESCUED ? "the database was deleted, and has been written again"
                                            : "the database was deleted, and the history with it",
            "%s; %s", loss->path,
            loss->origin == JOURNAL_RESCUED ? "nothing is lost"
                                            : "shealth still knows its drains, mutes and pauses");
    if (notice.status == HEALTH_OK)
        loss->origin = JOURNAL_FOUND;
    result_set(&notice, HEALTH_OK, "the database is in order", "%s", "");
    fleet_notice(fleet, "database", &notice, now);
}
