#include "aggregator/control/onset_jobs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/control/slurm.h"
#include "aggregator/control/slurm_command.h"
#include "common/log.h"
#include "common/text.h"

enum { MAX_WAITING = 4096, NAMED_JOBS = 8, REST_FACTOR = 10 };

struct onset {
    struct node *node;
    char *check;
    int64_t since, until; /* the fault began in this time, by the wall clock */
    char *jobs;
    size_t count;
};

struct onsets {
    struct onset *items;
    size_t count, room;
};

static struct onsets waiting, asked;
static int64_t began_at, rested_at;
static struct log_ration ration;

static void onsets_free(struct onsets *onsets)
{
    vec_each (onset, onsets) {
        free(onset->check);
        free(onset->jobs);
    }
    free(onsets->items);
    *onsets = (struct onsets){0};
}

void onset_jobs_free(void)
{
    onsets_free(&waiting);
}

void onset_jobs_note(const struct fleet *fleet, const struct event *event)
{
    struct node *node = event->onset ? fleet_find(fleet, event->node) : NULL;
    if (!node || text_is(event->check, CHECK_JOBS) || waiting.count == MAX_WAITING)
        return;
    int64_t now = clock_wall();
    vec_push(&waiting,
             (struct onset){node, xstrdup(event->check),
                            now - node->contact.interval - fleet->settings.timeout - SECOND, now});
}

static int by_node(const void *a, const void *b)
{
    return strcmp(((const struct onset *)a)->node->name, ((const struct onset *)b)->node->name);
}

static void name_job_on(const char *node, void *data)
{
    const struct job *job = data;
    size_t low = 0, high = asked.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(asked.items[middle].node->name, node) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < asked.count && text_is(asked.items[low].node->name, node); low++) {
        struct onset *onset = &asked.items[low];
        if (job->start > onset->until || (job->end && job->end < onset->since) ||
            onset->count++ >= NAMED_JOBS)
            continue;
        AUTO_FREE char *before = onset->jobs;
        onset->jobs =
            xformat("%s%s%.31s of %.64s", before ?: "", before ? ", " : "", job->id, job->user);
    }
}

/* ID|USER|START|END|STATE|NODES. The end of a job that runs is its time limit, which may be past.
 */
static void take_line(char *line)
{
    struct job job = {.id = strsep(&line, "|")};
    job.user = strsep(&line, "|");
    const char *start = strsep(&line, "|"), *end = strsep(&line, "|"), *state = strsep(&line, "|");
    struct err ignored;
    if (!line || hostlist_count(line, &ignored) <= 0 ||
        slurm_time_parse(start, NULL, &job.start, &ignored) < 0)
        return;
    if (!text_list_has("R,S,ST,CF", state) && slurm_time_parse(end, NULL, &job.end, &ignored) < 0)
        return;
    if (job.start)
        hostlist_each(line, name_job_on, &job);
}

static void on_output(void *owner, char *output, const char *error)
{
    struct context *context = owner;
    int64_t now = clock_steady();
    rested_at = now + MIN(REST_FACTOR * (now - began_at), MINUTE);
    if (error && !context->stopping && log_ration_allows(&ration, now))
        log_warning("cannot tell which jobs were on the nodes that failed: %s", error);
    for (char *line; !error && (line = strsep(&output, "\n"));)
        take_line(line);
    vec_each (onset, &asked)
        if (onset->count && !context->stopping)
            fleet_record(
                context->fleet, (struct event){now, "jobs", NULL, onset->node->name, onset->check},
                "when %s began to fail: job%s %s%s", onset->check, text_plural(onset->count),
                onset->jobs,
                onset->count > NAMED_JOBS ? SUMMARY(" and %zu more", onset->count - NAMED_JOBS)
                                          : "");
    onsets_free(&asked);
}

void onset_jobs_tick(struct context *context, int64_t now)
{
    if (!waiting.count || asked.count || now < rested_at ||
        now - began_at < context->fleet->settings.interval / 3)
        return;
    began_at = now;
    asked = waiting;
    waiting = (struct onsets){0};
    qsort(asked.items, asked.count, sizeof *asked.items, by_node);
    /* Jobs that have ended stay in squeue for MinJobAge, and one of them may be the cause. */
    const char *argv[] = {"squeue",
                          "--local",
                          "--all",
                          "--noheader",
                          "--states=R,S,ST,CF,CG,CD,F,NF,CA,TO,OOM,PR,DL",
                          "--format=%i|%u|%S|%e|%t|%N",
                          NULL};
    slurm_command_run(context, argv, SLURM_TIMEOUT, NULL, on_output, context);
}
