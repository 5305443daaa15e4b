/* The three places that define a topology. Each adds switches, which switches.c then links. */
#pragma once

#include "common/slurm/topology.h"

/* nodes and children are host lists, or NULL. */
int topology_define(struct topology *topology, struct topology_switch definition, const char *nodes,
                    const char *children, struct err *err);

/* wanted is a topology's name, or NULL. */
int topology_from_yaml(struct topology *topology, const char *wanted, struct err *err);
/* Expands feature{NAME}, and moves the nodes whose lines have Topology=. */
int topology_from_nodes(struct topology *topology, const struct slurm_conf *slurm, struct err *err);
