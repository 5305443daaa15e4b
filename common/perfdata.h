/* A Nagios plugin's performance data: "ok | gflops:0=1003 'read rate'=2.1GB;1;0.5". */
#pragma once

#include "common/base.h"

struct perfdata {
    char label[96], unit[16];
    double value;
};

/* Reads the next item and moves the cursor past it; false at the end. Skips what is no item, and
 * values that are not numbers, such as U. */
bool perfdata_next(const char **cursor, struct perfdata *item);

/* Copies the items of a plugin's output, without their thresholds. They follow a bar on the first
 * line, and run from a bar on a later line to the end. False, with no items, if they do not fit. */
bool perfdata_extract(const char *output, char *items, size_t size);
