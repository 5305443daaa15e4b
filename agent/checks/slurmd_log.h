/* Why slurmd is down, in its own words. */
#pragma once

#include "agent/checks/checks.h"

/* If SlurmdLogFile, or else systemd's journal, ends with an error of slurmd's, adds it to the
 * detail. Takes at most a fifth of the check's Timeout. */
void slurmd_log_explain(const struct probe *probe, struct result *result);
