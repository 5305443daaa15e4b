#include "aggregator/server/munge_queue.h"

#include <stdlib.h>
#include <string.h>

#define MAX_WAIT (15 * SECOND) /* an older credential would look like a clock that is behind */
enum { THREADS = 2 };

static struct munge_job *first, *last;
static int running;

static void work(uv_work_t *request)
{
    struct munge_job *job = (struct munge_job *)request;
    job->status = credential_read(job->socket, job->credential, &job->vouch, &job->err);
    if (job->status != CREDENTIAL_GOOD || job->vouch.purpose != SHEALTH__OFFER__PURPOSE__CALL)
        return;
    struct vouch answer = job->vouch;
    job->keys = session_new_keys();
    answer.purpose = SHEALTH__OFFER__PURPOSE__ANSWER;
    memcpy(answer.answer_key, job->keys.public, KEY_SIZE);
    job->answer = credential_make(job->socket, &answer, &job->err);
    job->status = job->answer ? CREDENTIAL_GOOD : CREDENTIAL_NO_MUNGED;
}

static void conclude(struct munge_job *job)
{
    job->done(job);
    sodium_memzero(&job->keys, sizeof job->keys);
    free(job->answer);
    free(job->credential);
    free(job->socket);
    free(job);
}

static void run_next(void);

static void after_work(uv_work_t *request, int status)
{
    (void)status;
    running--;
    conclude((struct munge_job *)request);
    run_next();
}

static void run_next(void)
{
    while (first && running < THREADS) {
        struct munge_job *job = first;
        first = job->next;
        if (job->context->stopping || clock_steady() - job->queued_at > MAX_WAIT) {
            job->status = CREDENTIAL_NO_MUNGED;
            err_set(&job->err, "too many credentials are waiting");
            conclude(job);
        } else {
            running++;
            job->socket = xstrdup(job->context->setup->munge_socket);
            uv_queue_work(job->context->loop, &job->work, work, after_work);
        }
    }
}

void munge_queue_add(const struct context *context, const char *credential,
                     Shealth__Offer__Purpose purpose, void (*done)(struct munge_job *job),
                     void *owner)
{
    struct munge_job *job = xcalloc(1, sizeof *job);
    *job = (struct munge_job){.context = context,
                              .credential = xstrdup(credential),
                              .queued_at = clock_steady(),
                              .done = done,
                              .owner = owner,
                              .vouch = {purpose}};
    *(first ? &last->next : &first) = job;
    last = job;
    run_next();
}
