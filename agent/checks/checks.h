/* How each type of check is probed: one file here, and one row in table.c. */
#pragma once

#include "common/config/types.h"

/* One run of a check, in a worker process that may hang or be killed at any point. */
struct probe {
    const struct check *check;
    const struct setup *setup;
    const char *root; /* goes before /proc, /sys and /dev; "" except in unit tests */
    void *memory;     /* memory_size bytes, zeroed at first, kept from probe to probe */
    bool resident;    /* run by the agent, so there will be a next probe */
    bool quick;       /* touch no server: if all looks well, set result->skipped and return */
    bool for_hook;    /* slurmd may be waiting for this probe, so ask it nothing */
    bool forget;      /* a person has resumed the node: drop what was latched */
    bool dry_run;     /* memory is a copy, and nothing may be saved */
};

struct prober {
    const struct check_type *type;
    void (*probe)(const struct probe *probe, struct result *result);
    /* The rest is optional. */

    /* The result when the probe misses its deadline; without this it is unknown. It runs in the
     * agent and must do no I/O. waited is how long the check has had no answer. */
    void (*timed_out)(const struct probe *probe, int64_t waited, struct result *result);

    size_t memory_size;
    bool disposable;     /* the worker ends after the probe: it loads a library or changes user */
    bool before_jobs;    /* the Prolog hook runs it, quick */
    bool latches;        /* a failure may rest on past events, which probe->forget drops */
    const char *follows; /* while that check fails, a failure here is only its consequence */
    /* A quick probe runs when the kernel signals this file: POLLPRI, or POLLIN for new data. */
    const char *wake_file;
    short wake_events;
};

/* Every type that nodes run has one. */
const struct prober *prober_of(const struct check_type *type);

/* From now on the dns check, whose memory this is, resolves that peer in every round. */
void dns_keep_in_sample(void *memory, const char *peer);
