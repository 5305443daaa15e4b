/* What this node's line in slurm.conf promises to jobs. Each is 0 where it promises nothing. */
#pragma once

#include "common/setup.h"

int64_t promised_cpus(const struct setup *setup);
int64_t promised_megabytes(const struct setup *setup);
int64_t promised_gpus(const struct setup *setup);
/* The part of RealMemory that Slurm lets the node register with. */
double promised_memory_share(const struct setup *setup);
