/* Prometheus metrics on MetricsListen. */
#pragma once

#include "aggregator/control/context.h"

int metrics_start(struct context *shared, struct err *err);
void metrics_count(const struct event *event);
void metrics_stop(void);
