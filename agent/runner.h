/* Runs probes in worker processes, so that nothing they touch can block the caller's loop.
 *
 * Probes take turns in one worker, which is cheapest; when one lingers, another worker takes over
 * the queue. A worker that misses its deadline is killed. If it is stuck in the kernel its check
 * is not probed again until it is gone, so a dead file server costs one process. */
#pragma once

#include <uv.h>

#include "agent/checks/checks.h"

enum run_flags { RUN_QUICK = 1, RUN_FOR_HOOK = 2, RUN_FORGET = 4 }; /* see struct probe */

/* A check and what is known about it. */
struct slot {
    const struct check *check;
    const struct prober *prober;
    struct result result;
    bool known;         /* it has been probed */
    bool consequence;   /* it fails because the check that it follows does */
    bool confirmed;     /* the failure is certain, or has been seen to outlast Grace */
    bool softened;      /* it fails, but Action=warn makes that a warning */
    bool files_counted; /* see full_disks.h */
    int64_t failing_since, probed_at;
    int64_t onset; /* when the first probe of this failure began */
    /* Set .asked before a request; it is copied to .answered by a probe that began afterwards. */
    int64_t asked, answered;

    /* The runner's own. */
    struct worker *worker;
    void *memory;
    bool queued;
    unsigned queued_flags;
    int64_t hung_since;
};

struct runner {
    const struct setup *setup;
    VEC(struct slot) slots;
    /* Optional. Called after each probe; before is the slot as it was. */
    void (*on_probed)(struct runner *runner, struct slot *slot, const struct slot *before);
    bool resident;
    bool return_tests; /* it runs those, and not the usual checks */

    /* The runner's own. */
    uv_timer_t timer;
    VEC(struct worker *) workers;
    void *memory; /* of all slots, shared with the workers */
    size_t memory_size;
};

/* The process must not wait for children of its own: SIGCHLD is ignored from here on. */
void runner_init(struct runner *runner, uv_loop_t *loop, bool resident);
/* Switches to these checks, keeping what is known of those with the same name. All slots move. */
void runner_use(struct runner *runner, const struct setup *setup);
void runner_request(struct runner *runner, struct slot *slot, unsigned flags);
/* Whether a requested probe has yet to finish. */
bool runner_owes(const struct slot *slot);
struct slot *runner_find(const struct runner *runner, const char *name);
/* The memory must last until the loop has run again. */
void runner_close(struct runner *runner);

/* For a program with no loop: probes each check once (with RUN_QUICK, those that precede jobs),
 * giving up after limit. Returns the slots of setup->checks, for the caller to free. */
struct slot *runner_once(const struct setup *setup, unsigned flags, int64_t limit);
