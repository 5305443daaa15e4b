/* Turns the bytes of logs into findings. It does no I/O, accepts any bytes, and gives the same
 * result however they are cut into pieces. */
#pragma once

#include "cli/doctor/report.h"

enum { LOG_MAX_LINE = 64 << 10 }; /* the rest of a longer line is ignored */

struct log_reader;

struct log_reader *log_reader_new(void);
void log_reader_free(struct log_reader *reader);

/* Each log is one begin, any number of feeds and one end. Dates without a year are taken to lie
 * before written_by. */
void log_reader_begin(struct log_reader *reader, const char *name, int64_t written_by);
void log_reader_feed(struct log_reader *reader, const char *bytes, size_t length);
/* Returns whether it looked like a log at all. */
bool log_reader_end(struct log_reader *reader);

/* Call it once, after the last log. */
void log_reader_report(struct log_reader *reader, struct report *report);
