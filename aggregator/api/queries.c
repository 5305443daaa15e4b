/* Requests that change nothing. They are answered from memory and the journal, never by asking
 * Slurm, so they work while slurmctld is down. */

#include "aggregator/api/describe.h"
#include "aggregator/api/diff.h"
#include "aggregator/api/stored_query.h"
#include "aggregator/core/ownership.h"
#include "aggregator/standby/standby.h"
#include "common/text.h"
#include <sys/param.h>

enum { MAX_LOG_LINES = 20000, WHY_LOG_LINES = 5, TOP_NODES = 20 };

static bool is_worth_showing(const struct node *node)
{
    enum status status = node_status(node);
    return (status != STATUS_OK && status != STATUS_OFF) || node->claim ||
           node->service.kind != DOWNTIME_NONE;
}

int query_status(struct request *request, struct err *err)
{
    if (request_filter(request, err) < 0)
        return -1;
    const struct fleet *fleet = request->fleet;
    const Shealth__Request *fields = request->fields;
    struct reply reply = reply_begin(&request->caller, "nodes");
    json_int_t counts[STATUS_COUNT] = {0}, drained = 0, out = 0, would_drain = 0;
    vec_each (entry, &request->nodes) {
        const struct node *node = *entry;
        counts[node_status(node)]++;
        drained += ownership_is_ours(node);
        out += node->service.kind != DOWNTIME_NONE;
        would_drain += node->claim && node->claim->observed_only;
        if (fields->all_nodes || is_worth_showing(node))
            reply_add(&reply,
                      describe_node(fleet, node, fields->all_checks ? DEPTH_CHECKS : DEPTH_PROBLEMS,
                                    request->now));
    }
    json_t *by_status = json_object(), *rest = describe_cluster(fleet);
    for (enum status status = 0; status < STATUS_COUNT; status++)
        json_object_set_new(by_status, status_name(status), json_integer(counts[status]));
    json_object_update_new(rest, json_pack("{so sI sI sI so* ss}", "counts", by_status, "drained",
                                           drained, "out", out, "would_drain", would_drain,
                                           "slurm_read_at", describe_time(fleet->table_read_at),
                                           "version", VERSION));
    json_object_set_new(rest, "aggregators", standby_describe());
    reply_end(&reply, rest);
    return 0;
}

static void add_event(const struct event *event, void *list)
{
    json_array_append_new(list, describe_event(event));
}

static void add_offender(const struct offender *offender, void *list)
{
    json_array_append_new(list, json_pack("{ss sI sI ss sI}", "node", offender->node, "drains",
                                          (json_int_t)offender->drains, "failures",
                                          (json_int_t)offender->failures, "check", offender->check,
                                          "last", (json_int_t)(offender->last_at / SECOND)));
}

static int64_t lines_asked(const struct request *request, int64_t usual)
{
    if (request->caller.uid == UID_ANYONE && request_hides_outages(request))
        return 0;
    return MIN(request->fields->limit ?: usual, MAX_LOG_LINES);
}

static int add_events(struct sql *sql, const struct history_filter *filter, json_t *document,
                      struct err *err)
{
    json_t *events = json_array();
    json_object_set_new(document, "events", events);
    return history_events(sql, filter, add_event, events, err);
}

static int answer_log(struct sql *sql, const struct history_filter *filter, json_t *document,
                      struct err *err)
{
    int status = add_events(sql, filter, document, err);
    size_t count = json_array_size(json_object_get(document, "events"));
    json_object_set_new(document, "truncated", json_boolean((int64_t)count == filter->limit));
    return status;
}

int query_log(struct request *request, struct err *err)
{
    (void)err;
    stored_query(request, lines_asked(request, MAX_LOG_LINES), json_object(), answer_log);
    return 0;
}

static int answer_top(struct sql *sql, const struct history_filter *filter, json_t *document,
                      struct err *err)
{
    json_t *nodes = json_array();
    json_object_set_new(document, "nodes", nodes);
    json_object_set_new(document, "since", json_integer(filter->since / SECOND));
    return history_offenders(sql, filter, add_offender, nodes, err);
}

int query_top(struct request *request, struct err *err)
{
    (void)err;
    stored_query(request, request->fields->all_nodes ? MAX_NODES : TOP_NODES, json_object(),
                 answer_top);
    return 0;
}

/* To each failing check, the jobs and files that were on the node when it began to fail. */
static int answer_why(struct sql *sql, const struct history_filter *filter, json_t *document,
                      struct err *err)
{
    json_t *named = json_array(), *check = NULL;
    json_object_set_new(document, "at_onset", named);
    size_t i = 0;
    json_array_foreach (json_object_get(document, "checks"), i, check) {
        struct history_filter own = *filter;
        own.check = (char *)json_string_value(json_object_get(check, "name"));
        if (text_is(json_string_value(json_object_get(check, "status")), "fail") &&
            history_onset(sql, &own, add_event, named, err) < 0)
            return -1;
    }
    return add_events(sql, filter, document, err);
}

int query_why(struct request *request, struct err *err)
{
    if (!request->selected || request->nodes.count != 1)
        return err_set(err, "why explains one node; 'shealth status' shows many");
    json_t *document =
        describe_node(request->fleet, request->nodes.items[0], DEPTH_WHY, request->now);
    json_object_update_new(document, describe_cluster(request->fleet));
    diff_describe_node(request->fleet, request->nodes.items[0], document);
    stored_query(request, lines_asked(request, WHY_LOG_LINES), document, answer_why);
    return 0;
}
