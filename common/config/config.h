/* shealth.conf: one file for the whole cluster. A bad line is skipped whole and noted in
 * .problems; each program decides whether it can go on without it. */
#pragma once

#include "common/config/check.h"

enum { CONFIG_MAX_LINES = 16384 };

/* PartitionName=NAME, with MaxDrained= or Mode= */
struct partition_line {
    const struct kv_line *line;
    struct values values;
};

struct config {
    char *path;
    bool found; /* it is no mistake to have no file in the default place */
    struct kv_file file;
    struct values values; /* config_keys */
    struct checks checks; /* every Check= line, for whichever nodes */
    VEC(struct partition_line) partitions;
    struct strings problems; /* "FILE:LINE: cause" */
    /* What they may be about: checks' names or types, "all", or "resume" for a test of return.
     * "config" is there if there is any. */
    struct strings misconfigured;
};

extern const struct key config_keys[];

/* path may be NULL: then $SHEALTH_CONF, then the default. Fails if the file cannot be read, and
 * leaves the defaults. Call config_free() either way. */
int config_read(struct config *config, const char *path, struct err *err);
void config_free(struct config *config);
/* Whether the file has been edited, created or removed since it was read. */
bool config_changed(const struct config *config);

const char *config_text(const struct config *config, const char *key); /* NULL if not set */
/* A count, a duration in milliseconds, or 1 for yes. */
int64_t config_number(const struct config *config, const char *key);
/* How many nodes of a partition of this size may be drained automatically at one time. */
size_t config_budget(const struct config *config, const char *partition, size_t nodes);

bool config_has_own_budget(const struct config *config, const char *partition);
enum mode config_partition_mode(const struct config *config, const char *partition);
/* Of the settings that matter to a node, however they are laid out. 0 only if there is no file. */
uint64_t config_digest(const struct config *config);
