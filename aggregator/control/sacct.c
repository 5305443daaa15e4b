#include "aggregator/control/sacct.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/control/slurm.h"
#include "aggregator/control/slurm_command.h"
#include "common/text.h"

#define SACCT_TIMEOUT MINUTE
#define OVERLAP MINUTE      /* slurmdbd may get jobs a little out of order */
#define SLICE (16 * MINUTE) /* of a backlog, which would take much memory if read at once */
#define OWNER_PATIENCE (15 * SECOND)
#define SQUEUE_FORMAT "%A|%S|%e|%T|%N|%U|%u|%i|%j"
#define ENDED_STATES "--state=CD,F,NF,CA,TO,OOM,PR,RQ,BF,DL"
#define SAVED_REST (15 * SECOND)
enum { REST_FACTOR = 5, FAILURES_TO_NOTICE = 2 };
enum { MAX_ASKED = 1000 };

static struct {
    bool running;
    int64_t began_at, rested_at;
    int64_t last_end;         /* of the jobs that sacct has shown */
    struct job_records batch; /* those not taken before, in the order in which they ended */
    bool caught_up;
    int64_t slice_end, read_until; /* of the present call, and the last; 0 if that had no slice */
    unsigned failures;
    /* sacct escapes nothing. A job's name could pose as other users' jobs, if it knew this. */
    char delimiter[sizeof "|0123456789abcdef|"];
} poller;

static int by_end(const void *left, const void *right)
{
    const struct job *a = &(*(struct job_record *const *)left)->job;
    const struct job *b = &(*(struct job_record *const *)right)->job;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Older releases of slurmctld send a job's start up to five seconds late. Until then slurmdbd has
 * it as root's job, with the start and the nodes of its first step. So one user would count as
 * two, a job would count twice, and a job of many nodes would blame one of them. */
static bool lacks_owner(const struct job *job)
{
    return job->uid == 0 && text_is(job->name, "allocation");
}

static int read_batch(const struct fleet *fleet, char *output, struct err *err)
{
    struct sacct sacct;
    sacct_init(&sacct);
    sacct.table.name = "sacct";
    sacct.table.delimiter = poller.delimiter;
    int64_t wall_now = clock_wall();
    int got = 0;
    for (char *line; got >= 0 && (line = strsep(&output, "\n"));) {
        struct job job;
        if ((got = slurm_table_take(&sacct.table, line, err)) <= 0 ||
            (got = sacct_job(&sacct, &job, err)) <= 0)
            continue;
        poller.last_end = MAX(poller.last_end, MIN(job.end, wall_now));
        if (lacks_owner(&job) && !sacct_has_one_node(&sacct))
            job.nodes = "";
        if (job.start && !seen_jobs_have(&fleet->jobs.seen, &job))
            vec_push(&poller.batch, job_record_of(&job));
    }
    if (poller.batch.count)
        qsort(poller.batch.items, poller.batch.count, sizeof(struct job_record *), by_end);
    slurm_table_free(&sacct.table);
    return got;
}

/* The rule wants the jobs that it judges in order. */
static bool is_waited_for(const struct job *job, int64_t wall_now)
{
    return lacks_owner(job) && job_outcome(job->state) != JOB_OTHER &&
           llabs(wall_now - job->end) < OWNER_PATIENCE;
}

int64_t sacct_rest_ends(int64_t last_rest_ended, int64_t began, int64_t ended)
{
    int64_t spare = MIN(began - last_rest_ended, SAVED_REST);
    return ended + MIN(REST_FACTOR * (ended - began) - spare, MINUTE);
}

/* The next call shows again what is left out here. */
static void take_batch(struct context *context)
{
    int64_t now = clock_steady(), wall_now = clock_wall();
    vec_each (record, &poller.batch) {
        const struct job *job = &(*record)->job;
        if (context->stopping || is_waited_for(job, wall_now))
            break;
        if (!lacks_owner(job))
            jobs_take(context->fleet, job, now, wall_now);
    }
    job_records_free(&poller.batch);
    poller.batch = (struct job_records){0};
    poller.running = false;
    poller.rested_at = sacct_rest_ends(poller.rested_at, poller.began_at, now);
    if (!context->stopping)
        context->wake();
}

/* squeue shows a job's last attempt, and while it is completing only the nodes that are not done.
 */
static bool can_correct(const struct job *job, const struct job *shown)
{
    return lacks_owner(job) && job->number == shown->number && job->end == shown->end &&
           (*job->nodes || text_is(job->state, shown->state));
}

static void take_owner(char *line)
{
    enum { NUMBER, START, END, STATE, NODES, UID, USER, ID, NAME }; /* as in SQUEUE_FORMAT */
    const char *fields[NAME];
    for (size_t i = 0; i < LENGTH(fields); i++)
        fields[i] = strsep(&line, "|");
    if (!line)
        return;
    struct job shown = {.id = fields[ID],
                        .number = (uint32_t)strtoul(fields[NUMBER], NULL, 10),
                        .uid = (uint32_t)strtoul(fields[UID], NULL, 10),
                        .user = fields[USER],
                        .name = line,
                        .nodes = fields[NODES],
                        .state = fields[STATE]};
    struct err ignored;
    if (slurm_time_parse(fields[START], NULL, &shown.start, &ignored) < 0 ||
        slurm_time_parse(fields[END], NULL, &shown.end, &ignored) < 0)
        return;
    vec_each (record, &poller.batch) {
        if (!can_correct(&(*record)->job, &shown))
            continue;
        AUTO_FREE struct job_record *before = *record;
        struct job job = shown;
        job.nodes = *before->job.nodes ? before->job.nodes : shown.nodes;
        job.state = before->job.state;
        job.exit_code = before->job.exit_code;
        *record = job_record_of(&job);
    }
}

static void on_owners(void *context, char *output, const char *error)
{
    for (char *line; !error && (line = strsep(&output, "\n"));)
        if (text_after(line, poller.delimiter))
            take_owner(line + strlen(poller.delimiter));
    take_batch(context);
}

/* squeue knows the owners at once, but reads all of slurmctld's jobs. So it is asked only if a
 * drain may depend on them. Returns whether it was. */
static bool ask_for_owners(struct context *context)
{
    AUTO_STRINGS struct strings numbers = {0};
    vec_each (record, &poller.batch)
        if (lacks_owner(&(*record)->job) && numbers.count < MAX_ASKED)
            vec_push(&numbers, xformat("%u", (*record)->job.number));
    if (!numbers.count || !jobs_may_cause_drain(context->fleet, &poller.batch))
        return false;
    AUTO_FREE char *list = strings_join(&numbers, ",");
    AUTO_FREE char *format = xformat("--format=%s%s", poller.delimiter, SQUEUE_FORMAT);
    const char *argv[] = {"squeue", "--local", "--all", "--noheader", "--states=all",
                          format,   "--jobs",  list,    NULL};
    slurm_command_run(context, argv, SLURM_TIMEOUT, NULL, on_owners, context);
    return true;
}

static void note_outcome(struct context *context, const char *error)
{
    poller.caught_up = !error && !poller.slice_end;
    if (!error)
        poller.read_until = poller.slice_end;
    poller.failures = error ? poller.failures + 1 : 0;
    if (!error)
        context_notice(context, "sacct", HEALTH_OK, "sacct answers", "%s", "");
    else if (poller.failures >= FAILURES_TO_NOTICE)
        context_notice(context, "sacct", HEALTH_WARN, "sacct does not tell how jobs end", "%s",
                       error);
}

static void on_output(void *owner, char *output, const char *error)
{
    struct context *context = owner;
    struct err err;
    if (!error && read_batch(context->fleet, output, &err) < 0)
        error = err.text;
    if (!context->stopping)
        note_outcome(context, error);
    if (context->stopping || !ask_for_owners(context))
        take_batch(context);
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
    bool goes_on = poller.read_until && !poller.failures;
    if (poller.running || now < poller.rested_at ||
        (!goes_on && now - poller.began_at < period(fleet, now)))
        return;
    poller.began_at = now;
    if (!slurm_conf_uses_slurmdbd(&context->setup->slurm) || !jobs_are_wanted(fleet)) {
        poller.caught_up = false;
        poller.read_until = 0;
        context_notice(context, "sacct", HEALTH_OK, "sacct is not used", "%s", "");
        return;
    }
    poller.running = true;
    uint64_t secret = 0;
    randombytes_buf(&secret, sizeof secret);
    text_format(poller.delimiter, sizeof poller.delimiter, "|%016" PRIx64 "|", secret);
    /* From the last job seen, not the last call: after an outage slurmdbd gets old jobs. */
    int64_t wall_now = clock_wall();
    int64_t age =
        MIN(MAX(wall_now - MAX(poller.last_end, poller.read_until), 0) + OVERLAP, JOB_REPORT_LIFE);
    poller.slice_end = !poller.caught_up && age > SLICE ? wall_now - age + SLICE : 0;
    AUTO_FREE char *end =
        xformat("--endtime=now%+" PRId64, (poller.slice_end ? SLICE - age : MINUTE) / SECOND);
    AUTO_FREE char *start = xformat("--starttime=now-%" PRId64, age / SECOND);
    AUTO_FREE char *delimiter = xformat("--delimiter=%s", poller.delimiter);
    const char *argv[] = {
        "sacct", "--local", "--allusers", "--allocations", "--duplicates", "--parsable2", delimiter,
        start,   end,       ENDED_STATES, "--format",      SACCT_FORMAT,   NULL};
    slurm_command_run(context, argv, SACCT_TIMEOUT, NULL, on_output, context);
}
