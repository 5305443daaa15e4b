/* An error on its way to the user. The failing call names the action and the object, callers add
 * context, and the top prints it once. All three functions return -1. */
#pragma once

#include "common/base.h"

struct err {
    char text[512];
};

int err_set(struct err *err, const char *format, ...) PRINTF(2, 3);
/* "MESSAGE: strerror(errno)". Leaves errno as it was. */
int err_system(struct err *err, const char *format, ...) PRINTF(2, 3);
/* "MESSAGE: the error so far". */
int err_wrap(struct err *err, const char *format, ...) PRINTF(2, 3);
