/* When a local disk becomes full, tells the aggregator whose files fill it. They are counted in a
 * child, once for each failure and one disk at a time, so no report waits for that. */
#pragma once

#include "agent/uplink.h"

struct full_disks {
    struct uplink *uplink;
    struct child_call *call;
    struct slot *slot; /* for the child alone: a reload moves it */
    char check[CHECK_NAME_SIZE];
};

void full_disks_probed(struct full_disks *disks, struct slot *slot);
void full_disks_close(struct full_disks *disks);
