/* The numbers that nodes' checks print, each beside its peers'. A node that is the odd one out gets
 * a finding of its own, such as outlier:gemm, which the policy treats like any other.
 * Measurements are not journalled: agents send theirs again. */
#pragma once

#include "aggregator/core/fleet.h"
#include "aggregator/core/outlier.h"
#include "common/config/check.h"
#include "proto/shealth.pb-c.h"

/* One measurement, across one group of peers. */
struct series {
    const char *group, *check, *name, *unit; /* phrases; a node with no group has no peers */
    enum better better;
    struct norm norm;
    size_t users;
    int64_t usual_at; /* when a peer last measured a value that is not odd */
    int64_t asked_at; /* when peers were last asked to measure */
    size_t next_witness;
    VEC(double) values; /* only while the norm is made */
};

/* Of a measurement that is compared, only the worst device's. */
struct reading {
    struct series *series;
    double value;
    int device;
};

/* The last run of one check on one node. */
struct measured {
    const char *check; /* a phrase */
    uint64_t run;
    struct reading *readings;
    size_t count;
    double tolerance;
    enum on_outlier on_outlier;
    int64_t at;        /* when it arrived; 0 for the first that we see, which may be old */
    int64_t odd_since; /* every run since then was odd */
};

/* Call after the report's results have become findings. */
void measurements_take(struct fleet *fleet, struct node *node, const Shealth__Report *report,
                       int64_t now);
/* Takes in what has changed among the peers; in a large cluster, only every few seconds. Asks for
 * the measurements that a drain waits for. */
void measurements_review(struct fleet *fleet, int64_t now);
/* Takes it in at once. */
void measurements_compare(struct fleet *fleet, int64_t now);
void measurements_free(struct fleet *fleet);

bool reading_is_odd(const struct measured *measured, const struct reading *reading);
