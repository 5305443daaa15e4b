#include "aggregator/server/munge_queue.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_WAIT (15 * SECOND)
enum { THREADS = 2 };

static struct munge_job *first, *last;
static int running;

/* Our credentials outlive a short ttl, but Slurm's own do not. */
static void judge_clock(struct munge_job *job)
{
    job->vouch.skew += (clock_steady() - job->queued_at) / SECOND * SECOND;
    if (job->status == CREDENTIAL_GOOD && job->vouch.ttl &&
        imaxabs(job->vouch.skew) > job->vouch.ttl * SECOND)
        job->status = CREDENTIAL_WRONG_CLOCK;
}

static void work(uv_work_t *request)
{
    struct munge_job *job = (struct munge_job *)request;
    job->status = credential_read(job->socket, job->credential, &job->vouch, &job->err);
    if (job->vouch.purpose == SHEALTH__OFFER__PURPOSE__PROOF)
        judge_clock(job);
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
    *job =
        (struct munge_job){.context = context,
                           .credential = xstrdup(credential),
                           .queued_at = clock_steady(),
                           .done = done,
                           .owner = owner,
                           .vouch = {purpose, .ttl = slurm_conf_munge_ttl(&context->setup->slurm)}};
    *(first ? &last->next : &first) = job;
    last = job;
    run_next();
}
