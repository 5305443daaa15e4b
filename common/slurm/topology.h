/* topology.conf: which nodes hang on which switch. A block of topology/block counts as a switch
 * with no parent. Node names are as written: slurm.conf need not have them. */
#pragma once

#include "common/slurm/conf.h"

enum { TOPOLOGY_MAX_LEVELS = 20 }; /* Slurm takes anything deeper for a loop */

struct topology_switch {
    const char *name;
    const struct kv_line *line;
    struct strings nodes; /* its own, not its children's; a node may be on several switches */
    VEC(const struct topology_switch *) children;
    bool has_parent;
    int level; /* 0 with no children, else one more than its highest child */
};

struct topology {
    char *path;
    bool found;
    struct kv_file file;
    VEC(struct topology_switch) switches; /* in natural order of their names */
};

#define AUTO_TOPOLOGY CLEANUP(topology_free)

/* Reads the file beside slurm.conf, whatever TopologyPlugin says. To have none is no mistake.
 * Fails, and leaves no switches, on what Slurm refuses too: a bad host list, a name used twice, an
 * unknown child, a loop. Call topology_free() either way. */
int topology_read(struct topology *topology, const struct slurm_conf *slurm, struct err *err);
void topology_free(struct topology *topology);

/* Appends the nodes of this switch and of all below it. */
void topology_nodes_under(const struct topology *topology, const struct topology_switch *top,
                          struct strings *nodes);
