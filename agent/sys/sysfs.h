/* The small files of /sys and /proc. */
#pragma once

#include "common/base.h"

/* The decimal number that the file starts with, or -1. */
int64_t sysfs_number(const char *path_format, ...) PRINTF(1, 2);
/* Appends the paths that fit a shell pattern, in order. */
void sysfs_list(struct strings *paths, const char *pattern_format, ...) PRINTF(2, 3);
/* The value after "name:" at the start of a line, as in /proc/meminfo; "" if there is none. */
const char *sysfs_field(const char *text, const char *name);
/* Time since boot, which unlike clock_steady() means the same to every process. */
int64_t sysfs_uptime(const char *root);
