#include "common/result.h"

#include <stdarg.h>

#include "common/text.h"

static const int rank[] = {
    [HEALTH_OK] = 0, [HEALTH_WARN] = 1, [HEALTH_UNKNOWN] = 2, [HEALTH_FAIL] = 3};

const char *health_name(enum health health)
{
    static const char *const names[] = {"ok", "warn", "fail", "unknown"};
    return names[health];
}

enum health health_worse(enum health a, enum health b)
{
    return rank[b] > rank[a] ? b : a;
}

static PRINTF(5, 0) bool record(struct result *result, enum health status, bool certain,
                                const char *summary, const char *detail_format, va_list args)
{
    if (*result->summary && rank[status] + certain <= rank[result->status] + result->certain)
        return false;
    result->status = status;
    result->certain = certain;
    text_copy(result->summary, sizeof result->summary, summary);
    vsnprintf(result->detail, sizeof result->detail, detail_format, args);
    text_clean(result->summary);
    text_clean(result->detail);
    return true;
}

bool result_set(struct result *result, enum health status, const char *summary,
                const char *detail_format, ...)
{
    va_list args;
    va_start(args, detail_format);
    bool recorded = record(result, status, false, summary, detail_format, args);
    va_end(args);
    return recorded;
}

bool result_certain(struct result *result, const char *summary, const char *detail_format, ...)
{
    va_list args;
    va_start(args, detail_format);
    bool recorded = record(result, HEALTH_FAIL, true, summary, detail_format, args);
    va_end(args);
    return recorded;
}

const char *result_summary(char *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(buffer, SUMMARY_SIZE, format, args);
    va_end(args);
    return buffer;
}
