/* The shealth.conf being written. It holds real checks, set through the parser's own tables, so
 * that whatever it prints can be read back. */
#pragma once

#include "common/config/check.h"

struct entry {
    struct check check; /* .type is NULL for comments alone */
    char *plain_name;   /* before it was numbered */
    struct strings comments;
};

struct draft {
    VEC(struct entry) entries;
    size_t checks, for_all_nodes;
};

/* Fails if the key does not take the text, or no line of shealth.conf can hold it. */
int draft_set(struct check *check, const char *key, const char *text, struct err *err);
/* Takes the check over. In shealth.conf a line replaces an earlier one of the same name, while in
 * NHC both count: so the two are merged or, if they cannot be, the later gets a number. */
void draft_add(struct draft *draft, struct check *check, const struct strings *comments);
void draft_comment(struct draft *draft, const struct strings *comments);
void draft_print(struct draft *draft);
void draft_free(struct draft *draft);
