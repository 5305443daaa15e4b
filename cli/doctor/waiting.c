/* Nodes that are stuck powering up or completing. Slurm does not say since when a node has been in
 * either state, so the time is taken from the jobs that wait for it. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/doctor/exam.h"
#include "common/text.h"
#include "common/units.h"

static int64_t seconds_of(const struct exam *exam, const char *key, long fallback)
{
    return MIN(slurm_conf_number(exam->slurm, key, fallback), UINT16_MAX) * SECOND;
}

static int64_t resume_timeout(const struct exam *exam, const char *partition)
{
    int64_t timeout = seconds_of(exam, "ResumeTimeout", 60);
    vec_each (line, &exam->slurm->partitions) {
        bool is_own = text_is((*line)->value, partition);
        AUTO_FREE char *own = kv_get(*line, "ResumeTimeout");
        if (own && (is_own || strcasecmp((*line)->value, "DEFAULT") == 0))
            timeout = (uint16_t)strtoul(own, NULL, 10) * SECOND;
        if (is_own)
            break;
    }
    return timeout;
}

static void note_job(struct exam *exam, enum fault fault, const char *job, const char *list,
                     int64_t waited)
{
    unsigned wanted =
        fault == FAULT_COMPLETING ? SLURM_COMPLETING : SLURM_POWERING_UP | SLURM_POWERED_DOWN;
    AUTO_STRINGS struct strings all = {0}, stuck = {0};
    struct err ignored;
    hostlist_expand(list, &all, &ignored);
    vec_each (name, &all) {
        const struct slurm_row *row = exam_row(exam, *name);
        if (row && slurm_state_flags(row->state) & wanted)
            strings_add(&stuck, *name);
    }
    AUTO_FREE char *nodes = report_list(&stuck);
    if (stuck.count)
        finding_add_nodes(report_note(exam->report, fault, "job %s has waited %s for %s", job,
                                      units_duration(waited).text, nodes),
                          &stuck);
}

/* "JOB|STATE|START|END|PARTITION|NODES" */
static void judge_job(struct exam *exam, char *line, int64_t now)
{
    const char *job = strsep(&line, "|"), *state = strsep(&line, "|"), *start = strsep(&line, "|");
    const char *end = strsep(&line, "|"), *partition = strsep(&line, "|");
    if (!line)
        return;
    bool completing = text_is(state, "COMPLETING");
    int64_t since = (uint32_t)strtoul(completing ? end : start, NULL, 10) * SECOND;
    /* Slurm itself gives up on a job's processes after KillWait and UnkillableStepTimeout. */
    int64_t patience =
        completing
            ? 3 * (seconds_of(exam, "KillWait", 30) + seconds_of(exam, "UnkillableStepTimeout", 60))
            : resume_timeout(exam, partition) * 3 / 4;
    if (since && now - since > patience)
        note_job(exam, completing ? FAULT_COMPLETING : FAULT_POWERING_UP, job, line, now - since);
}

static bool power_up_fails(const struct report *report)
{
    return report_find(report, FAULT_POWER_PROGRAM) || report_find(report, FAULT_RESUME_TIMEOUT) ||
           report_find(report, FAULT_CLOUD_CAPACITY) || report_find(report, FAULT_CLOUD_QUOTA);
}

void judge_waiting_jobs(struct exam *exam, char *output, int64_t now)
{
    for (char *line; (line = strsep(&output, "\n"));)
        judge_job(exam, line, now);

    const struct finding *stuck = report_find(exam->report, FAULT_POWERING_UP);
    AUTO_STRINGS struct strings others = {0};
    vec_each (row, &exam->rows)
        if (slurm_state_flags(row->state) & SLURM_POWERING_UP &&
            (!stuck || nameset_find(&stuck->nodes, row->name) < 0))
            strings_add(&others, row->name);
    AUTO_FREE char *nodes = report_list(&others);
    if (others.count && power_up_fails(exam->report))
        finding_add_nodes(report_note(exam->report, FAULT_POWERING_UP,
                                      "%s: POWERING_UP, and there are signs that this fails",
                                      nodes),
                          &others);
    else if (others.count)
        report_skip(exam->report, "%s: powering up, with no sign of trouble yet", nodes);
}

void examine_waiting_jobs(struct exam *exam)
{
    unsigned flags = 0;
    vec_each (row, &exam->rows)
        flags |= slurm_state_flags(row->state);
    /* The list of jobs is the most costly thing to ask of a busy controller. */
    if (!(flags & (SLURM_COMPLETING | SLURM_POWERING_UP | SLURM_POWERED_DOWN)))
        return;
    AUTO_FREE char *jobs =
        EXAM_ASK(exam, "squeue", "--local", "-a", "-h", "-t", "CF,CG", "-o", "%A|%T|%S|%e|%P|%N");
    if (jobs)
        judge_waiting_jobs(exam, jobs, clock_wall());
}
