/* One line to stderr, cleaned of control characters. Log changes, not ticks. */
#pragma once

#include "common/base.h"

void log_line(const char *level, const char *format, ...) PRINTF(2, 3);
#define log_info(...) log_line("", __VA_ARGS__)
#define log_warning(...) log_line("warning: ", __VA_ARGS__)
#define log_error(...) log_line("error: ", __VA_ARGS__)

/* Starts each line with the time, unless journald does. For daemons. */
void log_with_timestamps(void);

/* Rations the lines that a peer can cause: ten a minute, then a count of those left out. */
struct log_ration {
    int64_t since;
    unsigned lines;
};
bool log_ration_allows(struct log_ration *ration, int64_t now);
