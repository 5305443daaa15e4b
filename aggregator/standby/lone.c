#include "aggregator/standby/lone.h"

#include <stdlib.h>

#include "aggregator/standby/records.h"
#include "common/background.h"
#include "common/daemon.h"
#include "common/log.h"

#define RECORD_PERIOD (2 * SECOND)

static const struct context *context;
static char *state_dir; /* NULL if we keep no record */
static int64_t rounds, written_at;
static bool writing;

static int refuse(const char *directory, const struct err *hosts, struct err *err)
{
    return err_set(err,
                   "another host's aggregator is using StateDir %s (%s); stop it, or run this one "
                   "as its standby: on a SlurmctldHost, with no Aggregator=",
                   directory, hosts->text);
}

int lone_start(const struct context *shared, const char *own_host, struct err *err)
{
    context = shared;
    const char *directory = config_text(&context->setup->config, "StateDir");
    struct err hosts, since;
    int64_t seen = records_of_actors(directory, own_host, &hosts);
    for (int64_t end = clock_steady() + GONE; seen && clock_steady() < end;) {
        daemon_feed_watchdog();
        uv_sleep(ROUND_PERIOD);
        if (records_of_actors(directory, own_host, &since) != seen)
            return refuse(directory, &hosts, err);
    }
    /* With one controller there is no standby to keep away. */
    if (context->setup->slurm.controllers.count < 2)
        return 0;
    if (records_write_lone(directory, ++rounds, err) < 0)
        log_warning("%s", err->text);
    /* Of two that first write and then read, at least one sees the other. */
    if (records_of_actors(directory, own_host, &since) != seen) {
        records_remove_lone(directory);
        return refuse(directory, &since, err);
    }
    state_dir = xstrdup(directory);
    return 0;
}

/* If this fails the last record stays, and the journal has the same trouble to report. */
static void write_on_thread(void *unused)
{
    (void)unused;
    struct err ignored;
    records_write_lone(state_dir, ++rounds, &ignored);
}

static void on_written(void *unused)
{
    (void)unused;
    writing = false;
}

void lone_tick(int64_t now)
{
    if (!state_dir || writing || now - written_at < RECORD_PERIOD)
        return;
    writing = true;
    written_at = now;
    background_run(context->loop, write_on_thread, on_written, NULL);
}

void lone_free(void)
{
    if (state_dir)
        records_remove_lone(state_dir);
    free(state_dir);
}
