/* Requests that change nothing. They are answered from memory and the journal, never by asking
 * Slurm, so they work while slurmctld is down. */
#include <stdlib.h>

#include "aggregator/aggregator.h"
#include "aggregator/describe.h"
#include "aggregator/ownership.h"
#include "aggregator/request.h"
#include "aggregator/roster.h"
#include "common/text.h"

enum { MAX_LOG_LINES = 20000, WHY_LOG_LINES = 5, TOP_NODES = 20 };

static struct fleet *const fleet = &aggregator.fleet;

/* While NHC runs beside us, its drains are worth a look even where we find nothing. */
static bool is_worth_showing(const struct node *node)
{
    enum status status = node_status(node);
    return (status != (enum status)HEALTH_OK && status != STATUS_OFF) || node->claim ||
           (ownership_is_theirs(node) && text_after(node->slurm.reason, "NHC:"));
}

int query_status(struct request *request, struct err *err)
{
    (void)err;
    const Shealth__Request *fields = request->fields;
    struct reply reply = reply_begin(request->peer, "nodes");
    json_int_t counts[STATUS_COUNT] = {0}, drained = 0, would_drain = 0;
    vec_each (entry, &request->nodes) {
        const struct node *node = *entry;
        counts[node_status(node)]++;
        drained += ownership_is_ours(node);
        would_drain += node->claim && node->claim->imagined;
        if (fields->all_nodes || is_worth_showing(node))
            reply_add(&reply,
                      describe_node(fleet, node, fields->all_checks ? DEPTH_CHECKS : DEPTH_PROBLEMS,
                                    request->now));
    }
    json_t *by_status = json_object(), *rest = describe_cluster(fleet);
    for (enum status status = 0; status < STATUS_COUNT; status++)
        json_object_set_new(by_status, status_name(status), json_integer(counts[status]));
    json_object_update_new(rest, json_pack("{so sI sI so* ss}", "counts", by_status, "drained",
                                           drained, "would_drain", would_drain, "slurm_read_at",
                                           describe_time(roster_health.table_read_at), "version",
                                           VERSION));
    reply_end(&reply, rest);
    return 0;
}

/* The caller frees .nodes_json. */
static struct history_filter filter_for(const struct request *request, int64_t limit)
{
    const Shealth__Request *fields = request->fields;
    struct err ignored; /* what was saved before can still be read */
    aggregator_save(&ignored);
    json_t *names = json_array();
    for (size_t i = 0; request->selected && i < request->nodes.count; i++)
        json_array_append_new(names, json_string(request->nodes.items[i]->name));
    char *nodes_json = request->selected ? must(json_dumps(names, JSON_COMPACT)) : NULL;
    json_decref(names);
    return (struct history_filter){
        nodes_json, *fields->check ? fields->check : NULL, fields->incident,
        fields->duration > 0 ? clock_wall() - fields->duration : 0, limit};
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

static void reply_with_list(struct request *request, const char *name, const json_t *list,
                            json_t *rest)
{
    struct reply reply = reply_begin(request->peer, name);
    for (size_t i = 0; i < json_array_size(list); i++)
        reply_add(&reply, json_incref(json_array_get(list, i)));
    reply_end(&reply, rest);
}

int query_log(struct request *request, struct err *err)
{
    struct history_filter filter = filter_for(request, MAX_LOG_LINES);
    AUTO_FREE const char *nodes_json = filter.nodes_json;
    CLEANUP(json_decrefp) json_t *events = json_array();
    if (journal_history(aggregator.journal, &filter, add_event, events, err) < 0)
        return -1;
    reply_with_list(request, "events", events,
                    json_pack("{sb}", "truncated", json_array_size(events) == MAX_LOG_LINES));
    return 0;
}

int query_top(struct request *request, struct err *err)
{
    struct history_filter filter =
        filter_for(request, request->fields->all_nodes ? MAX_NODES : TOP_NODES);
    AUTO_FREE const char *nodes_json = filter.nodes_json;
    CLEANUP(json_decrefp) json_t *nodes = json_array();
    if (journal_offenders(aggregator.journal, &filter, add_offender, nodes, err) < 0)
        return -1;
    reply_with_list(request, "nodes", nodes,
                    json_pack("{sI}", "since", (json_int_t)(filter.since / SECOND)));
    return 0;
}

int query_why(struct request *request, struct err *err)
{
    if (!request->selected || request->nodes.count != 1)
        return err_set(err, "why explains one node; 'shealth status' shows many");
    struct history_filter filter = filter_for(request, WHY_LOG_LINES);
    AUTO_FREE const char *nodes_json = filter.nodes_json;
    CLEANUP(json_decrefp) json_t *events = json_array();
    if (journal_history(aggregator.journal, &filter, add_event, events, err) < 0)
        return -1;
    json_t *rest = describe_node(fleet, request->nodes.items[0], DEPTH_WHY, request->now);
    json_object_update_new(rest, describe_cluster(fleet));
    reply_with_list(request, "events", events, rest);
    return 0;
}
