#include "agent/runner.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/daemon.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

enum {
    PATIENCE_MS = 5,      /* how long the queue waits for a busy worker */
    SLACK_MS = 250,       /* lets a probe that keeps its own deadline clean up and answer */
    ONE_SHOT_WORKERS = 2, /* someone waits for those, and no memory is kept */
};

struct order {
    size_t slot;
    unsigned flags;
};

struct worker {
    uv_poll_t poll;
    struct runner *runner;
    pid_t pid;
    int fd;
    struct slot *slot; /* NULL when idle */
    int64_t started_at, asked;
    bool killed, excused;
};

static struct probe probe_for(const struct runner *runner, const struct slot *slot, unsigned flags)
{
    return (struct probe){
        .check = slot->check,
        .setup = runner->setup,
        .root = "",
        .memory = slot->memory,
        .resident = runner->resident,
        .quick = flags & RUN_QUICK,
        .for_hook = flags & RUN_FOR_HOOK,
        .forget = flags & RUN_FORGET,
    };
}

static bool would_pass_after_forgetting(const struct slot *slot, struct probe probe)
{
    size_t size = slot->prober->memory_size;
    AUTO_FREE void *copy = memcpy(xcalloc(1, size), probe.memory, size);
    struct result result = {0};
    probe.memory = copy;
    probe.forget = probe.dry_run = true;
    probe.quick = false;
    slot->prober->probe(&probe, &result);
    return result.status == HEALTH_OK || result.status == HEALTH_WARN;
}

static _Noreturn void work(const struct runner *runner, int fd)
{
    process_detach(fd);
    prctl(PR_SET_NAME, "shealth-worker");
    for (struct order order; recv(fd, &order, sizeof order, 0) == sizeof order;) {
        const struct slot *slot = &runner->slots.items[order.slot];
        struct probe probe = probe_for(runner, slot, order.flags);
        struct result result = {.scope = slot->check->type->scope};
        slot->prober->probe(&probe, &result);
        result.latched = result.status == HEALTH_FAIL && slot->prober->latches &&
                         would_pass_after_forgetting(slot, probe);
        send(fd, &result, sizeof result, 0);
    }
    _exit(0);
}

static const struct slot *leader_of(const struct runner *runner, const struct slot *slot)
{
    return slot->prober->follows ? runner_find(runner, slot->prober->follows) : NULL;
}

static void track_failure(struct runner *runner, struct slot *slot, int64_t began)
{
    const struct slot *leader = leader_of(runner, slot);
    bool failing = slot->result.status == HEALTH_FAIL;
    slot->consequence = failing && leader && leader->result.status == HEALTH_FAIL;
    if (!failing || slot->consequence)
        slot->failing_since = 0;
    else if (!slot->failing_since)
        slot->failing_since = began;
    slot->confirmed =
        slot->failing_since &&
        (slot->result.certain || slot->probed_at - slot->failing_since >= slot->check->grace);
}

static void record(struct runner *runner, struct slot *slot, const struct result *result,
                   int64_t began, int64_t asked)
{
    const struct slot before = *slot;
    slot->answered = asked;
    slot->result.put_off = result->put_off;
    if (!result->skipped) {
        /* One fault of slurmd's must not drain by the back door. */
        const struct slot *leader = leader_of(runner, slot);
        bool only_warns = slot->check->action == ACTION_WARN || (leader && leader->softened);
        slot->softened = result->status == HEALTH_FAIL && only_warns;
        slot->result = *result;
        slot->known = true;
        slot->probed_at = clock_steady();
        if (slot->softened)
            slot->result.status = HEALTH_WARN;
        track_failure(runner, slot, began);
    }
    if (runner->on_probed)
        runner->on_probed(runner, slot, &before);
}

static void record_unknown(struct runner *runner, struct slot *slot, const char *cause)
{
    struct result result = {0};
    result_set(&result, HEALTH_UNKNOWN, SUMMARY("%s not checked", slot->check->name), "%s", cause);
    record(runner, slot, &result, clock_steady(), slot->asked);
}

static void record_timeout(struct runner *runner, struct slot *slot)
{
    struct probe probe = probe_for(runner, slot, 0);
    struct result result = {.scope = slot->check->type->scope};
    int64_t waited = clock_steady() - slot->hung_since;
    if (slot->prober->timed_out)
        slot->prober->timed_out(&probe, waited, &result);
    else
        result_set(&result, HEALTH_UNKNOWN, SUMMARY("%s not checked", slot->check->name),
                   "no answer for %s", units_duration(waited).text);
    if (slot->result.status != HEALTH_FAIL)
        slot->onset = slot->hung_since;
    /* It is still hanging, so this also answers whatever was asked meanwhile. */
    slot->queued = slot->queued && slot->queued_flags & RUN_FORGET;
    record(runner, slot, &result, slot->hung_since, slot->asked);
}

static void dismiss(struct worker *worker)
{
    vec_remove(&worker->runner->workers, worker);
    if (worker->slot)
        worker->slot->worker = NULL;
    uv_close((uv_handle_t *)&worker->poll, daemon_free_handle);
    close(worker->fd);
}

static void kill_worker(struct worker *worker)
{
    if (!worker->killed)
        kill(worker->pid, SIGKILL);
    worker->killed = true;
}

static void dispatch(uv_timer_t *timer);

static void dispatch_soon(struct runner *runner)
{
    uv_timer_start(&runner->timer, dispatch, 0, 0);
}

static void on_worker_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct worker *worker = poll->data;
    struct runner *runner = worker->runner;
    struct slot *slot = worker->slot;
    struct result result;
    ssize_t got = recv(worker->fd, &result, sizeof result, MSG_DONTWAIT);
    if ((got < 0 && errno == EAGAIN) || (got > 0 && (worker->killed || !slot)))
        return;
    dispatch_soon(runner);
    if (got != sizeof result) {
        dismiss(worker);
        if (slot && !worker->killed)
            record_unknown(runner, slot, "the probe crashed or was killed");
        return;
    }
    if (result.status == HEALTH_FAIL && !result.skipped && slot->result.status != HEALTH_FAIL)
        slot->onset = worker->started_at;
    worker->slot = NULL;
    slot->worker = NULL;
    if (!result.skipped)
        slot->hung_since = 0;
    if (slot->prober->disposable)
        dismiss(worker);
    record(runner, slot, &result, clock_steady(), worker->asked);
}

static struct worker *hire(struct runner *runner)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    pid_t pid = fork();
    if (pid == 0)
        work(runner, ends[1]);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    struct worker *worker = xcalloc(1, sizeof *worker);
    *worker = (struct worker){.runner = runner, .pid = pid, .fd = ends[0]};
    uv_poll_init(runner->timer.loop, &worker->poll, worker->fd);
    worker->poll.data = worker;
    uv_poll_start(&worker->poll, UV_READABLE, on_worker_readable);
    vec_push(&runner->workers, worker);
    return worker;
}

static struct worker *idle_worker(const struct runner *runner)
{
    vec_each (worker, &runner->workers)
        if (!(*worker)->slot && !(*worker)->killed)
            return *worker;
    return NULL;
}

static void start(struct runner *runner, struct slot *slot, struct worker *worker)
{
    slot->queued = false;
    if (!worker) {
        AUTO_FREE char *cause = xformat("cannot start a worker: %s", strerror(errno));
        record_unknown(runner, slot, cause);
        return;
    }
    const struct order order = {(size_t)(slot - runner->slots.items), slot->queued_flags};
    slot->worker = worker;
    worker->slot = slot;
    worker->started_at = clock_steady();
    worker->asked = slot->asked;
    worker->excused = false;
    send(worker->fd, &order, sizeof order, MSG_NOSIGNAL); /* a dead worker shows as an EOF */
}

static bool is_running(const struct worker *worker)
{
    return worker && worker->slot && !worker->killed;
}

static int64_t deadline_of(const struct worker *worker)
{
    return worker->started_at + worker->slot->check->timeout + SLACK_MS;
}

static void time_out_overdue(struct runner *runner, int64_t now)
{
    vec_each (slot, &runner->slots) {
        struct worker *worker = slot->worker;
        /* If we are late ourselves the whole node has stalled, which is not this check's doing. */
        if (is_running(worker) && now >= deadline_of(worker) + SECOND && !worker->excused) {
            worker->started_at = now;
            worker->excused = true;
        }
        if (is_running(worker) && now >= deadline_of(worker)) {
            kill_worker(worker);
            slot->hung_since = slot->hung_since ?: worker->started_at;
            record_timeout(runner, slot);
        }
        /* A worker that has outlived SIGKILL for so long is stuck in the kernel. */
        if (worker && worker->killed && slot->queued && now >= deadline_of(worker) + SECOND) {
            slot->hung_since = slot->hung_since ?: worker->started_at;
            record_timeout(runner, slot);
            slot->queued = false;
        }
    }
}

/* When the queue should stop waiting for the running probes. */
static int64_t patience_ends(const struct runner *runner)
{
    int64_t end = 0;
    if (!runner->resident && runner->workers.count < ONE_SHOT_WORKERS)
        return end;
    vec_each (worker, &runner->workers)
        if (is_running(*worker) && !(*worker)->slot->hung_since)
            end = MAX(end, (*worker)->started_at + PATIENCE_MS);
    return end;
}

static void dismiss_spare_workers(struct runner *runner)
{
    const struct worker *kept = idle_worker(runner);
    for (size_t i = runner->workers.count; i-- > 0;) {
        struct worker *worker = runner->workers.items[i];
        if (worker != kept && !worker->slot && !worker->killed)
            dismiss(worker);
    }
}

static void dispatch(uv_timer_t *timer)
{
    struct runner *runner = timer->data;
    int64_t now = clock_steady(), next = FOREVER;
    time_out_overdue(runner, now);
    vec_each (slot, &runner->slots) {
        if (slot->queued && !slot->worker) {
            struct worker *idle = idle_worker(runner);
            if (idle || now >= patience_ends(runner))
                start(runner, slot, idle ?: hire(runner));
            else
                next = MIN(next, patience_ends(runner));
        }
        if (is_running(slot->worker))
            next = MIN(next, deadline_of(slot->worker));
        else if (slot->worker && slot->queued)
            next = MIN(next, deadline_of(slot->worker) + SECOND);
    }
    dismiss_spare_workers(runner);
    if (next != FOREVER && !uv_is_active((uv_handle_t *)timer))
        uv_timer_start(timer, dispatch, (uint64_t)MAX(next - now, 1), 0);
}

void runner_request(struct runner *runner, struct slot *slot, unsigned flags)
{
    if (slot->queued) /* one probe serves both requests, and is quick only if both are */
        flags = ((flags | slot->queued_flags) & ~(unsigned)RUN_QUICK) |
                (flags & slot->queued_flags & RUN_QUICK);
    slot->queued = true;
    slot->queued_flags = flags;
    dispatch_soon(runner);
}

bool runner_owes(const struct slot *slot)
{
    return slot->queued || is_running(slot->worker);
}

struct slot *runner_find(const struct runner *runner, const char *name)
{
    vec_each (slot, &runner->slots)
        if (text_is(slot->check->name, name))
            return slot;
    return NULL;
}

void runner_init(struct runner *runner, uv_loop_t *loop, bool resident)
{
    *runner = (struct runner){.resident = resident};
    signal(SIGCHLD, SIG_IGN);
    daemon_timer(loop, &runner->timer, runner);
}

static struct slot new_slot(const struct check *check)
{
    struct slot slot = {.check = check, .prober = prober_of(check->type)};
    result_set(&slot.result, HEALTH_UNKNOWN, SUMMARY("%s not checked", check->name),
               "its first probe has not finished");
    return slot;
}

static size_t memory_room(const struct check *check)
{
    return roundup(prober_of(check->type)->memory_size, _Alignof(max_align_t));
}

static void free_slots(struct runner *runner)
{
    if (runner->memory)
        munmap(runner->memory, runner->memory_size);
    free(runner->slots.items);
}

void runner_use(struct runner *runner, const struct setup *setup)
{
    /* Each worker holds a copy of the old setup. */
    vec_each (worker, &runner->workers) {
        kill_worker(*worker);
        (*worker)->slot = NULL;
    }
    const struct checks *checks = runner->return_tests ? &setup->return_tests : &setup->checks;
    struct slot *slots = xcalloc(checks->count, sizeof *slots);
    size_t size = 1, used = 0;
    vec_each (check, checks)
        size += memory_room(check);
    char *memory = process_shared_memory(size);
    for (size_t i = 0; i < checks->count; i++) {
        const struct slot *old = runner_find(runner, checks->items[i].name);
        slots[i] = old ? *old : new_slot(&checks->items[i]);
        slots[i].check = &checks->items[i];
        slots[i].memory = memory + used;
        used += memory_room(slots[i].check);
        if (old)
            memcpy(slots[i].memory, old->memory, memory_room(slots[i].check));
        if (slots[i].worker)
            slots[i].worker->slot = &slots[i];
    }
    free_slots(runner);
    runner->setup = setup;
    runner->memory = memory;
    runner->memory_size = size;
    runner->slots.items = slots;
    runner->slots.count = checks->count;
}

void runner_close(struct runner *runner)
{
    while (runner->workers.count) {
        struct worker *worker = runner->workers.items[0];
        if (worker->slot)
            kill_worker(worker);
        dismiss(worker);
    }
    free(runner->workers.items);
    free_slots(runner);
    uv_close((uv_handle_t *)&runner->timer, NULL);
}

static void stop_when_done(struct runner *runner, struct slot *probed, const struct slot *before)
{
    (void)before;
    /* A follower may have finished before the check that explains it. */
    vec_each (slot, &runner->slots)
        if (text_is(slot->prober->follows, probed->check->name)) {
            if (probed->softened && slot->result.status == HEALTH_FAIL)
                slot->result.status = HEALTH_WARN;
            track_failure(runner, slot, slot->probed_at);
        }
    vec_each (slot, &runner->slots)
        if (runner_owes(slot))
            return;
    uv_stop(runner->timer.loop);
}

static void stop_loop(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

struct slot *runner_once(const struct setup *setup, unsigned flags, int64_t limit)
{
    uv_loop_t loop;
    uv_timer_t timer;
    struct runner runner;
    must(uv_loop_init(&loop) == 0 ? &loop : NULL);
    runner_init(&runner, &loop, false);
    runner_use(&runner, setup);
    runner.on_probed = stop_when_done;
    bool any = false;
    vec_each (slot, &runner.slots)
        if (!(flags & RUN_QUICK) || slot->prober->before_jobs) {
            runner_request(&runner, slot, flags);
            any = true;
        }
    uv_timer_init(&loop, &timer);
    uv_timer_start(&timer, stop_loop, any ? (uint64_t)limit : 0, 0);
    uv_run(&loop, UV_RUN_DEFAULT);

    struct slot *slots = xcalloc(runner.slots.count, sizeof *slots);
    memcpy(slots, runner.slots.items, runner.slots.count * sizeof *slots);
    runner_close(&runner);
    uv_close((uv_handle_t *)&timer, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    signal(SIGCHLD, SIG_DFL);
    return slots;
}
