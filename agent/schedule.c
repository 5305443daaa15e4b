#include "agent/schedule.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/daemon.h"
#include "common/text.h"

#define REPROBE_PERIOD (3 * SECOND) /* of a failure that waits out Grace */
#define MIN_WAKE_GAP (SECOND / 10)  /* a storm of mounts or kernel messages probes no faster */
enum { MAX_READS_PER_WAKE = 4096 };

struct process_watch {
    uv_poll_t poll;
    struct schedule *schedule;
    size_t slot;
    int fd;
};

struct plan {
    int64_t due;
    pid_t pid;
    struct process_watch *watch;
};

struct wake_file {
    uv_poll_t poll;
    struct schedule *schedule;
    const char *path;
    int fd, events;
    bool signalled;
    int64_t resting_until;
};

static int64_t until_boundary(int64_t interval, int64_t offset)
{
    int64_t wait = interval - (clock_wall() + offset) % interval;
    /* The timer may have fired a moment before the boundary that it was set for. */
    return wait < interval / 10 ? wait + interval : wait;
}

int64_t schedule_next_turn(const struct setup *setup, int64_t interval)
{
    return until_boundary(interval, text_spread(0, setup->node.name) % interval);
}

static int64_t next_round(const struct runner *runner, const struct slot *slot)
{
    int64_t interval = slot->check->interval;
    bool shared = (slot->known ? slot->result.scope : slot->check->type->scope) == SCOPE_SHARED;
    return clock_steady() +
           (shared ? schedule_next_turn(runner->setup, interval) : until_boundary(interval, 0));
}

static void wake_checks(struct wake_file *file, int64_t now)
{
    struct runner *runner = file->schedule->runner;
    file->signalled = false;
    file->resting_until = now + MIN_WAKE_GAP;
    vec_each (slot, &runner->slots)
        if (text_is(slot->prober->wake_file, file->path))
            runner_request(runner, slot, slot->result.status == HEALTH_OK ? RUN_QUICK : 0);
}

static void on_timer(uv_timer_t *timer)
{
    struct schedule *schedule = timer->data;
    struct runner *runner = schedule->runner;
    int64_t now = clock_steady(), next = FOREVER;
    for (size_t i = 0; i < schedule->plans.count; i++) {
        struct plan *plan = &schedule->plans.items[i];
        struct slot *slot = &runner->slots.items[i];
        if (plan->due <= now + 2) {
            plan->due = next_round(runner, slot);
            runner_request(runner, slot, 0);
        }
        next = MIN(next, plan->due);
    }
    vec_each (entry, &schedule->files) {
        struct wake_file *file = *entry;
        if (file->signalled && file->resting_until > now)
            next = MIN(next, file->resting_until);
        else if (file->signalled)
            wake_checks(file, now);
    }
    daemon_after(timer, MAX(next - now, 1), on_timer);
}

/* The file is polled without a break: the mount table forgets a change made during one. */
static void on_wake_file(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct wake_file *file = (struct wake_file *)poll;
    char record[8192];
    for (int i = 0; file->events == UV_READABLE && i < MAX_READS_PER_WAKE; i++)
        if (read(file->fd, record, sizeof record) <= 0 && errno != EPIPE)
            break;
    if (!file->signalled)
        daemon_after(&file->schedule->timer, 0, on_timer);
    file->signalled = true;
}

static void watch_file(struct schedule *schedule, const struct prober *prober)
{
    vec_each (file, &schedule->files)
        if (text_is((*file)->path, prober->wake_file))
            return;
    int fd = open(prober->wake_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct wake_file *file = xcalloc(1, sizeof *file);
    if (fd < 0 || uv_poll_init(schedule->timer.loop, &file->poll, fd) < 0) {
        close_at(&fd);
        free(file);
        return;
    }
    file->schedule = schedule;
    file->path = prober->wake_file;
    file->fd = fd;
    file->events = prober->wake_events == POLLPRI ? UV_PRIORITIZED : UV_READABLE;
    if (file->events == UV_READABLE)
        lseek(fd, 0, SEEK_END);
    uv_poll_start(&file->poll, file->events, on_wake_file);
    vec_push(&schedule->files, file);
}

static void unwatch_process(struct plan *plan)
{
    if (!plan->watch)
        return;
    uv_close((uv_handle_t *)&plan->watch->poll, daemon_free_handle);
    close(plan->watch->fd);
    plan->watch = NULL;
}

static void on_process_ended(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    const struct process_watch *watch = (struct process_watch *)poll;
    struct schedule *schedule = watch->schedule;
    runner_request(schedule->runner, &schedule->runner->slots.items[watch->slot], 0);
    unwatch_process(&schedule->plans.items[watch->slot]);
}

static void watch_process(struct schedule *schedule, size_t slot, pid_t pid)
{
    struct plan *plan = &schedule->plans.items[slot];
    if (!pid || pid == plan->pid)
        return;
    unwatch_process(plan);
    plan->pid = pid;
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0) /* before Linux 5.3, the interval has to do */
        return;
    plan->watch = xcalloc(1, sizeof *plan->watch);
    *plan->watch = (struct process_watch){.schedule = schedule, .slot = slot, .fd = fd};
    uv_poll_init(schedule->timer.loop, &plan->watch->poll, fd);
    uv_poll_start(&plan->watch->poll, UV_READABLE, on_process_ended);
}

void schedule_probed(struct schedule *schedule, struct slot *slot, const struct slot *before)
{
    struct runner *runner = schedule->runner;
    size_t index = (size_t)(slot - runner->slots.items);
    watch_process(schedule, index, slot->result.watch_pid);
    if (before->known && slot->result.status != before->result.status)
        vec_each (follower, &runner->slots)
            if (text_is(follower->prober->follows, slot->check->name))
                runner_request(runner, follower, 0);

    struct plan *plan = &schedule->plans.items[index];
    int64_t due = plan->due;
    if (!before->known)
        plan->due = next_round(runner, slot);
    if (slot->failing_since && !slot->confirmed) {
        int64_t now = clock_steady(), grace_ends = slot->failing_since + slot->check->grace + 3;
        /* Grace can end unconfirmed, when a probe is skipped. */
        plan->due =
            MIN(plan->due, MIN(now + REPROBE_PERIOD, grace_ends > now ? grace_ends : FOREVER));
    }
    if (plan->due != due)
        daemon_after(&schedule->timer, 0, on_timer);
}

static void clear(struct schedule *schedule)
{
    vec_each (plan, &schedule->plans)
        unwatch_process(plan);
    vec_each (file, &schedule->files) {
        uv_close((uv_handle_t *)&(*file)->poll, daemon_free_handle);
        close((*file)->fd);
    }
    schedule->plans.count = schedule->files.count = 0;
}

void schedule_restart(struct schedule *schedule)
{
    clear(schedule);
    vec_each (slot, &schedule->runner->slots) {
        vec_push(&schedule->plans, (struct plan){0});
        if (slot->prober->wake_file)
            watch_file(schedule, slot->prober);
    }
    on_timer(&schedule->timer);
}

void schedule_init(struct schedule *schedule, struct runner *runner, uv_loop_t *loop)
{
    *schedule = (struct schedule){.runner = runner};
    daemon_timer(loop, &schedule->timer, schedule);
}

void schedule_close(struct schedule *schedule)
{
    clear(schedule);
    free(schedule->plans.items);
    free(schedule->files.items);
    uv_close((uv_handle_t *)&schedule->timer, NULL);
}
