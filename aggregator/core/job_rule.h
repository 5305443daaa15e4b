/* Which nodes fail jobs that succeed elsewhere. No I/O, and no fleet: `shealth jobs --sacct` and
 * the aggregator both feed it jobs, roughly in the order in which they ended.
 *
 * A job that fails within a minute, alone on a node, counts against that node if its user's latest
 * jobs on other nodes mostly completed. Three such failures in a row, of which two count, make the
 * node a suspect; a drain needs three that count. Where jobs often fail by chance, both need more,
 * and a drain needs more users or their siblings.
 * A job that completes on the node clears it. docs/jobs.md has the reasons. */
#pragma once

#include "common/by_name.h"
#include "common/clock.h"
#include "common/slurm/job.h"

#define QUICK_FAILURE MINUTE
#define JOB_EVIDENCE_LIFE DAY

enum { DEFAULT_MIN_USERS = 2, MIN_JOB_FAILURES = 3 };

struct job_failure {
    char id[JOB_ID_SIZE];
    const struct job_user *user;
    int64_t start, end;
    bool counts, node_fail;
    bool has_sibling; /* a job that its user started just then has completed elsewhere */
};

struct job_node {
    char *name;
    VEC(struct job_failure) failures; /* since cleared_at, oldest first */
    size_t unlisted;                  /* more that counted, for which there is no room */
    int64_t cleared_at;
    bool drained; /* set by the owner: a job that began earlier and completes now clears nothing */
};

struct job_verdict {
    bool suspect;
    bool too_many_for_chance; /* its users */
    size_t proven_users;      /* those with a failure that counts and has a sibling */
    size_t failed, users;     /* of the failures that count */
    int64_t since, last;
};

/* Start it zeroed. */
struct job_rule {
    /* Optional. Called when a job has completed on the node, or the evidence has changed. */
    void (*on_change)(struct job_node *node, void *owner);
    void *owner;

    struct by_name nodes, users;
    /* In about the last day: jobs, runs of failures that a completed job ended, and their users. */
    double completed, failed_by_chance, users_by_chance;
    int64_t halved_at;
};

/* Both find or add. The result lasts as long as the rule. */
struct job_node *job_rule_node(struct job_rule *rule, const char *name);
struct job_user *job_rule_user(struct job_rule *rule, const char *name);
/* NULL if it was never added. */
struct job_node *job_rule_find(const struct job_rule *rule, const char *name);
const char *job_user_name(const struct job_user *user);

/* One job's end on one of its nodes. */
struct job_end {
    const char *id;
    struct job_user *user;
    struct job_node *node;
    int64_t start, end;
    enum job_outcome outcome;
    bool alone; /* it had no other node */
};
bool job_failed_quickly(enum job_outcome outcome, int64_t start, int64_t end);
void job_rule_take(struct job_rule *rule, const struct job_end *job);
struct job_verdict job_rule_verdict(const struct job_rule *rule, const struct job_node *node);
bool job_verdict_may_drain(const struct job_verdict *verdict, size_t min_users);
/* Forgets the failures that ended until then, and ignores earlier ones that are reported late. */
void job_node_clear(struct job_node *node, int64_t until);
void job_rule_free(struct job_rule *rule);
