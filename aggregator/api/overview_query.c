/* The cluster in a few kilobytes, however large it is: nodes that are alike are one host list. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "aggregator/api/describe.h"
#include "aggregator/api/request.h"
#include "aggregator/core/policy.h"
#include "aggregator/standby/standby.h"
#include "common/text.h"

enum { MAX_GROUPS = 300 };

struct group {
    uint64_t key;
    struct nodes nodes;
};

struct groups {
    void *by_key;
    VEC(struct group *) list;
};

static int by_key(const void *a, const void *b)
{
    uint64_t first = ((const struct group *)a)->key, second = ((const struct group *)b)->key;
    return (first > second) - (first < second);
}

static void groups_add(struct groups *groups, uint64_t key, struct node *node)
{
    struct group **group = tfind(&(struct group){key}, &groups->by_key, by_key);
    if (!group) {
        struct group *added = vec_push(&groups->list, xcalloc(1, sizeof *added));
        added->key = key;
        group = must(tsearch(added, &groups->by_key, by_key));
    }
    vec_push(&(*group)->nodes, node);
}

static void group_free(void *group)
{
    free(((struct group *)group)->nodes.items);
    free(group);
}

static void groups_free(struct groups *groups)
{
    tdestroy(groups->by_key, group_free);
    free(groups->list.items);
}

static bool is_out(const struct node *node)
{
    return node->service.kind != DOWNTIME_NONE;
}

/* So "fail" is a node that fails and still takes jobs. */
static const char *state_of(const struct node *node)
{
    return is_out(node) ? "out" : status_name(node_status(node));
}

static bool is_untroubled(const struct node *node)
{
    enum status status = node_status(node);
    return (status == STATUS_OK || status == STATUS_OFF) && !is_out(node) && !node->claim;
}

/* Equal for nodes of which the same would be said, but for the details. */
static uint64_t likeness(const struct fleet *fleet, const struct node *node, int64_t now)
{
    uint64_t key = text_hash(node_status(node), state_of(node));
    if (is_untroubled(node))
        return key;
    struct explanation words;
    explain(fleet, node, now, &words);
    key = text_hash(text_hash(key, words.code), words.brief);
    if (is_out(node)) {
        char cause[CAUSE_SIZE];
        downtime_cause(node->slurm.reason ?: "", cause);
        return text_hash(key, cause);
    }
    if (!node->contact.live)
        return text_hash(key + node->contact.reach * 2ULL + node->contact.said_goodbye,
                         node->contact.unverified ?: "");
    vec_each (finding, &node->findings)
        if (finding_health(finding) != HEALTH_OK && !finding->consequence)
            key = text_hash(key, finding->summary);
    return key;
}

static int64_t began(const struct node *node)
{
    int64_t first = FOREVER;
    if (!node->contact.live)
        return node->contact.heard_at ?: FOREVER;
    vec_each (finding, &node->findings)
        if (finding_health(finding) != HEALTH_OK && finding->since < first)
            first = finding->since;
    return first;
}

/* The one that has been so longest speaks for them all. */
static const struct node *eldest(const struct nodes *nodes)
{
    const struct node *found = nodes->items[0];
    vec_each (node, nodes)
        if (is_out(found) ? (*node)->service.since < found->service.since
                          : began(*node) < began(found))
            found = *node;
    return found;
}

static json_t *host_list(const struct nodes *nodes)
{
    AUTO_FREE char *list = nodes_fold(nodes);
    return json_string(list);
}

static json_t *describe_group(const struct request *request, const struct group *group)
{
    const struct node *node = eldest(&group->nodes);
    json_t *object = describe_node(request->fleet, node, DEPTH_ADVICE, request->now);
    json_t *out = json_object_get(object, "out");
    json_object_update_new(object, json_pack("{so sI so*}", "nodes", host_list(&group->nodes),
                                             "count", (json_int_t)group->nodes.count, "since",
                                             out ? json_incref(json_object_get(out, "since"))
                                                 : describe_time(began(node))));
    return object;
}

/* What is cut from a long list should be what matters least. */
static int most_urgent_first(const void *a, const void *b)
{
    const struct group *groups[] = {*(struct group *const *)a, *(struct group *const *)b};
    int64_t urgency[2];
    for (size_t i = 0; i < 2; i++) {
        const struct node *node = groups[i]->nodes.items[0];
        int rank = is_out(node) ? 1 : node_status(node) == STATUS_FAIL ? 2 : 0;
        urgency[i] = (int64_t)rank * MAX_NODES + (int64_t)groups[i]->nodes.count;
    }
    return (urgency[0] < urgency[1]) - (urgency[0] > urgency[1])
               ?: strverscmp(groups[0]->nodes.items[0]->name, groups[1]->nodes.items[0]->name);
}

static void count_state(json_t *states, const char *state, size_t count)
{
    json_int_t before = json_integer_value(json_object_get(states, state));
    json_object_set_new(states, state, json_integer(before + (json_int_t)count));
}

int query_overview(struct request *request, struct err *err)
{
    if (request_filter(request, err) < 0)
        return -1;
    CLEANUP(groups_free) struct groups groups = {0};
    vec_each (node, &request->nodes)
        groups_add(&groups, likeness(request->fleet, *node, request->now), *node);
    if (groups.list.count)
        qsort(groups.list.items, groups.list.count, sizeof(void *), most_urgent_first);

    struct reply reply = reply_begin(&request->caller, "groups");
    json_t *states = json_object(), *rest = describe_cluster(request->fleet);
    json_int_t left_out = 0;
    vec_each (group, &groups.list) {
        const struct nodes *nodes = &(*group)->nodes;
        count_state(states, state_of(nodes->items[0]), nodes->count);
        if (!request->fields->all_nodes && is_untroubled(nodes->items[0]))
            continue;
        if (reply.items < MAX_GROUPS)
            reply_add(&reply, describe_group(request, *group));
        else
            left_out += (json_int_t)nodes->count;
    }
    AUTO_FREE char *cluster =
        text_clean(xstrdup(slurm_conf_get(&request->context->setup->slurm, "ClusterName", "")));
    json_object_update_new(rest, json_pack("{ss so sI so*}", "cluster", cluster, "states", states,
                                           "left_out", left_out, "slurm_read_at",
                                           describe_time(request->fleet->table_read_at)));
    json_object_set_new(rest, "aggregators", standby_describe());
    reply_end(&reply, rest);
    return 0;
}

/* Partitions overlap, so a place is a set of them, and each node is on the map once. */
static const char *place_of(const struct node *node, bool by_switch)
{
    return (by_switch ? node->leaf_switch : node->slurm.partition_names) ?: "";
}

static json_t *describe_place(const struct nodes *nodes, bool by_switch)
{
    CLEANUP(groups_free) struct groups alike = {0};
    vec_each (node, nodes)
        groups_add(&alike, text_hash(0, state_of(*node)), *node);
    json_t *states = json_object();
    vec_each (group, &alike.list)
        json_object_set_new(states, state_of((*group)->nodes.items[0]),
                            host_list(&(*group)->nodes));
    AUTO_FREE char *name = text_clean(xstrdup(place_of(nodes->items[0], by_switch)));
    return json_pack("{ss so so}", "name", name, "nodes", host_list(nodes), "states", states);
}

int query_map(struct request *request, struct err *err)
{
    const char *by = request->fields->by;
    if (*by && !text_list_has("switch,partition", by))
        return err_set(err, "a map is by switch or by partition, not by '%.40s'", by);
    bool by_switch = text_list_has("switch", by);
    vec_each (node, &request->nodes)
        by_switch |= !*by && (*node)->leaf_switch;
    CLEANUP(groups_free) struct groups places = {0};
    vec_each (node, &request->nodes)
        groups_add(&places, text_hash(0, place_of(*node, by_switch)), *node);
    struct reply reply = reply_begin(&request->caller, "groups");
    vec_each (place, &places.list)
        reply_add(&reply, describe_place(&(*place)->nodes, by_switch));
    reply_end(&reply, json_pack("{ss}", "by", by_switch ? "switch" : "partition"));
    return 0;
}
