#include "agent/fact_reader.h"

#include <stdlib.h>
#include <string.h>

#include "agent/child_call.h"
#include "common/clock.h"
#include "common/daemon.h"
#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "common/trust.h"

#define PERIOD (5 * MINUTE)
#define READ_LIMIT (30 * SECOND)

/* False if slurmd is there but gave no answer, which is not the same as a change. */
static bool add_slurm_version(char facts[FACTS_SIZE])
{
    struct err ignored;
    AUTO_FREE char *slurmd = file_find_program("slurmd");
    if (!slurmd || trust_path(slurmd, &ignored) < 0)
        return true;
    const struct process process = {
        .argv = (const char *[]){slurmd, "-V", NULL},
        .environment = (const char *[]){NULL},
        .timeout = READ_LIMIT / 2,
        .output_limit = 128,
        .drop_stderr = true,
    };
    struct process_outcome outcome;
    if (process_run(&process, &outcome, &ignored) < 0)
        return false;
    AUTO_FREE char *output = outcome.output;
    const char *blank = strchr(text_trim(text_clean(output)), ' '); /* "slurm-wlm 22.05.8" */
    if (blank && !outcome.exit_code)
        text_append(facts, FACTS_SIZE, "slurm=%s\n", blank + 1);
    return !outcome.timed_out;
}

static void read_in_child(void *owner, struct child_answer *answer)
{
    (void)owner;
    facts_read("", answer->facts);
    answer->status = add_slurm_version(answer->facts) ? 0 : -1;
}

static void on_read(void *owner, struct child_answer *answer)
{
    struct fact_reader *reader = owner;
    reader->call = NULL;
    if (answer->status < 0 || text_is(reader->facts, answer->facts))
        return;
    xreplace(&reader->facts, answer->facts);
    reader->on_change(reader);
}

void fact_reader_refresh(struct fact_reader *reader)
{
    if (!reader->call)
        reader->call =
            child_call_start(reader->timer.loop, read_in_child, on_read, reader, READ_LIMIT);
}

/* By the wall clock, like the local checks: all the nodes of a parallel job pause together. */
static void on_timer(uv_timer_t *timer)
{
    daemon_after(timer, PERIOD - (clock_wall() + SECOND) % PERIOD + SECOND, on_timer);
    fact_reader_refresh(timer->data);
}

void fact_reader_start(struct fact_reader *reader, uv_loop_t *loop,
                       void (*on_change)(struct fact_reader *reader))
{
    *reader = (struct fact_reader){.on_change = on_change};
    daemon_timer(loop, &reader->timer, reader);
    daemon_after(&reader->timer, 0, on_timer);
}

void fact_reader_close(struct fact_reader *reader)
{
    child_call_cancel(reader->call);
    uv_close((uv_handle_t *)&reader->timer, NULL);
    free(reader->facts);
}
