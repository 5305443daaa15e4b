/* A program run from the event loop: no shell, a deadline, and its output collected. */
#pragma once

#include <uv.h>

#include "common/base.h"

/* output is the callback's to edit until it returns. error is NULL if the program exited 0. */
typedef void child_done(void *owner, char *output, const char *error);

/* Whether a line of output, with its newline, is worth keeping. */
typedef bool child_filter(const char *line);

/* filter may be NULL. done is always called, once, and never from within this call. */
void child_run(uv_loop_t *loop, const char *const *argv, char **environment, int64_t timeout,
               child_filter *filter, child_done *done, void *owner);
/* Kills them all; their callbacks get an error. */
void child_kill_all(const char *cause);
