/* Reads nodes from slurmctld and enters them into the fleet: all of them now and then, and some
 * whenever the actuator asks. */
#pragma once

#include "aggregator/control/context.h"

enum { SPARE_FILES = 1024 }; /* beside one for each node: guests, port probes, children */

void node_reads_start(struct context *shared);
void node_reads_tick(int64_t now);
/* Has all nodes read within this time. */
void node_reads_soon(int64_t within);

/* Afterwards, a node whose slurm.read_at is earlier than read_at was not in the answer. */
typedef void node_reads_done(int64_t read_at, const char *error);
/* With NULL, all nodes. done is called once, and never from within this call. */
void node_reads_begin(const struct nodes *nodes, node_reads_done *done);
