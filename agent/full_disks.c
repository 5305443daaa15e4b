#include "agent/full_disks.h"

#include <string.h>

#include "agent/child_call.h"
#include "agent/sys/file_owners.h"
#include "common/config/types.h"
#include "common/text.h"

#define COUNT_LIMIT (3 * SECOND)
#define CHILD_LIMIT (10 * SECOND) /* the owners' names may come from a slow directory server */

static void count_in_child(void *owner, struct child_answer *answer)
{
    const struct slot *slot = ((struct full_disks *)owner)->slot;
    file_owners_describe(check_text(slot->check, "Path"),
                         strstr(slot->result.summary, "out of inodes"),
                         clock_steady() + COUNT_LIMIT, answer->facts);
}

static void on_counted(void *owner, struct child_answer *answer)
{
    struct full_disks *disks = owner;
    disks->call = NULL;
    if (answer->status < 0 || !*answer->facts)
        return;
    Shealth__Files files = SHEALTH__FILES__INIT;
    files.check = disks->check;
    files.text = text_clean(answer->facts);
    uplink_send_after_report(disks->uplink, ENVELOPE(FILES, files, &files));
}

/* A shared filesystem is left alone: all nodes would walk it at once. */
void full_disks_probed(struct full_disks *disks, struct slot *slot)
{
    bool full = slot->check->type == &check_disk && slot->result.consumable &&
                slot->result.scope != SCOPE_SHARED &&
                (slot->result.status == HEALTH_FAIL || slot->softened);
    slot->files_counted &= full;
    if (!full || slot->files_counted || disks->call || !disks->uplink->connection)
        return;
    slot->files_counted = true;
    disks->slot = slot;
    text_copy(disks->check, sizeof disks->check, slot->check->name);
    disks->call = child_call_start(disks->uplink->redial.loop, count_in_child, on_counted, disks,
                                   CHILD_LIMIT);
}

void full_disks_close(struct full_disks *disks)
{
    child_call_cancel(disks->call);
}
