/* `shealth why --job`: a thread reads the job and its nodes' history, and the loop then adds how
 * those nodes are now. */
#include <stdlib.h>
#include <string.h>

#include "aggregator/api/describe.h"
#include "aggregator/api/job_queries.h"
#include "aggregator/core/job_blame.h"
#include "aggregator/server/admission.h"
#include "aggregator/store/job_rows.h"
#include "common/text.h"

enum { MAX_ATTEMPTS = 10, MAX_EVENTS = 200, MAX_SHOWN_NODES = 50 };

struct query {
    struct caller caller;
    const struct fleet *fleet;
    void (*review)(void);
    char id[JOB_ID_SIZE];
    struct job_filter filter;
    bool rationed, hides_outages;
    int64_t delay, began_at, ended_at;
    struct job_records records;
    json_t *attempts;
};

static void keep_record(const struct job_record *record, void *records)
{
    struct job_record *copy = job_record_of(&record->job);
    copy->unwatched = record->unwatched;
    vec_push((struct job_records *)records, copy);
}

struct inquiry {
    struct job_blame blame;
    json_t *events;
    json_int_t completed, failed; /* the user's jobs on other nodes */
};

static void weigh_event(const struct event *event, void *owner)
{
    struct inquiry *inquiry = owner;
    if (job_blame_weigh(&inquiry->blame, event))
        json_array_append_new(inquiry->events, describe_event(event));
}

static void count_other_job(const struct job_record *other, void *owner)
{
    struct inquiry *inquiry = owner;
    if (text_is(other->job.nodes, inquiry->blame.record->job.nodes))
        return;
    inquiry->completed += job_outcome(other->job.state) == JOB_COMPLETED;
    inquiry->failed += job_outcome(other->job.state) == JOB_FAILED;
}

static void add_name(const char *name, void *names)
{
    json_array_append_new(names, json_string(name));
}

static int add_attempt(struct sql *sql, struct query *query, const struct job_record *record,
                       struct err *err)
{
    const struct job *job = &record->job;
    CLEANUP(json_decrefp) json_t *names = json_array();
    hostlist_each(job->nodes, add_name, names);
    AUTO_FREE char *nodes_json = must(json_dumps(names, JSON_COMPACT));
    const struct history_filter history = {nodes_json,
                                           .since = job->start,
                                           .until = job->end + DAY,
                                           .limit = MAX_EVENTS,
                                           .hides_jobs = query->filter.uid != ALL_USERS,
                                           .hides_outages = query->hides_outages};
    const struct job_filter others = {job->end - HOUR, job->end + HOUR, job->uid, INT64_MAX};
    struct inquiry inquiry = {{record, query->delay}, json_array()};
    int status = history_around(sql, &history, weigh_event, &inquiry, err) < 0
                     ? -1
                     : job_rows_each(sql, &others, count_other_job, &inquiry, err);
    struct job_blame_words words = job_blame_conclude(&inquiry.blame);
    json_t *attempt = describe_job(job);
    json_object_update_new(attempt,
                           json_pack("{ss ss so s{sI sI}}", "verdict", words.code, "why",
                                     text_clean(words.text), "events", inquiry.events, "elsewhere",
                                     "completed", inquiry.completed, "failed", inquiry.failed));
    json_array_append_new(query->attempts, attempt);
    return status;
}

static int read_attempts(struct sql *sql, void *owner, struct err *err)
{
    struct query *query = owner;
    query->began_at = clock_steady();
    int status = job_rows_named(sql, query->id, &query->filter, keep_record, &query->records, err);
    for (size_t i = 0; status == 0 && i < query->records.count && i < MAX_ATTEMPTS; i++)
        status = add_attempt(sql, query, query->records.items[i], err);
    query->ended_at = clock_steady();
    if (status == 0 && !query->records.count)
        return err_set(
            err,
            "no job %s%s is on record. Only jobs that have run and ended are; for one that "
            "still runs, try 'shealth why NODE'",
            query->id, query->filter.uid == ALL_USERS ? "" : " of yours");
    return status;
}

static void send_reply(const struct query *query)
{
    AUTO_STRINGS struct strings names = {0};
    struct err checked_before;
    for (size_t i = 0; i < json_array_size(query->attempts); i++)
        hostlist_expand(query->records.items[i]->job.nodes, &names, &checked_before);
    strings_sort(&names);
    struct reply reply = reply_begin(&query->caller, "nodes");
    int64_t now = clock_steady();
    vec_each (name, &names) {
        const struct node *node = fleet_find(query->fleet, *name);
        if (node && (name == names.items || !text_is(name[-1], *name)) &&
            (names.count <= MAX_SHOWN_NODES || node_status(node) != STATUS_OK || node->claim))
            reply_add(&reply, describe_node(query->fleet, node, DEPTH_PROBLEMS, now));
    }
    reply_end(&reply,
              json_pack("{ss sO sb so}", "job", query->id, "attempts", query->attempts, "truncated",
                        query->records.count > MAX_ATTEMPTS, "time", describe_time(now)));
}

static void on_read(const char *error, void *owner)
{
    AUTO_FREE struct query *query = owner;
    if (query->rationed)
        admission_charge_query(WORKER_STORE, query->began_at, query->ended_at);
    if (error) {
        query->caller.refuse(query->caller.owner, error, false);
    } else {
        query->review(); /* a decision is good only until the fleet next changes */
        send_reply(query);
    }
    job_records_free(&query->records);
    json_decref(query->attempts);
}

int query_why_job(struct request *request, struct err *err)
{
    const char *text = request->fields->text;
    size_t length = strspn(text, "0123456789_+"); /* a step stands for its job */
    if (!length || length >= JOB_ID_SIZE || (text[length] && text[length] != '.'))
        return err_set(err, "--job takes a job's id, such as 17, 12_5 or 16+1");
    const struct settings *settings = &request->fleet->settings;
    struct query *query = xcalloc(1, sizeof *query);
    *query = (struct query){
        request->caller,
        request->fleet,
        request->context->review,
        .filter = {.uid = request_hides_jobs(request) ? (int64_t)request->caller.uid : ALL_USERS,
                   .limit = MAX_ATTEMPTS + 1},
        .rationed = !request->admin,
        .hides_outages = request_hides_outages(request),
        .delay = settings->interval + settings->timeout + SECOND,
        .attempts = json_array(),
    };
    memcpy(query->id, text, length);
    store_read(request->context->store, read_attempts, on_read, query);
    return 0;
}
