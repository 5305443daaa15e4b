#include "aggregator/api/diff.h"

#include <stdlib.h>
#include <string.h>

#include "aggregator/api/request.h"
#include "aggregator/core/facts.h"
#include "aggregator/core/measurements.h"
#include "common/text.h"

static json_t *describe_reading(const struct measured *measured, const struct reading *reading)
{
    const struct series *series = reading->series;
    json_t *item =
        json_pack("{ss ss so* ss* sf}", "check", series->check, "name", series->name, "device",
                  reading->device == NO_DEVICE ? NULL : json_integer(reading->device), "unit",
                  *series->unit ? series->unit : NULL, "value", reading->value);
    if (series->norm.peers >= MIN_PEERS)
        json_object_update_new(item,
                               json_pack("{sf so* sI sb}", "usual", series->norm.usual, "worse_by",
                                         json_real(outlier_worse_by(&series->norm, reading->value)),
                                         "peers", (json_int_t)series->norm.peers, "odd",
                                         reading_is_odd(measured, reading)));
    return item;
}

static void add_odd(struct reply *reply, const struct node *node, json_t *too_few)
{
    vec_each (measured, &node->profile.measured) {
        for (size_t i = 0; i < measured->count; i++) {
            const struct reading *reading = &measured->readings[i];
            if (reading->series->better && reading->series->norm.peers < MIN_PEERS)
                json_object_set_new(too_few, reading->series->name, json_true());
            if (!reading_is_odd(measured, reading))
                continue;
            json_t *item = json_pack("{ss}", "node", node->name);
            json_object_update_new(item, describe_reading(measured, reading));
            reply_add(reply, item);
        }
    }
}

static int by_name(const void *a, const void *b)
{
    return strverscmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

static void keep_selected(const struct request *request, struct nodes *nodes)
{
    size_t kept = 0;
    vec_each (node, nodes)
        if (!request->selected ||
            (request->nodes.count && bsearch(node, request->nodes.items, request->nodes.count,
                                             sizeof(struct node *), by_name)))
            nodes->items[kept++] = *node;
    nodes->count = kept;
}

static json_t *host_list(const struct nodes *nodes)
{
    AUTO_FREE char *list = nodes->count ? nodes_fold(nodes) : NULL;
    return json_string(list);
}

static json_t *describe_difference(const struct difference *difference)
{
    return json_pack("{ss so sI ss ss* so* sI ss}", "name", difference->name, "nodes",
                     host_list(&difference->nodes), "count", (json_int_t)difference->nodes.count,
                     "value", difference->value, "usual", difference->usual, "usual_count",
                     difference->usual ? json_integer((json_int_t)difference->usual_count) : NULL,
                     "peers", (json_int_t)difference->peers, "group", difference->group);
}

static json_t *describe_facts(const struct request *request)
{
    CLEANUP(differences_free) struct differences differences = facts_compare(request->fleet, NULL);
    json_t *facts = json_array();
    vec_each (difference, &differences.list) {
        keep_selected(request, &difference->nodes);
        if (difference->nodes.count)
            json_array_append_new(facts, describe_difference(difference));
    }
    keep_selected(request, &differences.alone);
    struct nodes unreported = {0};
    vec_each (node, &request->nodes)
        if (!(*node)->profile.facts || !node_exists(*node))
            vec_push(&unreported, *node);
    size_t compared = request->nodes.count - unreported.count - differences.alone.count;
    json_t *rest =
        json_pack("{so sI so* so*}", "facts", facts, "compared", (json_int_t)compared, "alone",
                  host_list(&differences.alone), "unreported", host_list(&unreported));
    free(unreported.items);
    return rest;
}

int query_diff(struct request *request, struct err *err)
{
    (void)err;
    measurements_compare(request->fleet, request->now);
    struct reply reply = reply_begin(&request->caller, "odd");
    json_t *too_few = json_object(), *names = json_array(), *rest = describe_facts(request);
    vec_each (node, &request->nodes)
        add_odd(&reply, *node, too_few);
    for (void *at = json_object_iter(too_few); at; at = json_object_iter_next(too_few, at))
        json_array_append_new(names, json_string(json_object_iter_key(at)));
    json_decref(too_few);
    json_object_set_new(rest, "too_few", names);
    reply_end(&reply, rest);
    return 0;
}

static json_t *facts_of(const struct fleet *fleet, const struct node *node)
{
    json_t *named = json_object(), *facts = json_array();
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, node->profile.facts, "\n");
    vec_each (line, &lines) {
        char *value = *line, *name = strsep(&value, "=");
        json_object_set_new(named, name, json_pack("{ss ss}", "name", name, "value", value));
    }
    CLEANUP(differences_free) struct differences differences = {0};
    if (node->profile.group)
        differences = facts_compare(fleet, node->profile.group);
    vec_each (difference, &differences.list)
        vec_each (member, &difference->nodes)
            if (*member == node)
                json_object_set_new(named, difference->name,
                                    json_pack("{ss ss ss*}", "name", difference->name, "value",
                                              difference->value, "usual", difference->usual));
    for (void *at = json_object_iter(named); at; at = json_object_iter_next(named, at))
        json_array_append(facts, json_object_iter_value(at));
    json_decref(named);
    return facts;
}

void diff_describe_node(const struct fleet *fleet, const struct node *node, json_t *document)
{
    json_t *measurements = json_array();
    vec_each (measured, &node->profile.measured)
        for (size_t i = 0; i < measured->count; i++)
            json_array_append_new(measurements, describe_reading(measured, &measured->readings[i]));
    json_object_set_new(document, "measurements", measurements);
    json_object_set_new(document, "facts",
                        node->profile.facts ? facts_of(fleet, node) : json_array());
}
