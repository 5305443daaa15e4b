/* The start of a log line: when it was written and, if syslog or the journal says so, where. */
#pragma once

#include "common/hostlist.h"

struct stamp_reader {
    int64_t written_by;           /* a date without a year is the latest one up to this time */
    int64_t hour_key, hour_start; /* mktime() is slow, so the last hour is kept */
};

/* The time near the start of the line, or 0. One without a zone is local. *rest is what follows
 * it, or the whole line. */
int64_t stamp_time(struct stamp_reader *reader, const char *line, const char **rest);
/* The short host name in a rest such as " n1.example slurmd[7]: ...". */
bool stamp_host(const char *rest, char host[HOST_NAME_SIZE]);
