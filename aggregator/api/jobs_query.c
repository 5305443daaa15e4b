/* `shealth jobs`: a thread counts the journal's jobs, and the loop then sets each node beside the
 * other nodes of its partition. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/api/job_queries.h"
#include "aggregator/server/admission.h"
#include "aggregator/store/job_rows.h"
#include "common/text.h"

enum { DEFAULT_JOBS = 200000, RECENT_JOBS = 20 }; /* the newest, where no period is given */

struct tally {
    json_int_t jobs, completed, failed, failed_quickly;
};

struct row {
    char *name;
    struct tally tally;
    bool named; /* in the request */
    const struct node *node;
    enum health status;
};

struct query {
    struct caller caller;
    const struct fleet *fleet;
    struct job_filter filter;
    bool selected, rationed;
    void *rows_by_name;
    VEC(struct row *) rows;
    struct tally one; /* the job that is being counted */
    bool on_named_node;
    json_int_t jobs;
    int64_t first_end, last_end, began_at, ended_at;
    json_t *recent;
};

json_t *describe_job(const struct job *job)
{
    return json_pack("{ss ss ss ss ss ss sI sI}", "id", job->id, "user", job->user, "name",
                     job->name, "nodes", job->nodes, "state", job->state, "exit_code",
                     job->exit_code, "start", (json_int_t)(job->start / SECOND), "end",
                     (json_int_t)(job->end / SECOND));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct row *row_named(struct query *query, const char *name)
{
    struct row **known = tfind(&name, &query->rows_by_name, by_name);
    if (known)
        return *known;
    struct row *row = xcalloc(1, sizeof *row);
    row->name = xstrdup(name);
    must(tsearch(row, &query->rows_by_name, by_name));
    return vec_push(&query->rows, row);
}

static void row_free(void *row)
{
    free(((struct row *)row)->name);
    free(row);
}

static void add(struct tally *to, const struct tally *more, int times)
{
    to->jobs += times * more->jobs;
    to->completed += times * more->completed;
    to->failed += times * more->failed;
    to->failed_quickly += times * more->failed_quickly;
}

static void count_on_node(const char *name, void *owner)
{
    struct query *query = owner;
    struct row *row = row_named(query, name);
    add(&row->tally, &query->one, 1);
    query->on_named_node |= row->named;
}

static void count_job(const struct job_record *record, void *owner)
{
    struct query *query = owner;
    const struct job *job = &record->job;
    enum job_outcome outcome = job_outcome(job->state);
    query->one = (struct tally){1, outcome == JOB_COMPLETED, job_failed(outcome),
                                job_failed_quickly(outcome, job->start, job->end)};
    query->on_named_node = false;
    hostlist_each(job->nodes, count_on_node, query);
    if (query->selected && !query->on_named_node)
        return;
    query->jobs++;
    query->first_end = job->end;
    query->last_end = query->last_end ?: job->end;
    if (query->selected && json_array_size(query->recent) < RECENT_JOBS)
        json_array_insert_new(query->recent, 0, describe_job(job));
}

static int count_jobs(struct sql *sql, void *owner, struct err *err)
{
    struct query *query = owner;
    query->began_at = clock_steady();
    int status = job_rows_each(sql, &query->filter, count_job, query, err);
    query->ended_at = clock_steady();
    return status;
}

static int worst_first(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
    if (a->status != b->status)
        return a->status > b->status ? -1 : 1;
    if (a->tally.failed_quickly != b->tally.failed_quickly)
        return a->tally.failed_quickly > b->tally.failed_quickly ? -1 : 1;
    if (a->tally.failed != b->tally.failed)
        return a->tally.failed > b->tally.failed ? -1 : 1;
    return strverscmp(a->name, b->name);
}

static json_t *describe_tally(const struct tally *tally)
{
    return json_pack("{sI sI sI sI}", "jobs", tally->jobs, "completed", tally->completed, "failed",
                     tally->failed, "failed_quickly", tally->failed_quickly);
}

static json_t *describe_suspect(const struct query *query, const struct row *row)
{
    const struct job_rule *rule = &query->fleet->jobs.rule;
    const struct job_node *record = job_rule_find(rule, row->name) ?: &(const struct job_node){0};
    struct job_verdict verdict = job_rule_verdict(rule, record);
    json_t *ids = json_array();
    vec_each (failure, &record->failures)
        if (failure->counts &&
            (query->filter.uid == ALL_USERS || jobs_is_users(failure, query->caller.uid)))
            json_array_append_new(ids, json_string(failure->id));
    int64_t since = verdict.since ?: node_finding_named(row->node, CHECK_JOBS)->since;
    return json_pack("{ss ss sI sI sI so}", "node", row->name, "status", health_name(row->status),
                     "failed", (json_int_t)verdict.failed, "users", (json_int_t)verdict.users,
                     "since", (json_int_t)(since / SECOND), "job_ids", ids);
}

static json_t *describe_sources(const struct fleet *fleet)
{
    const struct slurm_conf *slurm = &fleet->jobs.setup->slurm;
    json_t *sources = json_array();
    if (jobs_are_wanted(fleet) && slurm_conf_uses_slurmdbd(slurm))
        json_array_append_new(sources, json_string("sacct"));
    if (jobs_are_wanted(fleet) &&
        (fleet->jobs.jobcomp_heard_at ||
         (slurm_conf_has_jobcomp_script(slurm) &&
          strstr(slurm_conf_get(slurm, "JobCompLoc", ""), "shealth-jobcomp"))))
        json_array_append_new(sources, json_string("jobcomp"));
    return sources;
}

/* A node's peers are in its largest partition. The last position is for nodes in none. */
static size_t partition_position(const struct fleet *fleet, const struct node *node)
{
    const struct partition *own =
        node && node->slurm.partitions.count ? node->slurm.partitions.items[0] : NULL;
    size_t at = 0;
    while (at < fleet->partitions.count && fleet->partitions.items[at] != own)
        at++;
    return at;
}

static void send_reply(struct query *query)
{
    const struct fleet *fleet = query->fleet;
    AUTO_FREE struct tally *partitions = xcalloc(fleet->partitions.count + 1, sizeof *partitions);
    vec_each (node, &fleet->nodes) {
        const struct finding *finding =
            (*node)->troubled ? node_finding_named(*node, CHECK_JOBS) : NULL;
        if (finding && finding->status != HEALTH_OK)
            row_named(query, (*node)->name)->status = finding->status;
    }
    vec_each (row, &query->rows) {
        (*row)->node = fleet_find(fleet, (*row)->name);
        add(&partitions[partition_position(fleet, (*row)->node)], &(*row)->tally, 1);
    }
    if (query->rows.count)
        qsort(query->rows.items, query->rows.count, sizeof(struct row *), worst_first);
    struct reply reply = reply_begin(&query->caller, "nodes");
    json_t *suspects = json_array();
    vec_each (entry, &query->rows) {
        const struct row *row = *entry;
        if (query->selected && !row->named)
            continue;
        struct tally peers = partitions[partition_position(fleet, row->node)];
        add(&peers, &row->tally, -1);
        json_t *item = json_pack("{ss ss}", "node", row->name, "status", health_name(row->status));
        json_object_update_new(item, describe_tally(&row->tally));
        json_object_set_new(item, "peers", describe_tally(&peers));
        reply_add(&reply, item);
        if (row->status != HEALTH_OK)
            json_array_append_new(suspects, describe_suspect(query, row));
    }
    reply_end(&reply,
              json_pack("{sI so so* so* sO so sb sb}", "jobs", query->jobs, "suspects", suspects,
                        "since", query->jobs ? json_integer(query->first_end / SECOND) : NULL,
                        "until", query->jobs ? json_integer(query->last_end / SECOND) : NULL,
                        "recent", query->recent, "sources", describe_sources(fleet), "off",
                        !jobs_are_wanted(fleet), "own_jobs_only", query->filter.uid != ALL_USERS));
}

static void on_counted(const char *error, void *owner)
{
    AUTO_FREE struct query *query = owner;
    int64_t resumed_at = clock_steady();
    if (error)
        query->caller.refuse(query->caller.owner, error, false);
    else
        send_reply(query);
    if (query->rationed) {
        admission_charge_query(WORKER_STORE, query->began_at, query->ended_at);
        admission_charge_query(WORKER_LOOP, resumed_at, clock_steady());
    }
    json_decref(query->recent);
    tdestroy(query->rows_by_name, row_free);
    free(query->rows.items);
}

int query_jobs(struct request *request, struct err *err)
{
    (void)err;
    const Shealth__Request *fields = request->fields;
    int64_t since = fields->since ?: fields->duration > 0 ? clock_wall() - fields->duration : 0;
    struct query *query = xcalloc(1, sizeof *query);
    *query = (struct query){
        request->caller,
        request->fleet,
        {since ?: (fields->until ?: clock_wall()) - DAY, fields->until,
         request_hides_jobs(request) ? (int64_t)request->caller.uid : ALL_USERS,
         since ? INT64_MAX : DEFAULT_JOBS},
        request->selected,
        !request->admin,
        .recent = json_array(),
    };
    for (size_t i = 0; request->selected && i < request->nodes.count; i++)
        row_named(query, request->nodes.items[i]->name)->named = true;
    store_read(request->context->store, count_jobs, on_counted, query);
    return 0;
}
