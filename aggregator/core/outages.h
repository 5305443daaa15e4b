/* A cluster's outages, put together from stretches of downtime that may come in any order. No I/O.
 *
 * Stretches of one node that touch or overlap are one outage, with the cause of the first. An
 * outage goes on through maintenance that follows it; a node that does not come back from
 * maintenance has an outage from then on. */
#pragma once

#include "aggregator/core/downtime.h"
#include "common/by_name.h"

struct cause {
    char *key, *name;
    size_t position; /* in outages.causes */
};

struct outage {
    int64_t began, ended; /* ended is FOREVER while it lasts */
    const struct cause *cause;
    struct outage_words *words; /* only with keep_words */
    enum downtime_kind kind;    /* after outages_join(), a fault or planned */
    bool relapse;               /* it began within a day of the node's return from the last */
};

static inline bool outage_is_within(const struct outage *outage, int64_t since, int64_t until)
{
    return outage->began < until && (outage->ended > since || outage->began >= since);
}

struct outage_words {
    char *by, *evidence;
    struct strings reasons;
};

struct outage_node {
    char *name;
    char *places; /* its switch, or its partitions with commas between; may be NULL */
    VEC(struct outage) outages;
};

/* A time for which there is no data. */
struct gap {
    int64_t began, ended;
    int64_t before; /* the length of all earlier gaps */
};

/* Start it zeroed. */
struct outages {
    bool keep_words;
    VEC(struct outage_node *) nodes;
    VEC(struct cause *) causes;
    VEC(struct gap) gaps;
    struct by_name nodes_by_name, causes_by_key;
};
#define AUTO_OUTAGES CLEANUP(outages_free)
void outages_free(struct outages *outages);

#define RELAPSE_WINDOW DAY

struct outage_node *outages_find(const struct outages *outages, const char *name);
/* Finds or adds. */
struct outage_node *outages_node(struct outages *outages, const char *name);
void outages_add(struct outages *outages, const struct downtime *downtime);
/* In order of time. */
void outages_add_gap(struct outages *outages, int64_t began, int64_t ended);
/* Call once, after the last addition. */
void outages_join(struct outages *outages);
/* The first `present` nodes are those that the cluster has now. Of the others, keeps only those
 * with a fault in the period: each would count as in service for the rest of it. */
void outages_drop_former(struct outages *outages, size_t present, int64_t since, int64_t until);

/* For how long there is data between these two times. */
int64_t outages_covered(const struct outages *outages, int64_t from, int64_t to);
