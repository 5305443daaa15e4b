/* The read-only page on WebListen. */
#pragma once

#include "aggregator/control/context.h"

int web_start(struct context *shared, struct err *err);
void web_stop(void);
