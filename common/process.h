/* Child processes with a deadline. These calls block: not for an event loop. */
#pragma once

#include <sys/types.h>

#include "common/err.h"

/* In a new child: gives up every file but keep, which is above 2, restores the default signal
 * actions except for SIGPIPE, and arranges to die with the parent. Its output goes too, since
 * slurmd reads a hook's until every process has closed it, and a child may get stuck. */
void process_detach(int keep);

/* In a new child, which inherits the signals that a daemon keeps blocked. The other calls here do
 * this by themselves. */
void process_unblock_signals(void);

/* Call first in main(): libuv aborts if one of its descriptors lands on a closed 0, 1 or 2. */
void process_reserve_standard_descriptors(void);

/* Zeroed memory that children forked later share. Release it with munmap(). */
void *process_shared_memory(size_t size) __attribute__((returns_nonnull));

struct process {
    const char *const *argv; /* argv[0] is a path; there is no shell */
    const char *const *environment;
    int64_t timeout;
    size_t output_limit; /* more output is read and dropped */
    bool drop_stderr;    /* otherwise it is mixed into the output */
    /* Optional. Runs in the child before exec, for instance to change user; -1 with errno stops. */
    int (*prepare)(const void *argument);
    const void *argument;
};

struct process_outcome {
    char *output; /* the caller frees it */
    bool timed_out;
    int exit_code; /* 128 + N after signal N */
};

/* Runs it in its own process group, which is killed when it ends or at the deadline. Fails only
 * if the program could not be started; errno then says why. */
int process_run(const struct process *process, struct process_outcome *outcome, struct err *err);

/* Calls function in a child and waits for it until the timeout. The child gets a copy of the
 * `size` bytes at data, which are copied back if it returns in time. */
bool process_call(void (*function)(void *data), void *data, size_t size, int64_t timeout);
