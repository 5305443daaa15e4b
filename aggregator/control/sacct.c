#include "aggregator/control/sacct.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/control/slurm_command.h"
#include "common/text.h"

#define SACCT_TIMEOUT MINUTE
#define OVERLAP MINUTE /* slurmdbd may get jobs a little out of order */
#define ENDED_STATES "--state=CD,F,NF,CA,TO,OOM,PR,RQ,BF,DL"
/* However slow slurmdbd is, it works for us a small share of the time. */
enum { REST_FACTOR = 5, FAILURES_TO_NOTICE = 2 };

static struct {
    bool running;
    int64_t began_at, rested_at;
    int64_t last_end; /* of the jobs that sacct has shown */
    unsigned failures;
    /* sacct escapes nothing. A job's name could pose as other users' jobs, if it knew this. */
    char delimiter[sizeof "|0123456789abcdef|"];
} poller;

static int by_end(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static int take_jobs(struct fleet *fleet, char *output, struct err *err)
{
    struct sacct sacct;
    sacct_init(&sacct);
    sacct.table.name = "sacct";
    sacct.table.delimiter = poller.delimiter;
    VEC(struct job) jobs = {0};
    int got = 0;
    for (char *line; got >= 0 && (line = strsep(&output, "\n"));) {
        struct job job;
        if ((got = slurm_table_take(&sacct.table, line, err)) > 0 &&
            (got = sacct_job(&sacct, &job, err)) > 0)
            vec_push(&jobs, job);
    }
    if (jobs.count)
        qsort(jobs.items, jobs.count, sizeof *jobs.items, by_end);
    int64_t now = clock_steady(), wall_now = clock_wall();
    vec_each (job, &jobs) {
        poller.last_end = MAX(poller.last_end, MIN(job->end, wall_now));
        jobs_take(fleet, job, now, wall_now);
    }
    free(jobs.items);
    slurm_table_free(&sacct.table);
    return got;
}

static void on_output(void *owner, char *output, const char *error)
{
    struct context *context = owner;
    struct err err;
    int64_t now = clock_steady();
    poller.running = false;
    poller.rested_at = now + MIN(REST_FACTOR * (now - poller.began_at), MINUTE);
    if (context->stopping)
        return;
    if (!error && take_jobs(context->fleet, output, &err) < 0)
        error = err.text;
    poller.failures = error ? poller.failures + 1 : 0;
    if (!error)
        context_notice(context, "sacct", HEALTH_OK, "sacct answers", "%s", "");
    else if (poller.failures >= FAILURES_TO_NOTICE)
        context_notice(context, "sacct", HEALTH_WARN, "sacct does not tell how jobs end", "%s",
                       error);
    context->wake();
}

/* While shealth-jobcomp reports, sacct only fills its gaps. */
static int64_t period(const struct fleet *fleet, int64_t now)
{
    bool second_source =
        fleet->jobs.jobcomp_heard_at && now - fleet->jobs.jobcomp_heard_at < 10 * MINUTE;
    return MIN(second_source ? 2 * fleet->settings.interval : fleet->settings.interval / 3,
               5 * MINUTE);
}

void sacct_tick(struct context *context, int64_t now)
{
    const struct fleet *fleet = context->fleet;
    if (poller.running || now < poller.rested_at || now - poller.began_at < period(fleet, now))
        return;
    poller.began_at = now;
    if (!slurm_conf_uses_slurmdbd(&context->setup->slurm) || !jobs_are_wanted(fleet)) {
        context_notice(context, "sacct", HEALTH_OK, "sacct is not used", "%s", "");
        return;
    }
    poller.running = true;
    uint64_t secret = 0;
    randombytes_buf(&secret, sizeof secret);
    text_format(poller.delimiter, sizeof poller.delimiter, "|%016" PRIx64 "|", secret);
    /* From the last job seen, not the last call: after an outage slurmdbd gets old jobs. */
    int64_t age = MIN(MAX(clock_wall() - poller.last_end, 0) + OVERLAP, JOB_REPORT_LIFE);
    AUTO_FREE char *start = xformat("--starttime=now-%" PRId64, age / SECOND);
    AUTO_FREE char *delimiter = xformat("--delimiter=%s", poller.delimiter);
    const char *argv[] = {
        "sacct",       "--local",    "--allusers", "--allocations",    "--duplicates",
        "--parsable2", delimiter,    start,        "--endtime=now+60", ENDED_STATES,
        "--format",    SACCT_FORMAT, NULL};
    slurm_command_run(context, argv, SACCT_TIMEOUT, NULL, on_output, context);
}
