/* Rows about single nodes, folded into host lists wherever the rest of the row is equal. */
#pragma once

#include <jansson.h>

#include "common/base.h"

enum { FOLD_COLUMNS = 5 };

struct fold {
    char *cells[FOLD_COLUMNS];
    struct strings nodes;
    char *detail; /* NULL once the nodes' details differ */
};

/* In the order of their first nodes. Zeroed, it is empty. */
struct folding {
    VEC(struct fold) folds;
    json_t *positions;
};

#define AUTO_FOLDING CLEANUP(folding_free)
/* Unused cells are NULL. The detail does not keep rows apart. */
void folding_add(struct folding *folding, const char *node, const char *detail,
                 const char *const cells[FOLD_COLUMNS]);
void folding_free(struct folding *folding);
