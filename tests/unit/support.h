/* What the unit tests share. Include it first: cmocka needs these headers before its own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "common/base.h"

#define assert_contains(text, part)                                           \
    do {                                                                      \
        const char *text_ = (text), *part_ = (part);                          \
        if (!text_ || !strstr(text_, part_))                                  \
            fail_msg("'%s' does not contain '%s'", text_ ?: "(null)", part_); \
    } while (0)

/* A directory that is removed when the test program ends. */
const char *scratch_directory(void);
/* Writes a file there, making its parents. The path that it returns lasts until the end. */
const char *scratch_file(const char *name, const char *content);
/* A seeded generator: a number under bound. */
uint32_t random_below(uint64_t *state, uint32_t bound);
