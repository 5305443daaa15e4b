/* What several check types judge alike. */
#pragma once

#include "common/config/check.h"

enum certainty { MAY_PASS, CERTAIN };

/* Records a failure, a warning or nothing, as a key such as OnEcc says. */
void fault_set(struct result *result, const struct value *choice, enum certainty certainty,
               const char *summary, const char *detail_format, ...) PRINTF(5, 6);

/* Fails if no line of text fits the check's Contains, or one fits its Lacks. */
void fault_in_text(struct result *result, const struct check *check, const char *summary,
                   char *text);
