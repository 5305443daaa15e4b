/* The grammar of slurm.conf, which shealth.conf and topology.conf share: Key=value pairs,
 * comments, continued lines and Include. A BOM, any line end and no-break spaces are accepted.
 * Only a line's first pair is split at once: a node reads few of a large cluster's lines. */
#pragma once

#include "common/err.h"

enum {
    KV_MAX_BYTES = 64 << 20, /* of a file with all that it includes */
    KV_MAX_FILES = 4096,
    KV_MAX_DEPTH = 16,
};

struct kv_line {
    const char *key, *value; /* the first pair; NULL if the line does not start with one */
    const char *rest;        /* what follows, for kv_next() and kv_get() */
    const char *file;
    unsigned number;
};

struct kv_source {
    char *path, *text;
    uint64_t stamp;
};

struct kv_file {
    VEC(struct kv_line) lines;
    VEC(struct kv_source) sources; /* the main file first */
    struct strings skipped;        /* "FILE:LINE: cause" for each Include that cannot be read */
    bool takes_globs;
    struct strings globs;
    uint64_t matches; /* a hash of the names that they matched */
    size_t bytes;
};

/* Fails only if a file cannot be read. Call kv_free() either way. */
int kv_read(struct kv_file *file, const char *path, struct err *err);
/* The same for shealth.conf: it goes on past an Include that cannot be read, and unlike Slurm it
 * takes a glob there. */
int kv_read_leniently(struct kv_file *file, const char *path, struct err *err);
void kv_free(struct kv_file *file);
/* Whether any of the files has been edited since it was read, or a glob matches others. */
bool kv_changed(const struct kv_file *file);

/* Splits the next pair off, in place. Returns 1, 0 at the end, or -1 on a mistake. */
int kv_next(char **cursor, char **key, char **value, struct err *err);
/* A copy of the last value of key in the rest of the line, or NULL. */
char *kv_get(const struct kv_line *line, const char *key);
/* Whether the line starts with this key, in any letter case. */
bool kv_is(const struct kv_line *line, const char *key);
