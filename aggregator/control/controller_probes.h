/* What slurmctld needs of this host, its munged and its StateSaveLocation, as notices. */
#pragma once

#include "aggregator/control/context.h"

void controller_probes_tick(const struct context *context, int64_t now);
