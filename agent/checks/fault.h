/* What several check types judge alike. */
#pragma once

#include "common/config/check.h"

/* A row of keys that lets a site choose what one kind of fault does. */
#define FAULT_KEY(name, help)                              \
    {                                                      \
        name, KIND_CHOICE, help, "drain", "drain,warn,off" \
    }

enum certainty { MAY_PASS, CERTAIN };

/* Records a failure, a warning or nothing, as that key says. */
void fault_set(struct result *result, const struct value *choice, enum certainty certainty,
               const char *summary, const char *detail_format, ...) PRINTF(5, 6);

/* Fails if no line of text fits the check's Contains, or one fits its Lacks. */
void fault_in_text(struct result *result, const struct check *check, const char *summary,
                   char *text);
