/* Streams log files through the log reader, with a progress bar if stderr is a terminal. */
#pragma once

#include "cli/doctor/report.h"
#include "common/err.h"

/* "-" is standard input. Fails if a file cannot be read, or is compressed or UTF-16. */
int log_files_read(char *const *paths, size_t count, struct report *report, struct err *err);
