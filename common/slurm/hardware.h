/* Which nodes slurm.conf describes alike. */
#pragma once

#include "common/slurm/conf.h"

/* The line's processors, memory, Gres and Features, spelled one way: equal for lines that describe
 * the same kind of node, whatever their names, addresses and weights. The caller frees it. */
char *slurm_record_hardware(const struct slurm_conf *conf, const struct slurm_record *record);
