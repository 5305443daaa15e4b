/* What the lines of logs mean: known messages, the deaths of daemons with their causes, and errors
 * that doctor does not know. */
#pragma once

#include "cli/doctor/report.h"

struct log_lines;

struct log_lines *log_lines_new(void);
void log_lines_free(struct log_lines *lines);
void log_lines_begin(struct log_lines *lines, const char *name, int64_t written_by);
/* No signature begins before from. level is the line's first "error: " or "fatal: ", or NULL. It
 * writes into the line, and returns whether the line was Slurm's or known. */
bool log_lines_add(struct log_lines *lines, char *line, const char *from, const char *level);
void log_lines_report(struct log_lines *lines, struct report *report);
