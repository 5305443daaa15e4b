/* Slurm's host lists: n[01-04,9],r[1-2]n[1-2]. Order and duplicates are kept, and n1 is not n01.
 * Only hostlist_expand() expands, so that a large cluster costs its nodes nothing. */
#pragma once

#include <sys/types.h>

#include "common/err.h"

enum {
    HOST_NAME_SIZE = 256,
    HOSTLIST_MAX_HOSTS = 262144, /* four times Slurm's largest cluster */
};

/* Validates the list, and returns how many names it holds or -1. */
ssize_t hostlist_count(const char *list, struct err *err);
/* Calls back with each name, in a buffer that is reused. The list must be valid. */
void hostlist_each(const char *list, void (*visit)(const char *name, void *data), void *data);
/* Appends the names. */
int hostlist_expand(const char *list, struct strings *names, struct err *err);
/* The position of name in the list, or -1. An invalid list holds nothing. */
ssize_t hostlist_find(const char *list, const char *name);
bool hostlist_at(const char *list, size_t position, char name[HOST_NAME_SIZE]);
/* A short, sorted list of the names without duplicates. The caller frees it. */
char *hostlist_fold(const struct strings *names);
