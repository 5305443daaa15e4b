#include "common/background.h"

#include <stdlib.h>

#include "common/base.h"
#include "common/daemon.h"

struct job {
    uv_async_t finished;
    uv_thread_t thread;
    background_step *work, *done;
    void *data;
};

static void run(void *argument)
{
    struct job *job = argument;
    job->work(job->data);
    uv_async_send(&job->finished);
}

static void on_finished(uv_async_t *finished)
{
    struct job *job = (struct job *)finished;
    uv_thread_join(&job->thread);
    uv_close((uv_handle_t *)finished, daemon_free_handle);
    job->done(job->data);
}

void background_run(uv_loop_t *loop, background_step *work, background_step *done, void *data)
{
    struct job *job = xcalloc(1, sizeof *job);
    *job = (struct job){.work = work, .done = done, .data = data};
    uv_async_init(loop, &job->finished, on_finished);
    must(uv_thread_create(&job->thread, run, job) == 0 ? job : NULL);
}
