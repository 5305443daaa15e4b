#include "cli/folding.h"

#include <stdlib.h>

#include "common/text.h"

void folding_add(struct folding *folding, const char *node, const char *detail,
                 const char *const cells[FOLD_COLUMNS])
{
    AUTO_STRINGS struct strings parts = {0};
    for (size_t i = 0; i < FOLD_COLUMNS; i++)
        strings_add(&parts, cells[i] ?: "");
    AUTO_FREE char *key = strings_join(&parts, "\n");
    folding->positions = folding->positions ?: json_object();
    const json_t *known = json_object_get(folding->positions, key);
    size_t position = known ? (size_t)json_integer_value(known) : folding->folds.count;
    if (!known) {
        struct fold added = {.detail = xstrdup(detail)};
        for (size_t i = 0; i < FOLD_COLUMNS; i++)
            added.cells[i] = xstrdup(parts.items[i]);
        vec_push(&folding->folds, added);
        json_object_set_new_nocheck(folding->positions, key, json_integer((json_int_t)position));
    }
    struct fold *fold = &folding->folds.items[position];
    strings_add(&fold->nodes, node);
    if (!text_is(fold->detail, detail))
        xreplace(&fold->detail, NULL);
}

void folding_free(struct folding *folding)
{
    vec_each (fold, &folding->folds) {
        for (size_t i = 0; i < FOLD_COLUMNS; i++)
            free(fold->cells[i]);
        strings_free(&fold->nodes);
        free(fold->detail);
    }
    free(folding->folds.items);
    json_decref(folding->positions);
    *folding = (struct folding){0};
}
