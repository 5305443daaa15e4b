/* What this node's line in slurm.conf says that it has. Each is 0 where it says nothing. */
#pragma once

#include "common/config/setup.h"

int64_t node_spec_cpus(const struct setup *setup);
int64_t node_spec_megabytes(const struct setup *setup);
int64_t node_spec_gpus(const struct setup *setup);
/* The part of RealMemory that Slurm lets the node register with. */
double node_spec_memory_share(const struct setup *setup);
/* TmpFS and SlurmdSpoolDir. The caller frees them. */
char *node_spec_tmpfs(const struct setup *setup);
char *node_spec_spool(const struct setup *setup);
