/* One blocking job in a child process, whose answer comes back to the event loop. */
#pragma once

#include <uv.h>

#include "agent/sys/facts.h"
#include "proto/channel.h"

struct child_answer {
    int status; /* as from channel_dial() */
    struct err err;
    struct channel channel; /* an open fd crosses to the parent, whose duty it is to close it */
    uid_t slurm_uid;
    char credential[MAX_CREDENTIAL], facts[FACTS_SIZE];
};

struct child_call;
typedef void child_job(void *owner, struct child_answer *answer);

/* Runs job in the child, then done in the loop: once, also after a crash or the timeout. done may
 * be called before this returns, and then the result is NULL. */
struct child_call *child_call_start(uv_loop_t *loop, child_job *job, child_job *done, void *owner,
                                    int64_t timeout);
/* done will not be called. Accepts NULL. */
void child_call_cancel(struct child_call *call);
