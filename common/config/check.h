/* A check type is a descriptor: one file in agent/checks/ and one row of check_types. A check is
 * a type with values for its keys, from a Check= line or from the type's own defaults. */
#pragma once

#include "common/config/keys.h"
#include "common/result.h"

enum { MAX_CHECKS = 1024, CHECK_NAME_SIZE = 256 }; /* checks on one node */

enum action { ACTION_DRAIN, ACTION_WARN, ACTION_OFF };

struct setup;

struct check {
    const struct check_type *type;
    char *name;                 /* "type" or "type:target" */
    struct values values;       /* the type's keys, then check_common_keys */
    const struct kv_line *line; /* NULL for a default check */
    /* Filled in by setup_plan(), from the values or the file's own settings. */
    int64_t interval, timeout, grace;
    enum action action;
    bool drain_in_incident;
};

struct checks {
    struct check *items;
    size_t count, room;
};

/* One run of a check, in a worker process that may hang or be killed at any point. */
struct probe {
    const struct check *check;
    const struct setup *setup;
    const char *root; /* goes before /proc, /sys and /dev; "" except in unit tests */
    void *memory;     /* type->memory_size bytes, zeroed at first, kept from probe to probe */
    bool resident;    /* run by the agent, so there will be a next probe */
    bool quick;       /* touch no server: if all looks well, set result->skipped and return */
    bool for_hook;    /* slurmd may be waiting for this probe, so ask it nothing */
    bool forget;      /* a person has resumed the node: drop what was latched */
};

struct check_type {
    const char *name, *help;
    const struct key *keys;
    const char *target; /* the key whose value completes the check's name, or NULL */
    enum scope scope;   /* SCOPE_SHARED checks are also spread over the interval */

    void (*probe)(const struct probe *probe, struct result *result);
    /* The rest is optional. */

    /* The result when the probe misses its deadline; without this it is unknown. It runs in the
     * agent and must do no I/O. waited is how long the check has had no answer. */
    void (*timed_out)(const struct probe *probe, int64_t waited, struct result *result);
    /* Adds the checks that run with no configuration, through checks_add(). */
    void (*defaults)(const struct setup *setup, struct checks *checks);
    /* Refuses keys that make no sense together. Runs on any host, and must do no I/O. */
    int (*validate)(const struct check *check, struct err *err);

    size_t memory_size;
    int64_t min_timeout; /* lengthens the file's Timeout, but not the check's own */
    bool disposable;     /* the worker ends after the probe: it loads a library or changes user */
    bool before_jobs;    /* the Prolog hook runs it, quick */
    const char *follows; /* while that check fails, a failure here is only its consequence */
    /* A quick probe runs when the kernel signals this file: POLLPRI, or POLLIN for new data. */
    const char *wake_file;
    short wake_events;
};

/* Ends with NULL. Every program that reads shealth.conf links it, from agent/checks/. */
extern const struct check_type *const check_types[];
extern const struct key check_common_keys[];

void check_init(struct check *check, const struct check_type *type);
/* Gives the check its name, once its values are set. */
void check_name(struct check *check);
void check_free(struct check *check);

/* Adds a default check. The arguments are key, value, key, value..., NULL; a NULL value is left
 * unset. */
void checks_add(struct checks *checks, const struct check_type *type, ...)
    __attribute__((sentinel));
/* Takes the check over, in place of any other of the same name. */
void checks_put(struct checks *checks, struct check *check);
void checks_free(struct checks *checks);

const struct value *check_value(const struct check *check, const char *key);
const char *check_text(const struct check *check, const char *key); /* NULL if not set */
bool check_flag(const struct check *check, const char *key);

/* Whether a check's name is pattern, or pattern is its type: "disk" covers "disk:/tmp". */
bool check_name_matches(const char *pattern, const char *name);
