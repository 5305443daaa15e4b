/* The aggregators' records, as small files of JSON, and Slurm's heartbeat file. These calls block.
 *
 * A record is kept in StateSaveLocation/shealth/HOST, which Slurm's own election needs to be
 * shared, and in StateDir/aggregators/HOST, which shows whether StateDir is. */
#pragma once

#include "aggregator/standby/succession.h"

/* Writes own, and then reads the others' records. Of the succession it uses only what never
 * changes. A standby first raises its numbers to those of its earlier run. The caller
 * frees survey->members. */
void records_exchange(const struct succession *succession, struct record *own,
                      struct survey *survey);
