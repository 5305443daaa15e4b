/* Counts lines by their kind, in bounded memory. Lines that start alike but for their numbers are
 * of one kind. A zeroed variety is empty. */
#pragma once

#include "cli/doctor/nameset.h"

struct kind {
    uint64_t lines;
    char *example;
};

struct variety {
    struct nameset shapes;
    VEC(struct kind) kinds;
    uint64_t lines;
};

/* The example is kept if the text is the first of its kind. */
void variety_add(struct variety *variety, const char *text, const char *example);
/* Appends "7 lines like this one" + joint + example for the commonest kinds, and counts the rest.
 * Call it once. */
void variety_describe(struct variety *variety, size_t most, const char *joint, struct strings *out);
void variety_free(struct variety *variety);
