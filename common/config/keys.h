/* Typed settings. One table of keys serves the parser, `shealth config` and `shealth checks`. */
#pragma once

#include "common/keyvalue.h"

enum kind {
    KIND_TEXT,
    KIND_PATH,   /* absolute; stored without repeated or final slashes */
    KIND_BOOL,   /* yes or no; number is 1 or 0 */
    KIND_CHOICE, /* one of .choices; number is its position */
    KIND_NUMBER, /* 1.5 */
    KIND_COUNT,  /* 8, 10k */
    KIND_COUNT_OR_PERCENT,
    KIND_PERCENT,
    KIND_PORT,
    KIND_LISTEN, /* PORT or ADDRESS:PORT; number is the port */
    KIND_URL,    /* http://, https:// or unix:/PATH */
    KIND_SIZE,   /* number is in bytes */
    KIND_SIZE_OR_PERCENT,
    KIND_DURATION, /* number is in milliseconds */
    KIND_PERIOD,   /* a duration from 100 ms to a day */
    KIND_DURATION_OR_NEVER,
    KIND_NODES, /* a host list, names with * and ?, or /REGEX/ */
    KIND_REGEX, /* POSIX extended */
};

/* A table of keys ends with a zeroed one. */
struct key {
    const char *name;
    enum kind kind;
    const char *help;
    const char *fallback; /* the default as a user would write it, or NULL */
    const char *choices;  /* "drain,warn,off" */
    bool required;
};

struct value {
    const struct key *key;
    char *text; /* NULL when it is not set and has no default */
    double number;
    bool percent;
    const struct kv_line *line; /* where it was set; NULL for a default */
};

struct values {
    struct value *items;
    size_t count, room;
};

/* Adds a value for each key, at its default. */
void values_declare(struct values *values, const struct key *keys);
/* An error names the key and the cause, and for an unknown key the nearest spelling. */
int values_set(struct values *values, const char *name, const char *text,
               const struct kv_line *line, struct err *err);
/* Takes over every value that a line has set in source. */
void values_overlay(struct values *values, const struct values *source);
/* The key must have been declared. */
const struct value *values_get(const struct values *values, const char *name);
void values_free(struct values *values);

/* The number, or that percentage of total. */
double value_of_total(const struct value *value, double total);
/* Whether a KIND_NODES value selects the node. */
bool value_selects(const struct value *value, const char *node);
/* Whether it selects any of them. */
bool value_selects_any(const struct value *value, const struct strings *nodes);
/* What a key takes, for a reference: "size|N%". */
const char *key_syntax(const struct key *key);
