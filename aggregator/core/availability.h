/* The figures of `shealth report`, from the aggregator's outages or from a file of events. No I/O,
 * and no state but its arguments, so any thread may call it. docs/report.md defines them. */
#pragma once

#include <jansson.h>

#include "aggregator/core/outages.h"
#include "common/err.h"

enum grouping { BY_CAUSE, BY_NODE, BY_PARTITION, BY_SWITCH, BY_MONTH, BY_DAY };

struct report_scope {
    int64_t since, until;
    size_t node_count; /* at least as many as the outages know */
    enum grouping by;
};

#define REPORT_PERIOD (30 * DAY) /* unless another is asked for */

/* No word, or an empty one, means by cause. */
int availability_grouping(const char *word, enum grouping *by, struct err *err);
/* The outages must have been joined. If they keep their words, the report lists each of them. */
json_t *availability_report(const struct outages *outages, const struct report_scope *scope);
