/* What nodes are made of and run, and where that differs among peers: the nodes that slurm.conf
 * describes alike. A fact decides nothing, and is not journalled: agents send theirs again. */
#pragma once

#include "aggregator/core/fleet.h"

/* text has a line "NAME=VALUE" for each fact. */
void facts_take(struct node *node, const char *text);

/* The peers that have one value of a fact, which is not the usual one. */
struct difference {
    char *name, *value;
    char *usual; /* NULL if no value is the most common */
    size_t usual_count, peers;
    const char *group;
    struct nodes nodes;
};

struct differences {
    VEC(struct difference) list;
    struct nodes alone; /* those with facts, but no peer that has any */
};

/* In one group, or with NULL, in all. */
struct differences facts_compare(const struct fleet *fleet, const char *group);
void differences_free(struct differences *differences);
