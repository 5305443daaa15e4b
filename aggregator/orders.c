#include "aggregator/orders.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/actuator.h"
#include "aggregator/aggregator.h"
#include "aggregator/describe.h"
#include "aggregator/policy.h"
#include "aggregator/request.h"
#include "common/text.h"

#define ORDER_PATIENCE (3 * MINUTE)
#define MAX_RECHECK_WAIT MINUTE
enum { LARGE_CHANGE = 10 };

struct order {
    struct task task;
    struct peer *peer;
    enum { ORDER_RECHECK, ORDER_DRAIN, ORDER_RESUME } kind;
    char *by, *message;
    bool force, preview;
    int64_t asked_at;
    json_t *outcomes; /* by node name, of those that are not sent to Slurm */
};

static struct fleet *const fleet = &aggregator.fleet;
static VEC(struct order *) rechecking;

static void order_free(struct order *order)
{
    peer_release(order->peer);
    json_decref(order->outcomes);
    free(order->task.nodes.items);
    free(order->by);
    free(order->message);
    free(order);
}

static void set_outcome(struct order *order, const struct node *node, const char *outcome,
                        json_t *why)
{
    json_object_set_new(
        order->outcomes, node->name,
        json_pack("{ss ss so*}", "node", node->name, "outcome", outcome, "why", why));
}

static void plan(struct task *task, int64_t read_at, struct changes *changes)
{
    struct order *order = (struct order *)task;
    bool drains = order->kind == ORDER_DRAIN;
    vec_each (node, &task->nodes) {
        if ((*node)->slurm.read_at < read_at) {
            set_outcome(order, *node, "skipped", json_string("slurmctld does not list it"));
            continue;
        }
        struct ruling ruling =
            drains ? by_hand_drain(fleet, *node) : by_hand_resume(*node, order->force);
        if (!ruling.verb)
            set_outcome(order, *node, ruling.outcome, json_string(ruling.why));
        else if (order->preview)
            set_outcome(order, *node, drains ? "would drain" : "would resume", NULL);
        else
            vec_push(changes, (struct change){*node, ruling.verb, order->by, order->message});
    }
}

static void finish(struct task *task, const struct changes *changes, const char *error)
{
    struct order *order = (struct order *)task;
    struct err ignored; /* Slurm has the change, and the claim is journalled */
    aggregator_save(&ignored);
    vec_each (change, changes)
        if (change->done)
            set_outcome(order, change->node, order->kind == ORDER_DRAIN ? "drained" : "resumed",
                        NULL);
    struct reply reply = reply_begin(order->peer, "nodes");
    AUTO_FREE char *cause = text_clean(xstrdup(error ?: ""));
    vec_each (node, &task->nodes) {
        if (!json_object_get(order->outcomes, (*node)->name))
            set_outcome(order, *node, "failed", json_string(cause));
        reply_add(&reply, json_incref(json_object_get(order->outcomes, (*node)->name)));
    }
    reply_end(&reply, json_pack("{sb}", "needs_yes", order->preview));
    order_free(order);
}

static struct order *order_new(struct request *request, int kind)
{
    const Shealth__Request *fields = request->fields;
    size_t count = request->nodes.count;
    bool large = count > LARGE_CHANGE || (count > 2 && 2 * count > fleet->nodes.count);
    struct order *order = xcalloc(1, sizeof *order);
    *order = (struct order){{request->nodes, plan, finish},
                            request->peer,
                            kind,
                            xstrdup(request->admin),
                            text_clean(xstrdup(fields->text)),
                            fields->force,
                            large && !fields->yes,
                            request->now,
                            json_object()};
    request->nodes = (struct nodes){0};
    peer_hold(order->peer);
    order->peer->deadline = request->now + ORDER_PATIENCE;
    return order;
}

static void submit(struct order *order)
{
    if (order->task.nodes.count)
        actuator_submit(&order->task);
    else
        finish(&order->task, &(struct changes){0}, NULL);
}

static bool has_answered(const struct node *node, int64_t asked_at)
{
    vec_each (finding, &node->findings) {
        enum origin origin = finding->topic->origin;
        if (finding->asked_at < asked_at &&
            (origin == ORIGIN_AGENT || (origin == ORIGIN_PROOF && finding->status != HEALTH_OK)))
            return false;
    }
    return node->contact.live;
}

static bool is_waiting(const struct order *order, int64_t now)
{
    if (now - order->asked_at >= MIN(2 * fleet->settings.timeout + SECOND, MAX_RECHECK_WAIT))
        return false;
    vec_each (node, &order->task.nodes)
        if ((*node)->contact.peer && !has_answered(*node, order->asked_at))
            return true;
    return false;
}

static void report_recheck(struct order *order, int64_t now)
{
    struct reply reply = reply_begin(order->peer, "nodes");
    vec_each (node, &order->task.nodes) {
        json_t *described = describe_node(fleet, *node, DEPTH_PROBLEMS, now);
        json_object_set_new(described, "answered",
                            json_boolean(has_answered(*node, order->asked_at)));
        reply_add(&reply, described);
    }
    reply_end(&reply, describe_cluster(fleet));
    order_free(order);
}

void orders_review(void)
{
    int64_t now = clock_steady();
    for (size_t i = rechecking.count; i-- > 0;) {
        struct order *order = rechecking.items[i];
        if (is_waiting(order, now))
            continue;
        vec_remove(&rechecking, order);
        if (order->kind == ORDER_RECHECK)
            report_recheck(order, now);
        else
            submit(order);
    }
}

/* A resume also makes a node forget what it has latched, but only a node that it may resume. */
static void recheck_first(struct order *order)
{
    vec_each (node, &order->task.nodes)
        peer_ask(*node, NULL,
                 order->kind == ORDER_RESUME && (order->force || !ownership_is_theirs(*node)),
                 order->asked_at);
    vec_push(&rechecking, order);
}

static int select_incident(struct request *request, bool only_failing, struct err *err)
{
    unsigned id = request->fields->incident;
    if (!id)
        return request->selected ? 0 : err_set(err, "name the nodes, or an incident");
    if (request->selected)
        return err_set(err, "name either nodes or an incident");
    if (id > fleet->last_incident)
        return err_set(err, "there is no incident %u", id);
    request->nodes.count = 0;
    vec_each (incident, &fleet->incidents) {
        if (!only_failing || (*incident)->id != id)
            continue;
        vec_each (node, &(*incident)->topic->failing)
            vec_push(&request->nodes, *node);
        return 0;
    }
    AUTO_STRINGS struct strings names = {0};
    if (only_failing)
        return err_set(err, "incident %u is over", id);
    if (aggregator_save(err) < 0 || journal_incident_nodes(aggregator.journal, id, &names, err) < 0)
        return -1;
    vec_each (name, &names)
        if (fleet_find(fleet, *name))
            vec_push(&request->nodes, fleet_find(fleet, *name));
    return 0;
}

int order_recheck(struct request *request, struct err *err)
{
    (void)err;
    recheck_first(order_new(request, ORDER_RECHECK));
    return 0;
}

int order_drain(struct request *request, struct err *err)
{
    if (!request->fields->text[strspn(request->fields->text, " \t\r\n")])
        return err_set(err, "say why, with -m TEXT");
    if (select_incident(request, true, err) < 0)
        return -1;
    submit(order_new(request, ORDER_DRAIN));
    return 0;
}

int order_resume(struct request *request, struct err *err)
{
    if (select_incident(request, false, err) < 0)
        return -1;
    struct order *order = order_new(request, ORDER_RESUME);
    (order->preview ? submit : recheck_first)(order);
    return 0;
}

void orders_stop(void)
{
    vec_each (order, &rechecking)
        order_free(*order);
    rechecking.count = 0;
}
