/* What the files beside slurm.conf make every job on a node depend on. A file that cannot be read
 * yields nothing. These calls may block. */
#pragma once

#include "common/slurm/conf.h"

/* job_container/tmpfs, which 25.11 renamed namespace/tmpfs. */
struct job_container {
    char *base_path, *init_script; /* NULL if this node has none */
};

bool job_container_is_on(const struct slurm_conf *conf); /* by slurm.conf alone */
struct job_container job_container_read(const struct slurm_conf *conf,
                                        const struct slurm_node *node);
void job_container_free(struct job_container *container);

/* The SPANK plugins that plugstack.conf and its includes call required, as they are written. */
struct strings plugstack_required(const struct slurm_conf *conf);
