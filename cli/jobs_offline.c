/* shealth jobs --sacct: a site's own records, judged by the aggregator's rule with no daemon. */
#include <stdlib.h>
#include <string.h>

#include "aggregator/core/job_rule.h"
#include "cli/jobs.h"
#include "common/hostlist.h"
#include "common/log.h"
#include "common/text.h"

enum { MAX_JOBS = 20 * 1000 * 1000 }; /* they must be sorted, and take 2 GiB */

struct record {
    char id[JOB_ID_SIZE];
    struct job_user *user;
    struct job_node *node; /* if it had just one */
    char *nodes;           /* if it completed on several */
    int64_t start, end;
    enum job_outcome outcome;
};

struct suspect {
    const struct job_node *node;
    struct job_verdict worst;
    json_t *jobs;
    int64_t cleared_at; /* 0 while the worst still stands */
    bool would_drain;
};

struct study {
    struct period period;
    struct job_rule rule;
    VEC(struct record) records;
    VEC(struct suspect) suspects;
    json_t *positions; /* in suspects, by node */
    size_t jobs;
    int64_t from, now;
};

static void study_free(struct study *study)
{
    vec_each (record, &study->records)
        free(record->nodes);
    vec_each (suspect, &study->suspects)
        json_decref(suspect->jobs);
    free(study->records.items);
    free(study->suspects.items);
    json_decref(study->positions);
    job_rule_free(&study->rule);
}

static int add_record(struct study *study, const struct job *job, struct err *err)
{
    const struct period *period = &study->period;
    if (job->end < period->since || (period->until && (!job->end || job->end > period->until)))
        return 0;
    struct record record = {.start = job->start, .end = job->end};
    text_copy(record.id, sizeof record.id, job->id);
    ssize_t count = hostlist_count(job->nodes, err);
    if (count < 0)
        return -1;
    if (count && job->end) {
        char name[HOST_NAME_SIZE];
        record.outcome = job_outcome(job->state);
        record.user = job_rule_user(&study->rule, job->user);
        if (count == 1 && hostlist_at(job->nodes, 0, name))
            record.node = job_rule_node(&study->rule, text_clean(name));
        else if (record.outcome == JOB_COMPLETED)
            record.nodes = xstrdup(job->nodes);
    }
    if (study->records.count == MAX_JOBS)
        return err_set(err, "more than the limit of %d jobs; take a shorter period", MAX_JOBS);
    vec_push(&study->records, record);
    return 0;
}

static int read_records(struct study *study, const char *path, struct err *err)
{
    struct sacct sacct;
    sacct_init(&sacct);
    struct slurm_table *table = &sacct.table;
    int got = slurm_table_open(table, path, err);
    while (got >= 0 && (got = slurm_table_next(table, err)) > 0) {
        struct job job;
        if ((got = sacct_job(&sacct, &job, err)) > 0 && add_record(study, &job, err) < 0)
            got = slurm_table_error(table, err, "%s", err->text);
    }
    if (got == 0 && table->skipped)
        log_warning("%s:%zu: skipped %zu line%s with too few or too many fields; "
                    "a job's name may hold a line break",
                    table->name, table->first_skipped, table->skipped, text_plural(table->skipped));
    slurm_table_free(table);
    return got;
}

static int by_end(const void *left, const void *right)
{
    const struct record *a = left, *b = right;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return a->start != b->start ? (a->start < b->start ? -1 : 1) : strverscmp(a->id, b->id);
}

static bool is_worse(struct job_verdict a, struct job_verdict b)
{
    return a.users != b.users ? a.users > b.users : a.failed > b.failed;
}

static json_t *counted_jobs(const struct job_node *node)
{
    json_t *ids = json_array();
    vec_each (failure, &node->failures)
        if (failure->counts)
            json_array_append_new(ids, json_string(text_clean(failure->id)));
    return ids;
}

static void note_suspect(struct job_node *node, void *owner)
{
    struct study *study = owner;
    struct job_verdict verdict = job_rule_verdict(&study->rule, node);
    const json_t *position = json_object_get(study->positions, node->name);
    if (!position && !verdict.suspect)
        return;
    size_t at = position ? (size_t)json_integer_value(position) : study->suspects.count;
    if (!position) {
        json_object_set_new(study->positions, node->name, json_integer((json_int_t)at));
        vec_push(&study->suspects, (struct suspect){node});
    }
    struct suspect *suspect = &study->suspects.items[at];
    suspect->cleared_at = verdict.suspect ? 0 : suspect->cleared_at ?: study->now;
    suspect->would_drain |= job_verdict_may_drain(&verdict, DEFAULT_MIN_USERS);
    if (!verdict.suspect || !is_worse(verdict, suspect->worst))
        return;
    suspect->worst = verdict;
    json_decref(suspect->jobs);
    suspect->jobs = counted_jobs(node);
}

static void take(struct study *study, const struct record *record)
{
    struct job_end job = {record->id,  record->user,    record->node,         record->start,
                          record->end, record->outcome, .alone = record->node};
    study->now = record->end;
    if (record->node)
        job_rule_take(&study->rule, &job);
    AUTO_STRINGS struct strings names = {0};
    struct err checked_before;
    if (record->nodes)
        hostlist_expand(record->nodes, &names, &checked_before);
    vec_each (name, &names)
        if ((job.node = job_rule_find(&study->rule, *name)))
            job_rule_take(&study->rule, &job);
}

static int worst_first(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    int order = is_worse(b->worst, a->worst) - is_worse(a->worst, b->worst);
    return order ?: strverscmp(a->node->name, b->node->name);
}

static void judge(struct study *study)
{
    if (study->records.count)
        qsort(study->records.items, study->records.count, sizeof(struct record), by_end);
    vec_each (record, &study->records) {
        /* Files for adjoining periods both hold the jobs that span them. */
        if (record > study->records.items && by_end(record - 1, record) == 0)
            continue;
        study->jobs++;
        study->from = study->from ?: record->end;
        take(study, record);
    }
    if (study->suspects.count)
        qsort(study->suspects.items, study->suspects.count, sizeof(struct suspect), worst_first);
}

static json_t *seconds_or_none(int64_t ms)
{
    return ms ? json_integer(ms / SECOND) : NULL;
}

static json_t *describe(const struct study *study)
{
    json_t *suspects = json_array();
    vec_each (suspect, &study->suspects) {
        const struct job_verdict *worst = &suspect->worst;
        json_array_append_new(
            suspects, json_pack("{ss ss sI sI so so* sO}", "node", suspect->node->name, "status",
                                suspect->would_drain ? "fail" : "warn", "failed",
                                (json_int_t)worst->failed, "users", (json_int_t)worst->users,
                                "since", seconds_or_none(worst->since), "cleared_at",
                                seconds_or_none(suspect->cleared_at), "job_ids", suspect->jobs));
    }
    return json_pack("{sI so so* so*}", "jobs", (json_int_t)study->jobs, "suspects", suspects,
                     "since", seconds_or_none(study->from), "until", seconds_or_none(study->now));
}

json_t *jobs_judge_file(const char *path, const struct period *period, struct err *err)
{
    CLEANUP(study_free) struct study study = {.period = *period, .positions = json_object()};
    study.rule = (struct job_rule){note_suspect, &study};
    if (read_records(&study, path, err) < 0)
        return NULL;
    judge(&study);
    return must(describe(&study));
}
