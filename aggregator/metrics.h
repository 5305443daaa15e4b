/* /metrics for Prometheus, if MetricsListen is set. docs/monitoring.md lists the series. */
#pragma once

#include "aggregator/fleet.h"
#include "common/err.h"

int metrics_start(struct err *err);
void metrics_count(const struct event *event);
void metrics_stop(void);
