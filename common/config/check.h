/* A check is a type with values for its keys, from a Check= line or from the type's own defaults.
 * A type says what can be configured; how it is probed is the agent's business. */
#pragma once

#include "common/config/keys.h"
#include "common/result.h"

enum { MAX_CHECKS = 1024, CHECK_NAME_SIZE = 256 }; /* checks on one node */

enum action { ACTION_DRAIN, ACTION_WARN, ACTION_OFF };
enum better { BETTER_UNSET, BETTER_HIGHER, BETTER_LOWER }; /* these two go over the wire */
enum on_outlier { ON_OUTLIER_WARN, ON_OUTLIER_DRAIN, ON_OUTLIER_OFF };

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
    enum mode mode;
};

struct checks {
    struct check *items;
    size_t count, room;
};

struct check_type {
    const char *name, *help;
    /* The rest is optional. */
    const struct key *keys;
    const char *target;  /* the key whose value completes the check's name */
    enum scope scope;    /* SCOPE_SHARED checks are also spread over the interval */
    bool own_hardware;   /* a fault is the node's own, unless many nodes say the very same */
    bool by_aggregator;  /* no node runs it */
    int64_t min_timeout; /* lengthens the file's Timeout, but not the check's own */

    /* Adds the checks that run with no configuration, through checks_add(). */
    void (*defaults)(const struct setup *setup, struct checks *checks);
    /* Refuses keys that make no sense together. Runs on any host, and must do no I/O. */
    int (*validate)(const struct check *check, struct err *err);
};

extern const struct check_type *const check_types[]; /* ends with NULL */
extern const struct key check_common_keys[];

/* "disk:/tmp" and "disk" both give the disk type. NULL if there is none, as from a newer agent. */
const struct check_type *check_type_of(const char *check_name);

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
/* Whether its line is for some nodes only. */
bool check_has_selector(const struct check *check);

/* Of a Check= or PartitionName= line. */
enum mode mode_of(const struct values *values);

/* Whether a check's name is pattern, or pattern is its type: "disk" covers "disk:/tmp". */
bool check_name_matches(const char *pattern, const char *name);
