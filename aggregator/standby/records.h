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

/* A lone aggregator keeps only StateDir/aggregators/HOST.lone. */
int records_write_lone(const char *state_dir, int64_t round, struct err *err);
void records_remove_lone(const char *state_dir);
/* Names the other hosts whose records say that they hold or claim the journal. Returns a number
 * that changes when one of them writes, or 0 if there are none. */
int64_t records_of_actors(const char *state_dir, const char *own_host, struct err *hosts);
