/* Which nodes hang on which switch, from topology.yaml or else topology.conf, and from Topology= in
 * slurm.conf. A block or a ring counts as a switch with no parent. Node names are as written:
 * slurm.conf need not have them. The code is a library of its own, since it needs libyaml. */
#pragma once

#include "common/slurm/conf.h"

enum { TOPOLOGY_MAX_LEVELS = 20 }; /* Slurm takes anything deeper for a loop */

struct topology_switch {
    char *name;
    const char *file; /* where it is defined */
    unsigned line;
    bool in_tree;
    struct strings nodes; /* its own, not its children's; a node may be on several switches */
    struct strings child_names;
    VEC(const struct topology_switch *) children;
    bool has_parent;
    int level; /* 0 with no children, else one more than its highest child */
};

struct topology {
    char *path;
    bool found, is_yaml;
    struct kv_file file;                  /* topology.conf */
    struct strings names;                 /* of all the topologies in topology.yaml */
    char *name;                           /* of this one */
    bool is_flat;                         /* or of another kind that has no switches */
    VEC(struct topology_switch) switches; /* in natural order of their names */
    size_t links;
};

#define AUTO_TOPOLOGY CLEANUP(topology_free)

/* Reads the file beside slurm.conf, whatever TopologyPlugin says. To have none is no mistake. Of
 * several topologies it takes the cluster's default or, if that has no switches, the first that
 * has. Fails, and leaves no switches, on what Slurm refuses too: a bad host list, a name used
 * twice, an unknown child, a loop. Call topology_free() either way. */
int topology_read(struct topology *topology, const struct slurm_conf *slurm, struct err *err);
/* The same for one of topology->names. */
int topology_read_named(struct topology *topology, const struct slurm_conf *slurm, const char *name,
                        struct err *err);
void topology_free(struct topology *topology);

/* Appends the nodes of this switch and of all below it. */
void topology_nodes_under(const struct topology *topology, const struct topology_switch *top,
                          struct strings *nodes);
