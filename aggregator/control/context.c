#include "aggregator/control/context.h"

#include <stdarg.h>

void context_notice(const struct context *context, const char *name, enum health status,
                    const char *summary, const char *detail_format, ...)
{
    char detail[DETAIL_SIZE];
    va_list args;
    va_start(args, detail_format);
    vsnprintf(detail, sizeof detail, detail_format, args);
    va_end(args);
    struct result result = {0};
    result_set(&result, status, summary, "%s", detail);
    fleet_notice(context->fleet, name, &result, clock_steady());
}

const char *context_doubt(const struct context *context)
{
    return context->stopping ? "the aggregator is stopping" : store_doubt(context->store);
}
