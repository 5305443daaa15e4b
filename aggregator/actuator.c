#include "aggregator/actuator.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/aggregator.h"
#include "aggregator/roster.h"
#include "aggregator/slurm.h"
#include "common/text.h"

#define WATCH_PERIOD (5 * SECOND)
#define MAX_BACKOFF (30 * SECOND)
enum { MAX_REASONS = 8 }; /* in one round; each costs a call */

static struct fleet *const fleet = &aggregator.fleet;

static struct {
    VEC(struct task *) waiting;
    struct task *task;
    int64_t read_at;
    struct changes changes;
    size_t calls;
    struct err error;
} current;

/* Changes that go to Slurm in one call. */
struct batch {
    struct change *first;
    size_t count;
};

static void back_off(struct node *node)
{
    struct slurm_view *slurm = &node->slurm;
    int64_t longest = MIN(MAX(fleet->settings.interval, SECOND), MAX_BACKOFF);
    slurm->retry_at = clock_steady() + MIN(SECOND / 2 << MIN(slurm->failures, 8), longest);
    slurm->failures++;
}

static void note_error(const char *error)
{
    if (!*current.error.text)
        err_set(&current.error, "%s", error);
}

static void finish(void)
{
    struct task *task = current.task;
    task->finish(task, &current.changes, *current.error.text ? current.error.text : NULL);
    free(current.changes.items);
    current.changes = (struct changes){0};
    current.task = NULL;
    aggregator_wake();
}

static void on_updated(const char *error, void *owner)
{
    AUTO_FREE struct batch *batch = owner;
    int64_t now = clock_steady();
    for (struct change *change = batch->first; change < batch->first + batch->count; change++) {
        struct slurm_view *slurm = &change->node->slurm;
        slurm->changed_at = now;
        if (error) { /* some of it may have been done */
            slurm->wanted_at = now;
            back_off(change->node);
        } else {
            slurm->failures = 0;
            ownership_done(fleet, change, now);
        }
    }
    if (error) {
        note_error(error);
        roster_health.errors++;
    }
    if (--current.calls)
        return;
    if (*current.error.text && !aggregator.stopping)
        aggregator_notice("updates", HEALTH_FAIL, "Slurm did not take the last change", "%s",
                          current.error.text);
    else
        aggregator_notice("updates", HEALTH_OK, "Slurm takes changes", "%s", "");
    finish();
}

static const char *reason_of(const struct change *change)
{
    return change->verb < VERB_UNDRAIN ? change->node->claim->reason : NULL;
}

static int by_call(const void *a, const void *b)
{
    const struct change *first = a, *second = b;
    return (int)first->verb - (int)second->verb
               ?: strcmp(reason_of(first) ?: "", reason_of(second) ?: "");
}

static void send_batch(struct change *first, size_t count)
{
    static const char *const states[] = {
        [VERB_DRAIN] = "DRAIN", [VERB_UNDRAIN] = "UNDRAIN", [VERB_RESUME] = "RESUME"};
    struct batch *batch = xcalloc(1, sizeof *batch);
    *batch = (struct batch){first, count};
    struct nodes nodes = {0};
    for (size_t i = 0; i < count; i++) {
        vec_push(&nodes, first[i].node);
        first[i].node->slurm.changed_at = FOREVER; /* no read counts until Slurm has answered */
    }
    current.calls++;
    aggregator.slurm->update(&nodes, states[first->verb], reason_of(first), on_updated, batch);
    free(nodes.items);
}

static void carry_out(struct changes *changes)
{
    struct err err;
    vec_each (change, changes)
        ownership_intend(change, clock_steady());
    bool journalled = aggregator_save(&err) == 0;
    vec_each (change, changes) {
        ownership_settle(change, journalled);
        if (!journalled)
            back_off(change->node);
    }
    if (!journalled) {
        note_error(err.text);
        return;
    }
    qsort(changes->items, changes->count, sizeof *changes->items, by_call);
    for (size_t first = 0, end = 0; first < changes->count; first = end) {
        while (end < changes->count && end - first < SLURM_MAX_BATCH &&
               by_call(&changes->items[first], &changes->items[end]) == 0)
            end++;
        send_batch(&changes->items[first], end - first);
    }
}

static void on_read(const struct slurm_rows *rows, bool whole, const char *error, void *owner)
{
    struct task *task = owner;
    roster_enter(rows, whole, error, current.read_at);
    vec_each (node, &task->nodes)
        if ((*node)->slurm.read_at < current.read_at)
            back_off(*node);
    if (error || aggregator.stopping) {
        note_error(error ?: "the aggregator is stopping");
    } else {
        aggregator_review();
        task->plan(task, current.read_at, &current.changes);
    }
    if (current.changes.count)
        carry_out(&current.changes);
    if (!current.calls)
        finish();
}

/* Whether one more call would be too many for this round; if not, counts it in. */
static bool overflows(struct strings *reasons, const struct change *change)
{
    char reason[REASON_SIZE];
    if (change->verb >= VERB_UNDRAIN)
        return false;
    ownership_reason(change, reason);
    if (strings_have(reasons, reason))
        return false;
    if (reasons->count < MAX_REASONS)
        strings_add(reasons, reason);
    return !strings_have(reasons, reason);
}

/* Many different reasons lose their details, and what is still too much waits for the next round:
 * the last of a long row of calls would act on a stale read. */
static void fit_into_round(struct changes *changes)
{
    AUTO_STRINGS struct strings full = {0}, brief = {0};
    bool too_many = false;
    vec_each (change, changes)
        too_many = too_many || overflows(&full, change);
    size_t kept = 0;
    for (size_t i = 0; too_many && i < changes->count; i++) {
        changes->items[i].brief = true;
        if (!overflows(&brief, &changes->items[i]))
            changes->items[kept++] = changes->items[i];
    }
    changes->count = too_many ? kept : changes->count;
}

static void plan_by_policy(struct task *task, int64_t read_at, struct changes *changes)
{
    vec_each (entry, &task->nodes) {
        struct node *node = *entry;
        if (node->slurm.read_at < read_at)
            continue;
        struct change change = {node, node->decision.verb,
                                .cause = node_finding(node, node->decision.cause)};
        if (!change.verb)
            node->slurm.failures = 0;
        else if (fleet->settings.enforce)
            vec_push(changes, change);
        else
            ownership_imagine(fleet, &change, clock_steady());
    }
    fit_into_round(changes);
}

static void free_task(struct task *task, const struct changes *changes, const char *error)
{
    (void)changes, (void)error;
    free(task->nodes.items);
    free(task);
}

/* What someone does in Slurm decides what we do next for such a node. */
static bool is_watched(const struct node *node)
{
    enum standing standing = node->decision.standing;
    return (node->claim && !node->claim->imagined) ||
           (node->contact.live && node->decision.cause &&
            (standing == STANDING_THEIRS || standing == STANDING_SLURM_BUSY));
}

static struct task *next_by_policy(int64_t now)
{
    int64_t period = MIN(fleet->settings.interval, WATCH_PERIOD);
    struct nodes urgent = {0}, watched = {0};
    bool watch_is_due = false;
    vec_each (entry, &fleet->troubled) {
        struct node *node = *entry;
        const struct slurm_view *slurm = &node->slurm;
        if (now < slurm->retry_at || !slurm->mentions || !slurm->partitions.count)
            continue;
        if (node->decision.verb || slurm->read_at < slurm->wanted_at) {
            vec_push(&urgent, node);
        } else if (is_watched(node) && slurm->partition_names) {
            vec_push(&watched, node);
            watch_is_due |= now - slurm->read_at >= period;
        }
    }
    struct task *task = urgent.count || watch_is_due ? xcalloc(1, sizeof *task) : NULL;
    if (task)
        *task = (struct task){urgent.count ? urgent : watched, plan_by_policy, free_task};
    if (!task || urgent.count)
        free(watched.items);
    return task;
}

void actuator_step(void)
{
    if (current.task || aggregator.stopping)
        return;
    current.read_at = clock_steady();
    if (current.waiting.count) {
        current.task = current.waiting.items[0];
        memmove(current.waiting.items, current.waiting.items + 1,
                --current.waiting.count * sizeof(struct task *));
    } else {
        current.task = next_by_policy(current.read_at);
    }
    *current.error.text = '\0';
    if (current.task)
        aggregator.slurm->read(&current.task->nodes, on_read, current.task);
}

void actuator_submit(struct task *task)
{
    vec_push(&current.waiting, task);
    aggregator_wake();
}

void actuator_stop(void)
{
    vec_each (task, &current.waiting)
        (*task)->finish(*task, &(struct changes){0}, "the aggregator is stopping");
    current.waiting.count = 0;
}
