/* Credentials are read on two threads, so that munged never blocks the loop and always has time
 * left for slurmctld. */
#pragma once

#include "aggregator/control/context.h"
#include "proto/credential.h"

struct munge_job {
    uv_work_t work;
    const struct context *context;
    struct munge_job *next;
    char *credential, *socket;
    int64_t queued_at;
    void (*done)(struct munge_job *job);
    void *owner;
    /* The outcome. A good CALL also gets its ANSWER. */
    enum credential_status status;
    struct vouch vouch;
    struct err err;
    struct key_pair keys;
    char *answer;
};

/* done is always called, once; the job is freed afterwards. */
void munge_queue_add(const struct context *context, const char *credential,
                     Shealth__Offer__Purpose purpose, void (*done)(struct munge_job *job),
                     void *owner);
