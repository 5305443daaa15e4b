/* Whose files fill a directory's filesystem. It only reads, follows no link and crosses no mount.
 * It may block, so call it in a child. */
#pragma once

#include "common/clock.h"
#include "common/result.h"

/* Writes "in /tmp: ada has 28 GiB in 12 files, ...", or "" if the directory cannot be read. Stops
 * at the deadline, which is by clock_steady(), and then says so. */
void file_owners_describe(const char *path, bool by_count, int64_t deadline,
                          char text[DETAIL_SIZE]);
