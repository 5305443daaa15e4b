#include "aggregator/control/actuator.h"

#include <stdlib.h>
#include <string.h>

#include "aggregator/control/node_reads.h"
#include "aggregator/control/slurm.h"

/* A person's intent may rest on an old read, and must then be journalled anew. The policy needs
 * no second round, since its next task is one. */
enum { MAX_ROUNDS = 3 };

static struct context *context;
static VEC(struct task *) waiting;
static bool refused; /* Slurm did not take the last change */

static struct current {
    struct task *task;
    int rounds_left;
    struct changes changes;
    size_t calls;
    struct err error;
} current;

/* Changes that go to Slurm in one call. */
struct batch {
    struct change *first;
    size_t count;
};

static void note_error(const char *error)
{
    if (!*current.error.text)
        err_set(&current.error, "%s", error);
}

static void withdraw_intents(void)
{
    vec_each (node, &current.task->nodes)
        ownership_withdraw(*node);
}

static void finish(void)
{
    withdraw_intents();
    current.task->finish(current.task, &current.changes,
                         *current.error.text ? current.error.text : NULL);
    free(current.changes.items);
    current = (struct current){0};
    context->wake();
}

static void on_updated(const char *error, void *owner)
{
    AUTO_FREE struct batch *batch = owner;
    int64_t now = clock_steady();
    for (size_t i = 0; i < batch->count; i++)
        changes_answered(context->fleet, &batch->first[i], !error, now);
    if (error) {
        note_error(error);
        context->slurm_errors++;
    }
    if (--current.calls)
        return;
    refused = *current.error.text && !context->stopping;
    if (refused)
        context_notice(context, "updates", HEALTH_FAIL, "Slurm did not take the last change", "%s",
                       current.error.text);
    else
        context_notice(context, "updates", HEALTH_OK, "Slurm takes changes", "%s", "");
    finish();
}

static const char *reason_of(const struct change *change)
{
    return verb_lifts(change->verb) || change->verb == VERB_REBOOT ? NULL
                                                                   : change->node->claim->reason;
}

static const char *state_of(const struct change *change)
{
    static const char *const states[] = {[VERB_DRAIN] = "DRAIN",
                                         [VERB_SET_REASON] = NULL,
                                         [VERB_UNDRAIN] = "UNDRAIN",
                                         [VERB_RESUME] = "RESUME",
                                         [VERB_REBOOT] = "REBOOT"};
    return states[change->verb];
}

static int by_call(const void *a, const void *b)
{
    return strcmp(state_of(a) ?: "", state_of(b) ?: "")
               ?: strcmp(reason_of(a) ?: "", reason_of(b) ?: "");
}

static void send_batch(struct change *first, size_t count)
{
    /* We may have been frozen since the batch before. */
    const char *doubt = context_doubt(context);
    if (doubt) {
        for (size_t i = 0; i < count; i++)
            changes_answered(context->fleet, &first[i], false, clock_steady());
        note_error(doubt);
        return;
    }
    struct batch *batch = xcalloc(1, sizeof *batch);
    *batch = (struct batch){first, count};
    struct nodes nodes = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&nodes, first[i].node);
    current.calls++;
    if (first->verb == VERB_REBOOT)
        slurm_reboot(context, &nodes, on_updated, batch);
    else
        slurm_backend(context)->update(context, &nodes, state_of(first), reason_of(first),
                                       on_updated, batch);
    free(nodes.items);
}

static void send_all(struct changes *changes)
{
    const char *doubt = context_doubt(context);
    if (doubt) {
        vec_each (change, changes)
            changes_back_off(context->fleet, change->node, clock_steady());
        note_error(doubt);
        finish();
        return;
    }
    vec_each (change, changes)
        changes_sent(change, clock_steady());
    qsort(changes->items, changes->count, sizeof *changes->items, by_call);
    for (size_t first = 0, end = 0; first < changes->count; first = end) {
        while (end < changes->count && end - first < SLURM_MAX_BATCH &&
               by_call(&changes->items[first], &changes->items[end]) == 0)
            end++;
        send_batch(&changes->items[first], end - first);
    }
    if (!current.calls)
        finish();
}

/* Returns whether all of them were. */
static bool keep_intended(struct changes *changes)
{
    size_t planned = changes->count, kept = 0;
    vec_each (change, changes)
        if (ownership_is_intended(change))
            changes->items[kept++] = *change;
    changes->count = kept;
    return kept == planned;
}

static void begin_round(void);

static void on_read(int64_t read_at, const char *error)
{
    struct task *task = current.task;
    vec_each (node, &task->nodes)
        if ((*node)->slurm.read_at < read_at)
            changes_back_off(context->fleet, *node, clock_steady());
    current.changes.count = 0;
    if (error) {
        note_error(error);
        finish();
        return;
    }
    context->review();
    task->plan(task, read_at, &current.changes);
    if (!keep_intended(&current.changes) && current.rounds_left)
        begin_round();
    else if (current.changes.count)
        send_all(&current.changes);
    else
        finish();
}

static void on_journalled(const char *error, void *unused)
{
    (void)unused;
    if (!error && !context->stopping) {
        node_reads_begin(&current.task->nodes, on_read);
        return;
    }
    vec_each (change, &current.changes)
        changes_back_off(context->fleet, change->node, clock_steady());
    note_error(error ?: "the aggregator is stopping");
    finish();
}

static void begin_round(void)
{
    withdraw_intents();
    current.rounds_left--;
    current.changes.count = 0;
    current.task->plan(current.task, 0, &current.changes);
    vec_each (change, &current.changes)
        ownership_intend(change, clock_steady());
    if (current.changes.count)
        store_save(context->store, on_journalled, NULL);
    else
        on_journalled(NULL, NULL);
}

static void plan_by_policy(struct task *task, int64_t read_at, struct changes *changes)
{
    changes_by_policy(&task->nodes, read_at, changes);
    if (read_at)
        changes_observe(context->fleet, &task->nodes, read_at, clock_steady());
}

static void free_task(struct task *task, const struct changes *changes, const char *error)
{
    (void)changes, (void)error;
    free(task->nodes.items);
    free(task);
}

static struct task *next_by_policy(void)
{
    struct nodes nodes = changes_due(context->fleet, clock_steady());
    if (!nodes.count)
        return NULL;
    struct task *task = xcalloc(1, sizeof *task);
    *task = (struct task){nodes, plan_by_policy, free_task};
    return task;
}

static void end_refusal_if_moot(void)
{
    if (!refused || changes_outstanding(context->fleet))
        return;
    refused = false;
    context_notice(context, "updates", HEALTH_OK, "no change waits for Slurm", "%s", "");
}

void actuator_step(void)
{
    if (current.task || context->stopping)
        return;
    end_refusal_if_moot();
    if (waiting.count) {
        current = (struct current){waiting.items[0], MAX_ROUNDS};
        memmove(waiting.items, waiting.items + 1, --waiting.count * sizeof(struct task *));
    } else {
        current = (struct current){next_by_policy(), 1};
    }
    if (current.task)
        begin_round();
}

void actuator_submit(struct task *task)
{
    vec_push(&waiting, task);
    context->wake();
}

void actuator_start(struct context *shared)
{
    context = shared;
}

void actuator_stop(void)
{
    vec_each (task, &waiting)
        (*task)->finish(*task, &(struct changes){0}, "the aggregator is stopping");
    waiting.count = 0;
}
