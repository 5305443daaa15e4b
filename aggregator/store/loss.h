/* What status and the log say when the database was deleted. */
#pragma once

#include "aggregator/store/journal.h"

struct loss {
    const char *path;
    enum journal_origin origin; /* JOURNAL_FOUND once there is no more to say */
    int64_t found_at;
};

void loss_tell(struct loss *loss, struct fleet *fleet, int64_t now);
