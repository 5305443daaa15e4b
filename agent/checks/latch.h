/* Makes a check's memory last until the node reboots, through restarts of the agent and from one
 * run of the hook to the next. It is kept under RunDir, with the boot id in case that is a disk.
 * A memory whose layout changes must change its size too. */
#pragma once

#include "agent/checks/checks.h"

/* Calls function with probe->memory loaded, and saves it. Without a RunDir to write to, the
 * memory lasts only as long as the process. */
void latch_probe(const struct probe *probe, struct result *result,
                 void (*function)(const struct probe *probe, struct result *result));

/* Opens or makes a file under RunDir. The name may be any text. -1 on failure. */
int latch_open(const struct setup *setup, const char *kind, const char *name);
