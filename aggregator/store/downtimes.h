/* When each node was out of service, and for which times there is data at all. */
#pragma once

#include "aggregator/core/outages.h"
#include "aggregator/store/history.h"

void downtimes_save(struct sql *sql, const struct service_log *log);
void downtimes_load(struct sql *sql, struct fleet *fleet);
/* Keeps five years. */
void downtimes_prune(struct sql *sql);

/* Adds all that a report on the filter's nodes and period needs. A pause in the data of up to
 * `tolerance` is no gap. */
int downtimes_read(struct sql *sql, const struct history_filter *filter, int64_t tolerance,
                   struct outages *outages, struct err *err);
/* Until then the data is from an earlier release, which knew only its own drains. 0 if none is. */
int64_t downtimes_only_ours_until(struct sql *sql);

/* The time of day since which Slurm has been watched for this long in all, or 0 if it has not. */
int64_t downtimes_covered_since(struct sql *sql, int64_t length);
