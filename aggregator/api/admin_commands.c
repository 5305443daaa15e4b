#include "aggregator/api/admin_commands.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/api/describe.h"
#include "aggregator/api/request.h"
#include "aggregator/control/actuator.h"
#include "aggregator/core/policy.h"
#include "aggregator/server/server.h"
#include "common/text.h"

#define PROGRESS_PERIOD (2 * SECOND)
enum { LARGE_CHANGE = 10 };

/* What a command has asked of one node. */
struct asked {
    bool checks, test;
};

struct command {
    struct task task;
    const struct context *context;
    struct caller caller;
    enum { COMMAND_RECHECK, COMMAND_DRAIN, COMMAND_RESUME } kind;
    char *by, *message;
    bool force, preview, until_healthy;
    struct strings members; /* of its incident, from the history */
    unsigned incident;
    int64_t asked_at;
    int64_t told_at;     /* the caller last heard what it waits for */
    struct asked *asked; /* one for each of task.nodes; NULL if it asks nothing of them */
    json_t *outcomes;    /* by node name, of those that are not sent to Slurm */
};

static VEC(struct command *) rechecking;

static void command_free(struct command *command)
{
    strings_free(&command->members);
    for (size_t i = 0; command->asked && i < command->task.nodes.count; i++)
        if (command->asked[i].test)
            return_test_want(command->task.nodes.items[i], false);
    free(command->asked);
    json_decref(command->outcomes);
    free(command->task.nodes.items);
    free(command->by);
    free(command->message);
    free(command);
}

static void refuse(struct command *command, const char *cause)
{
    command->caller.refuse(command->caller.owner, cause, false);
    command_free(command);
}

static void set_outcome(struct command *command, const struct node *node, const char *outcome,
                        const char *why)
{
    json_object_set_new(
        command->outcomes, node->name,
        json_pack("{ss ss ss*}", "node", node->name, "outcome", outcome, "why", why));
}

/* A check that has yet to answer, or NULL. */
static const struct finding *unanswered(const struct node *node, int64_t asked_at)
{
    const struct finding *slowest = NULL;
    vec_each (finding, &node->findings) {
        enum origin origin = finding->check->origin;
        if (finding->asked_at < asked_at &&
            (origin == ORIGIN_AGENT || (origin == ORIGIN_PROOF && finding->status != HEALTH_OK)) &&
            (!slowest || finding->timeout > slowest->timeout))
            slowest = finding;
    }
    return slowest;
}

static bool has_unasked_agent(const struct command *command, const struct node *node)
{
    return node->contact.peer && node->contact.peer->all_asked_at < command->asked_at;
}

static struct ruling rule(const struct command *command, size_t index)
{
    const struct node *node = command->task.nodes.items[index];
    const struct fleet *fleet = command->context->fleet;
    const struct order order = {command->by, command->incident, command->force, command->asked_at};
    if (command->kind == COMMAND_DRAIN)
        return by_hand_drain(fleet, node, &order);
    struct ruling ruling = by_hand_resume(fleet, node, &order);
    /* An agent that was asked owes its answer, even if it has gone since. */
    bool must_answer = command->asked && (node->contact.peer || command->asked[index].checks);
    const struct finding *silent = must_answer ? unanswered(node, command->asked_at) : NULL;
    if (silent && (ruling.verb || ruling.awaits_test)) {
        ruling = (struct ruling){.forceable = true, .outcome = "skipped"};
        if (!node->contact.peer)
            text_copy(ruling.why, sizeof ruling.why, "its agent has gone since it was asked");
        else if (has_unasked_agent(command, node))
            text_copy(ruling.why, sizeof ruling.why,
                      "its agent has only just connected; try again");
        else
            text_format(ruling.why, sizeof ruling.why, "its check %s did not answer",
                        silent->check->name);
    }
    return ruling;
}

static void plan(struct task *task, int64_t read_at, struct changes *changes)
{
    struct command *command = (struct command *)task;
    bool drains = command->kind == COMMAND_DRAIN;
    json_object_clear(command->outcomes);
    for (size_t i = 0; i < task->nodes.count; i++) {
        struct node *node = task->nodes.items[i];
        if (!node->slurm.state || node->slurm.read_at < read_at) {
            set_outcome(command, node, "skipped", "slurmctld does not list it");
            continue;
        }
        struct ruling ruling = rule(command, i);
        if (!ruling.verb)
            set_outcome(command, node, ruling.outcome, ruling.why);
        else if (command->preview)
            set_outcome(command, node, drains ? "would drain" : "would resume", NULL);
        else
            vec_push(changes, (struct change){node, ruling.verb, command->by, command->message,
                                              .until_healthy = command->until_healthy,
                                              .incident = command->incident});
        if (ruling.forceable)
            json_object_set_new(json_object_get(command->outcomes, node->name), "forceable",
                                json_true());
    }
    if (!read_at) /* only a fresh read gives an outcome */
        json_object_clear(command->outcomes);
}

/* The error does not matter: Slurm has the change, and its claim was journalled before. */
static void report_outcomes(const char *error, void *owner)
{
    (void)error;
    struct command *command = owner;
    struct reply reply = reply_begin(&command->caller, "nodes");
    vec_each (node, &command->task.nodes)
        reply_add(&reply, json_incref(json_object_get(command->outcomes, (*node)->name)));
    reply_end(&reply, json_pack("{sb}", "needs_yes", command->preview));
    command_free(command);
}

/* Only now, so that a resume that is refused leaves the node's Xid where it was. */
static void forget_past_events(const struct command *command, struct node *node)
{
    const json_t *entry = json_object_get(command->outcomes, node->name);
    const char *outcome = json_string_value(json_object_get(entry, "outcome"));
    if (command->preview ||
        !text_list_has(command->until_healthy ? "drained" : "resumed,unchanged", outcome))
        return;
    evidence_forget_jobs(command->context->fleet, node, clock_steady());
    peer_ask(node, NULL, true);
}

static void finish(struct task *task, const struct changes *changes, const char *error)
{
    struct command *command = (struct command *)task;
    vec_each (change, changes)
        if (change->done)
            set_outcome(command, change->node,
                        command->kind == COMMAND_DRAIN ? "drained" : "resumed", NULL);
    AUTO_FREE char *cause = text_clean(xstrdup(error ?: "its state in Slurm keeps changing"));
    vec_each (node, &task->nodes)
        if (!json_object_get(command->outcomes, (*node)->name))
            set_outcome(command, *node, "failed", cause);
    vec_each (node, &task->nodes)
        forget_past_events(command, *node);
    store_save(command->context->store, report_outcomes, command);
}

static struct command *command_new(struct request *request, int kind)
{
    const Shealth__Request *fields = request->fields;
    struct command *command = xcalloc(1, sizeof *command);
    *command = (struct command){
        .task = {request->nodes, plan, finish},
        .context = request->context,
        .caller = request->caller,
        .kind = kind,
        .by = xstrdup(request->admin),
        .message = text_clean(xstrdup(fields->text)),
        .force = fields->force,
        .until_healthy = fields->until_healthy,
        .preview = !fields->yes,
        .incident = fields->incident,
        .asked_at = request->now,
        .told_at = request->now,
        .outcomes = json_object(),
    };
    request->nodes = (struct nodes){0};
    command->caller.progress(command->caller.owner, "");
    return command;
}

static void submit(struct command *command)
{
    if (command->task.nodes.count)
        actuator_submit(&command->task);
    else
        finish(&command->task, &(struct changes){0}, NULL);
}

static bool has_answered(const struct node *node, int64_t asked_at)
{
    return node->contact.live && !unanswered(node, asked_at);
}

/* A check may have just begun a run that does not count. */
static bool awaits_checks(const struct command *command, const struct node *node, char *what,
                          size_t size, int64_t now)
{
    const struct finding *slowest = unanswered(node, command->asked_at);
    int64_t timeout =
        MAX(slowest ? slowest->timeout : 0, command->context->fleet->settings.timeout);
    if (!node->contact.peer || has_answered(node, command->asked_at) ||
        now - command->asked_at >= 2 * timeout + SECOND)
        return false;
    text_format(what, size, "waiting for %s on %s", slowest ? slowest->check->name : "the checks",
                node->name);
    return true;
}

static bool awaits_test(struct command *command, size_t index, char *what, size_t size)
{
    struct node *node = command->task.nodes.items[index];
    if (command->kind != COMMAND_RESUME || !rule(command, index).awaits_test)
        return false;
    if (!command->asked[index].test) {
        command->asked[index].test = true;
        return_test_want(node, true);
        command->context->wake();
    }
    if (!node->claim->test.wanted ||
        return_test_standing(command->context->fleet, node) != STANDING_TESTING)
        return false;
    text_format(what, size, "waiting for the test of return on %s%s%s", node->name,
                node->contact.test_name ? ": " : "", node->contact.test_name ?: "");
    return true;
}

/* Returns whether it waits, and then says for what. */
static bool is_waiting(struct command *command, char *what, size_t size, int64_t now)
{
    bool waiting = false;
    for (size_t i = 0; i < command->task.nodes.count; i++) {
        struct node *node = command->task.nodes.items[i];
        command->asked[i].checks |= node->contact.peer != NULL;
        if (has_unasked_agent(command, node))
            peer_ask(node, NULL, false);
        waiting |=
            awaits_checks(command, node, what, size, now) || awaits_test(command, i, what, size);
    }
    return waiting;
}

static void report_recheck(struct command *command, int64_t now)
{
    const struct fleet *fleet = command->context->fleet;
    struct reply reply = reply_begin(&command->caller, "nodes");
    vec_each (node, &command->task.nodes) {
        json_t *described = describe_node(fleet, *node, DEPTH_PROBLEMS, now);
        json_object_set_new(described, "answered",
                            json_boolean(has_answered(*node, command->asked_at)));
        reply_add(&reply, described);
    }
    reply_end(&reply, describe_cluster(fleet));
    command_free(command);
}

void admin_commands_review(void)
{
    int64_t now = clock_steady();
    for (size_t i = rechecking.count; i-- > 0;) {
        struct command *command = rechecking.items[i];
        char what[512];
        bool waits = is_waiting(command, what, sizeof what, now), abandoned = false;
        if (waits && now - command->told_at >= PROGRESS_PERIOD) {
            command->told_at = now;
            abandoned = !command->caller.progress(command->caller.owner, what);
        }
        if (waits && !abandoned)
            continue;
        vec_remove(&rechecking, command);
        if (abandoned) /* Ctrl-C must not leave a resume to happen an hour later */
            refuse(command, "the caller has gone");
        else if (command->kind == COMMAND_RECHECK)
            report_recheck(command, now);
        else
            submit(command);
    }
}

/* An agent of release 1.0.0 cannot say whether it would pass if it forgot, so it must forget first.
 */
static bool must_forget_first(const struct node *node)
{
    vec_each (finding, &node->findings)
        if (finding_health(finding) == HEALTH_FAIL &&
            !check_name_matches("kernel", finding->check->name) &&
            !check_name_matches("infiniband", finding->check->name))
            return false;
    return !node->contact.revision && ownership_is_ours(node);
}

static void recheck_first(struct command *command)
{
    const struct nodes *nodes = &command->task.nodes;
    command->asked = xcalloc(nodes->count, sizeof *command->asked);
    for (size_t i = 0; i < nodes->count; i++) {
        struct node *node = nodes->items[i];
        command->asked[i].checks = node->contact.peer;
        peer_ask(node, NULL, command->kind == COMMAND_RESUME && must_forget_first(node));
    }
    vec_push(&rechecking, command);
}

static void begin(struct command *command)
{
    size_t count = command->task.nodes.count;
    command->preview &=
        count > LARGE_CHANGE || (count > 2 && 2 * count > command->context->fleet->nodes.count);
    (command->kind == COMMAND_DRAIN || command->preview || command->force ? submit
                                                                          : recheck_first)(command);
}

static int require_selection(const struct request *request, struct err *err)
{
    unsigned id = request->fields->incident;
    if (!id)
        return request->selected ? 0 : err_set(err, "name the nodes, or an incident");
    if (request->selected)
        return err_set(err, "name either nodes or an incident");
    return id > request->fleet->last_incident ? err_set(err, "there is no incident %u", id) : 0;
}

int admin_recheck(struct request *request, struct err *err)
{
    (void)err;
    recheck_first(command_new(request, COMMAND_RECHECK));
    return 0;
}

static int select_failing(struct request *request, unsigned id, struct err *err)
{
    request->nodes.count = 0;
    const struct incident *incident = incidents_find(request->fleet, id);
    if (!incident)
        return err_set(err, "incident %u is over", id);
    vec_each (node, &incident->nodes)
        vec_push(&request->nodes, *node);
    return 0;
}

int admin_drain(struct request *request, struct err *err)
{
    const Shealth__Request *fields = request->fields;
    if (!fields->text[strspn(fields->text, " \t\r\n")])
        return err_set(err, "say why, with -m TEXT");
    if (require_selection(request, err) < 0 ||
        (fields->incident && select_failing(request, fields->incident, err) < 0))
        return -1;
    begin(command_new(request, COMMAND_DRAIN));
    return 0;
}

static int read_members(struct sql *sql, void *owner, struct err *err)
{
    struct command *command = owner;
    return history_incident_nodes(sql, command->incident, &command->members, err);
}

static void on_members(const char *error, void *owner)
{
    struct command *command = owner;
    if (error || command->context->stopping) {
        refuse(command, error ?: "the aggregator is stopping");
        return;
    }
    command->task.nodes.count = 0;
    vec_each (name, &command->members) {
        struct node *node = fleet_find(command->context->fleet, *name);
        if (node)
            vec_push(&command->task.nodes, node);
    }
    begin(command);
}

int admin_resume(struct request *request, struct err *err)
{
    if (require_selection(request, err) < 0)
        return -1;
    struct command *command = command_new(request, COMMAND_RESUME);
    if (command->incident)
        store_read(request->context->store, read_members, on_members, command);
    else
        begin(command);
    return 0;
}

void admin_commands_stop(void)
{
    vec_each (command, &rechecking)
        refuse(*command, "the aggregator is stopping");
    rechecking.count = 0;
}
