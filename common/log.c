#include "common/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"

enum { LINES_PER_MINUTE = 10 };

static bool timestamps;

void log_with_timestamps(void)
{
    timestamps = !getenv("JOURNAL_STREAM");
}

void log_line(const char *level, const char *format, ...)
{
    char message[1024], stamp[32] = "";
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    time_t now = time(NULL);
    struct tm local;
    if (timestamps && localtime_r(&now, &local))
        strftime(stamp, sizeof stamp, "%FT%T ", &local);
    fprintf(stderr, "%s%s: %s%s\n", stamp, program_invocation_short_name, level,
            text_clean(message));
}

bool log_ration_allows(struct log_ration *ration, int64_t now)
{
    if (now - ration->since >= MINUTE) {
        if (ration->lines > LINES_PER_MINUTE)
            log_warning("left out %u more lines like the next", ration->lines - LINES_PER_MINUTE);
        *ration = (struct log_ration){.since = now};
    }
    return ++ration->lines <= LINES_PER_MINUTE;
}
