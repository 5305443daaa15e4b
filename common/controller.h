/* What slurmctld needs of its host. `shealth doctor` asks once, the aggregator all the time.
 * Both calls may hang. */
#pragma once

#include "common/result.h"

void controller_probe_munge(const char *socket, struct result *result);
/* StateSaveLocation, as the calling user finds it. */
void controller_probe_state(const char *directory, struct result *result);
