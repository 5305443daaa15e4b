/* The fleet as rows of the journal's tables, in both directions. Two columns keep older names:
 * mourned is silence_recorded, and imagined is observed_only. */
#pragma once

#include "aggregator/core/snapshot.h"
#include "aggregator/store/sql.h"

void rows_load(struct sql *sql, struct fleet *fleet);
void rows_save(struct sql *sql, const struct snapshot *snapshot);
