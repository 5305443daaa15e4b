/* The history's lines, in the daemon's own log too. */
#pragma once

#include "aggregator/core/fleet.h"

void event_log(const struct event *event);
