/* `shealth report --events`: the report on a site's own records, with no aggregator. */
#pragma once

#include "cli/command.h"
#include "cli/output.h"
#include "common/err.h"

/* What the aggregator would answer, as a new reference; or NULL. */
json_t *events_report(const struct invocation *invocation, struct err *err);
