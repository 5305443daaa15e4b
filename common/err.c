#include "common/err.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "common/text.h"

static PRINTF(3, 0) void compose(struct err *err, const char *cause, const char *format,
                                 va_list args)
{
    struct err head;
    vsnprintf(head.text, sizeof head.text, format, args);
    if (*cause)
        text_append(head.text, sizeof head.text, ": %s", cause);
    text_clean(head.text);
    *err = head;
}

int err_set(struct err *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, "", format, args);
    va_end(args);
    return -1;
}

int err_system(struct err *err, const char *format, ...)
{
    int code = errno;
    va_list args;
    va_start(args, format);
    compose(err, strerror(code), format, args);
    va_end(args);
    errno = code;
    return -1;
}

int err_wrap(struct err *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, err->text, format, args);
    va_end(args);
    return -1;
}
