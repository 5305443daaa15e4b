/* A site's own table of benchmarks, judged by the aggregator's rule. */
#pragma once

#include <jansson.h>

#include "common/err.h"

/* The document that `shealth diff --json` prints, or NULL. tolerance is a percentage. */
json_t *diff_csv(const char *path, bool lower_is_better, double tolerance, struct err *err);
