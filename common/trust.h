/* Root must not obey what other users can write. */
#pragma once

#include "common/err.h"

/* Fails if this process is root and another user can change the file, any directory above it, or
 * any symbolic link on the way to it. */
int trust_path(const char *path, struct err *err);
