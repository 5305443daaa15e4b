#include "aggregator/core/job_blame.h"

#include "common/text.h"

#define SUSPICION_DELAY (10 * MINUTE) /* the `jobs` check needs the next failures too */

static bool is_fault(const struct job_blame *blame, const struct event *event)
{
    const struct job *job = &blame->record->job;
    bool in_time = event->at <= job->end + blame->delay;
    if (text_is(event->kind, "boot"))
        return in_time && job_outcome(job->state) == JOB_NODE_FAIL;
    if (!text_is(event->kind, "check"))
        return false;
    if (!text_is(event->check, CHECK_JOBS))
        return in_time && text_is(event->status, "fail");
    return !text_is(event->status, "ok") && event->at <= job->end + SUSPICION_DELAY &&
           job_failed_quickly(job_outcome(job->state), job->start, job->end);
}

bool job_blame_weigh(struct job_blame *blame, const struct event *event)
{
    const struct job *job = &blame->record->job;
    bool before = event->at < job->start, bad = event->status && !text_is(event->status, "ok");
    if (!*blame->fault && is_fault(blame, event))
        text_format(blame->fault, sizeof blame->fault, "%s: %s", event->node, event->text);
    blame->unwatched |= text_is(event->kind, "contact") && bad && event->at <= job->end;
    return !before || bad;
}

struct job_blame_words job_blame_conclude(const struct job_blame *blame)
{
    const char *state = blame->record->job.state, *answer = NULL;
    enum job_outcome outcome = job_outcome(state);
    struct job_blame_words words = {"node"};
    if (outcome == JOB_COMPLETED || text_list_has("PREEMPTED,DEADLINE", state)) {
        words.code = "not_node";
        answer = outcome == JOB_COMPLETED ? "No: it completed" : "No: the scheduler ended it";
    } else if (outcome == JOB_NODE_FAIL || text_is(state, "BOOT_FAIL")) {
        answer = "Yes: Slurm lost one of its nodes";
    } else if (*blame->fault) {
        answer = outcome == JOB_FAILED ? "Probably" : "Possibly";
    } else if (blame->unwatched || blame->record->unwatched) {
        words.code = "unknown";
        answer = "Cannot tell: shealth did not hear from all of its nodes while it ran";
    } else {
        words.code = "no_sign";
        answer = "No sign of it: no check failed on its nodes while it ran";
    }
    text_format(words.text, sizeof words.text, "%s.", answer);
    if (*blame->fault)
        text_append(words.text, sizeof words.text, " %s %s.",
                    text_is(words.code, "node") ? "At that time, on" : "Still, on", blame->fault);
    return words;
}
