/* The part of bash that NHC's configurations use: quotes, variables and arithmetic. Nothing is
 * executed, and anything else is refused with its cause. */
#pragma once

#include "common/err.h"

struct variable {
    char *name, *value; /* value is NULL if it cannot be known here */
    char *target;       /* the nodes that it was set for */
    bool exported;
};

struct variables {
    struct variable *items;
    size_t count, room;
};

struct words {
    struct strings all;
    /* Some words may be multiples of a node's "core" or "thread" count. They hold the factor. */
    const char *per;
    size_t scaled;
    struct err unknown; /* if not empty, why some word's value is wrong */
};

int shell_split(const struct variables *variables, const char *target, const char *text,
                struct words *words, struct err *err);
/* The length of NAME if the word is NAME=VALUE, else 0. */
size_t shell_assignment(const char *word);
int shell_assign(struct variables *variables, const char *target, const char *assignment,
                 bool known, bool exported, struct err *err);
/* Its last setting, for whichever nodes, or NULL. */
const struct variable *shell_find(const struct variables *variables, const char *name);
/* Its value for all of these nodes, or NULL. */
const char *shell_value(const struct variables *variables, const char *target, const char *name);
/* Whether a program that NHC starts gets the variable. */
bool shell_exports(const struct variables *variables, const char *name);
/* As one word, for bash and for a command check's Run alike. The caller frees it. */
char *shell_quote(const char *text);
void variables_free(struct variables *variables);
