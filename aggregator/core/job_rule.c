#include "aggregator/core/job_rule.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/text.h"

#define LOOK_BACK HOUR
#define LOOK_AHEAD MINUTE /* a black hole fails jobs before their siblings have had time to end */
#define SIBLING_DELAY (10 * SECOND)
#define CHANCE 0.01 /* of a false suspect on any one day */

enum {
    /* Of the user's latest jobs elsewhere, four fifths must have completed, and at least three
     * unless one is a sibling. */
    WITNESSES = 10,
    MIN_COMPLETED = 3,
    MIN_RUNS = 3, /* of failures by chance; fewer give no rate */
    /* Bounds on what is remembered. One node must not crowd the others out of a user's record, nor
     * one user the others out of a node's. */
    USER_JOBS = 32,
    USER_FAILURES_ON_A_NODE = WITNESSES / 5 + 1,
    NODE_FAILURES = 32,
    NODE_FAILURES_OF_A_USER = 8,
};

struct user_job {
    struct job_node *node;
    int64_t start, end;
    bool completed;
};

struct job_user {
    char *name;
    VEC(struct user_job) jobs; /* oldest first */
};

static void *add(struct by_name *index, const char *name, size_t size)
{
    char **entry = xcalloc(1, size);
    *entry = xstrdup(name);
    return by_name_add(index, entry);
}

struct job_node *job_rule_find(const struct job_rule *rule, const char *name)
{
    return by_name_find(&rule->nodes, name);
}

struct job_node *job_rule_node(struct job_rule *rule, const char *name)
{
    return by_name_find(&rule->nodes, name) ?: add(&rule->nodes, name, sizeof(struct job_node));
}

struct job_user *job_rule_user(struct job_rule *rule, const char *name)
{
    return by_name_find(&rule->users, name) ?: add(&rule->users, name, sizeof(struct job_user));
}

const char *job_user_name(const struct job_user *user)
{
    return user->name;
}

static void free_node(void *entry)
{
    struct job_node *node = entry;
    free(node->failures.items);
    free(node->name);
    free(node);
}

static void free_user(void *entry)
{
    struct job_user *user = entry;
    free(user->jobs.items);
    free(user->name);
    free(user);
}

void job_rule_free(struct job_rule *rule)
{
    by_name_free(&rule->nodes, free_node);
    by_name_free(&rule->users, free_user);
    *rule = (struct job_rule){0};
}

#define remove_in_order(vec, item) \
    memmove(item, (item) + 1, (size_t)((vec)->items + --(vec)->count - (item)) * sizeof *(item))
/* Moves the last item back to its place. */
#define keep_in_order(vec, is_later)                        \
    for (__auto_type at = (vec)->items + (vec)->count - 1;  \
         at > (vec)->items && is_later(at - 1, at); at--) { \
        __auto_type later = at[-1];                         \
        at[-1] = *at;                                       \
        *at = later;                                        \
    }

static bool is_later_job(const struct user_job *a, const struct user_job *b)
{
    return a->end > b->end;
}

/* Records of one second arrive in any order, and the Reason lists them. */
static bool is_later_failure(const struct job_failure *a, const struct job_failure *b)
{
    return a->end == b->end ? strverscmp(a->id, b->id) > 0 : a->end > b->end;
}

static void remember(struct job_user *user, struct user_job job)
{
    struct user_job *oldest_alike = NULL;
    size_t alike = 0;
    vec_each (old, &user->jobs)
        if (old->node == job.node && old->completed == job.completed && !alike++)
            oldest_alike = old;
    if (alike == (job.completed ? WITNESSES : USER_FAILURES_ON_A_NODE))
        remove_in_order(&user->jobs, oldest_alike);
    else if (user->jobs.count == USER_JOBS)
        remove_in_order(&user->jobs, user->jobs.items);
    vec_push(&user->jobs, job);
    keep_in_order(&user->jobs, is_later_job);
}

static bool fails_several_users(const struct job_node *node)
{
    vec_each (failure, &node->failures)
        if (failure->user != node->failures.items[0].user)
            return node->failures.count >= MIN_JOB_FAILURES;
    return false;
}

/* Earlier successes cannot tell a bad node from a script that has just been broken. This can. */
static bool has_sibling(const struct job_failure *failure, const struct job_node *node,
                        int64_t slack)
{
    vec_each (job, &failure->user->jobs)
        if (job->completed && job->node != node && job->start >= failure->start - slack &&
            job->end >= failure->start && job->start <= failure->end + SIBLING_DELAY)
            return true;
    return false;
}

/* Two black holes would excuse each other. So a failure on a node that fails everybody is not held
 * against a user whose jobs have gone on completing since. */
static bool succeeds_elsewhere(const struct job_failure *failure, const struct job_node *node)
{
    const struct job_user *user = failure->user;
    int64_t at = failure->end;
    size_t completed = 0, failed = 0;
    for (size_t i = user->jobs.count; i-- > 0 && completed + failed < WITNESSES;) {
        const struct user_job *job = &user->jobs.items[i];
        if (job->node == node || job->end < at - LOOK_BACK || job->end > at + LOOK_AHEAD)
            continue;
        if (job->completed)
            completed++;
        else if (!completed || !fails_several_users(job->node))
            failed++;
    }
    if (!completed || completed < 4 * failed)
        return false;
    /* Slurm's times are whole seconds, so jobs that began together may seem one apart. Such a job
     * makes the failure count. As proof against chance, it would drain more good nodes. */
    return completed >= MIN_COMPLETED || failure->has_sibling || has_sibling(failure, node, SECOND);
}

static void announce(const struct job_rule *rule, struct job_node *node)
{
    if (rule->on_change)
        rule->on_change(node, rule->owner);
}

/* Returns whether anything changed. */
static bool judge(struct job_node *node, const struct job_user *user, int64_t since)
{
    bool changed = false;
    vec_each (failure, &node->failures) {
        if (failure->user != user)
            continue;
        const struct job_failure before = *failure;
        failure->has_sibling = before.has_sibling || has_sibling(failure, node, 0);
        if (failure->end >= since)
            failure->counts = succeeds_elsewhere(failure, node);
        changed |= failure->counts != before.counts || failure->has_sibling != before.has_sibling;
    }
    return changed;
}

/* A node that crashes takes all its jobs along, and that is one failure. */
static bool is_same_crash(const struct job_node *node, const struct job_end *job)
{
    vec_each (old, &node->failures)
        if (job->outcome == JOB_NODE_FAIL && old->node_fail && llabs(old->end - job->end) <= SECOND)
            return true;
    return false;
}

static void add_failure(struct job_node *node, const struct job_end *job)
{
    struct job_failure *second_alike = NULL; /* the first says since when */
    size_t alike = 0;
    vec_each (old, &node->failures)
        if (old->user == job->user && ++alike == 2)
            second_alike = old;
    struct job_failure *spare = alike == NODE_FAILURES_OF_A_USER        ? second_alike
                                : node->failures.count == NODE_FAILURES ? node->failures.items + 1
                                                                        : NULL;
    if (spare) {
        node->unlisted += spare->counts;
        remove_in_order(&node->failures, spare);
    }
    struct job_failure failure = {.user = job->user,
                                  .start = job->start,
                                  .end = job->end,
                                  .node_fail = job->outcome == JOB_NODE_FAIL};
    text_copy(failure.id, sizeof failure.id, job->id);
    vec_push(&node->failures, failure);
    keep_in_order(&node->failures, is_later_failure);
}

void job_node_clear(struct job_node *node, int64_t until)
{
    node->cleared_at = MAX(node->cleared_at, until);
    while (node->failures.count && node->failures.items[0].end <= until) {
        remove_in_order(&node->failures, node->failures.items);
        node->unlisted = 0;
    }
    if (node->failures.count)
        return;
    free(node->failures.items);
    memset(&node->failures, 0, sizeof node->failures);
}

/* A failure that counted, after which the node ran a job well, shows how often that happens to a
 * good node. A run of them is taken as one, since it may have been a real fault that has passed. */
static void take_completion(struct job_rule *rule, const struct job_end *job)
{
    if (job->end - rule->halved_at >= DAY) {
        rule->completed /= 2;
        rule->failed_by_chance /= 2;
        rule->users_by_chance /= 2;
        rule->halved_at = job->end;
    }
    rule->completed += job->alone;
    if (job->node->drained)
        return;
    struct job_verdict verdict = job_rule_verdict(rule, job->node);
    rule->failed_by_chance += verdict.failed > 0;
    rule->users_by_chance += (double)verdict.users;
    job_node_clear(job->node, job->end);
    announce(rule, job->node);
}

bool job_failed_quickly(enum job_outcome outcome, int64_t start, int64_t end)
{
    return job_failed(outcome) && start && end - start <= QUICK_FAILURE;
}

void job_rule_take(struct job_rule *rule, const struct job_end *job)
{
    struct job_node *node = job->node;
    if (job->outcome == JOB_COMPLETED)
        take_completion(rule, job);
    if (job->outcome == JOB_OTHER || !job->alone)
        return;
    if (job_failed_quickly(job->outcome, job->start, job->end) && job->end >= node->cleared_at &&
        !is_same_crash(node, job)) {
        job_node_clear(node, job->end - JOB_EVIDENCE_LIFE);
        add_failure(node, job);
        judge(node, job->user, job->end);
        announce(rule, node);
    }
    if (job->outcome == JOB_NODE_FAIL) /* no script is to blame for that */
        return;
    remember(job->user,
             (struct user_job){node, job->start, job->end, job->outcome == JOB_COMPLETED});
    int64_t since = job->end - LOOK_AHEAD;
    vec_each (recent, &job->user->jobs)
        if (!recent->completed && recent->end >= MIN(since, job->start - SIBLING_DELAY) &&
            recent->node != node && judge(recent->node, job->user, since))
            announce(rule, recent->node);
}

static bool is_beyond_chance(const struct job_rule *rule, size_t failures)
{
    double expected = rule->completed;
    for (size_t i = 0; i < failures && expected >= CHANCE; i++)
        expected *= rule->failed_by_chance / rule->completed;
    return expected < CHANCE;
}

/* A broken script fails many jobs in a row, so for a drain it is the users that are counted. */
static bool are_too_many_for_chance(const struct job_rule *rule, size_t users)
{
    double expected = rule->failed_by_chance < MIN_RUNS ? 0 : rule->failed_by_chance;
    for (size_t i = 1; i < users && expected >= CHANCE; i++)
        expected *= MAX(rule->failed_by_chance / rule->completed,
                        1 - rule->failed_by_chance / rule->users_by_chance);
    return expected < CHANCE;
}

static bool is_proven(const struct job_node *node, const struct job_user *user)
{
    vec_each (failure, &node->failures)
        if (failure->user == user && failure->counts && failure->has_sibling)
            return true;
    return false;
}

struct job_verdict job_rule_verdict(const struct job_rule *rule, const struct job_node *node)
{
    struct job_verdict verdict = {.failed = node->unlisted};
    vec_each (failure, &node->failures) {
        if (!failure->counts)
            continue;
        const struct job_failure *first = node->failures.items;
        while (!first->counts || first->user != failure->user)
            first++;
        verdict.users += first == failure;
        verdict.proven_users += first == failure && is_proven(node, failure->user);
        verdict.failed++;
        verdict.since = verdict.since ?: failure->end;
        verdict.last = failure->end;
    }
    /* Of three in a row, one may lack witnesses. */
    verdict.suspect = verdict.users && node->failures.count >= MIN_JOB_FAILURES &&
                      verdict.failed >= MIN_JOB_FAILURES - 1 &&
                      is_beyond_chance(rule, verdict.failed);
    verdict.too_many_for_chance = are_too_many_for_chance(rule, verdict.users);
    return verdict;
}

bool job_verdict_may_drain(const struct job_verdict *verdict, size_t min_users)
{
    return verdict->suspect && verdict->failed >= MIN_JOB_FAILURES && verdict->users >= min_users &&
           (verdict->too_many_for_chance || verdict->proven_users >= min_users);
}
