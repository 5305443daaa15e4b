/* Nodes and partitions that are out of service, sorted into faults by what Slurm says of them. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/doctor/exam.h"
#include "cli/doctor/signatures.h"
#include "common/text.h"
#include "common/units.h"

#define OUT_OF_SERVICE (SLURM_DOWN | SLURM_DRAIN | SLURM_FAIL | SLURM_INVALID_REG)
#define ASLEEP (SLURM_POWERED_DOWN | SLURM_POWERING_DOWN | SLURM_POWERING_UP | SLURM_FUTURE)

enum { MAX_REASON = 200 };

/* How a Reason starts. Slurm's are the same from 22.05 to 26.05. */
static const struct {
    const char *start;
    enum fault fault;
} reasons[] = {
    {"Not responding", FAULT_NODE_FAILURES},
    {"NO NETWORK ADDRESS FOUND", FAULT_UNRESOLVED},
    {"ResumeTimeout reached", FAULT_RESUME_TIMEOUT},
    {"Node unexpectedly rebooted", FAULT_REBOOTED},
    {"Low RealMemory", FAULT_LOW_RESOURCES},
    {"Low CPUs", FAULT_LOW_RESOURCES},
    {"Low TmpDisk", FAULT_LOW_RESOURCES},
    {"Low socket*core", FAULT_LOW_RESOURCES},
    {"gres/", FAULT_LOW_RESOURCES},
    {"Prolog error", FAULT_PROLOG},
    {"Epilog error", FAULT_PROLOG},
    {"Prolog/Epilog failure", FAULT_PROLOG},
    {"Job env setup error", FAULT_LAUNCH},
    {"Duplicate jobid", FAULT_LAUNCH},
    {"batch job complete failure", FAULT_LAUNCH},
    {"Kill task failed", FAULT_UNKILLABLE},
    {"SlurmdSpoolDir is full", FAULT_SPOOL_FULL},
    {"shealth: ", FAULT_DRAINED_BY_SHEALTH},
};

/* Nodes that have the same reason from the same user. */
struct group {
    enum fault fault;
    const struct slurm_row *oldest;
    struct strings nodes;
    int shared_length; /* of the reason: all of it, unless the details differ */
};

struct groups {
    struct nameset keys;
    VEC(struct group) each;
};

static enum fault fault_of_reason(const char *reason)
{
    for (size_t i = 0; i < LENGTH(reasons); i++)
        if (text_after(reason, reasons[i].start))
            return reasons[i].fault;
    /* Cloud managers put the provider's error into the Reason. */
    const char *at = reason;
    const struct signature *found = signature_of_line(reason, false, &at);
    bool from_cloud =
        found && (found->fault == FAULT_CLOUD_CAPACITY || found->fault == FAULT_CLOUD_QUOTA);
    return from_cloud ? found->fault : FAULT_DRAINED;
}

static enum fault fault_of(const struct slurm_row *row)
{
    unsigned flags = slurm_state_flags(row->state);
    enum fault fault = fault_of_reason(row->reason);
    if (flags & SLURM_FUTURE)
        return fault == FAULT_UNRESOLVED ? fault : FAULT_NONE;
    /* Slurm drains a node to reboot it or to power it down, and ends that drain by itself. */
    if (fault == FAULT_DRAINED && flags & (SLURM_REBOOT | SLURM_POWER_PENDING))
        return FAULT_NONE;
    if (flags & OUT_OF_SERVICE)
        return fault;
    return flags & SLURM_NOT_RESPONDING && !(flags & (ASLEEP | SLURM_REBOOT)) ? FAULT_NODE_FAILURES
                                                                              : FAULT_NONE;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The end of the first SLOT in which the most nodes were set down for silence, if that makes a
 * burst; else 0. */
static int64_t end_of_burst(const struct exam *exam)
{
    VEC(int64_t) times = {0};
    vec_each (row, &exam->rows)
        if (row->reason_time && fault_of(row) == FAULT_NODE_FAILURES)
            vec_push(&times, row->reason_time);
    if (times.count)
        qsort(times.items, times.count, sizeof *times.items, compare_times);
    int64_t end = 0;
    for (size_t first = 0, last = 0, most = BURST_NODES - 1; last < times.count; last++) {
        while (times.items[first] < times.items[last] - SLOT)
            first++;
        if (last - first + 1 > most) {
            most = last - first + 1;
            end = times.items[last];
        }
    }
    free(times.items);
    return end;
}

static void join_group(struct groups *groups, enum fault fault, const struct slurm_row *row)
{
    /* What follows in brackets differs from node to node: a job's number, the bytes left. */
    const char *detail = strstr(row->reason, " (") ?: strchr(row->reason, '\0');
    AUTO_FREE char *key = xformat("%d %s %.*s", fault, row->reason_user ?: "",
                                  (int)(detail - row->reason), row->reason);
    size_t position = nameset_add(&groups->keys, key);
    if (position == groups->each.count)
        vec_push(&groups->each, (struct group){fault, row, .shared_length = MAX_REASON});
    struct group *group = &groups->each.items[position];
    strings_add(&group->nodes, row->name);
    if (!text_is(row->reason, group->oldest->reason))
        group->shared_length = (int)MIN(detail - row->reason, MAX_REASON);
    if (row->reason_time < group->oldest->reason_time)
        group->oldest = row;
}

static int largest_first(const void *first, const void *second)
{
    const struct group *a = first, *b = second;
    return (a->nodes.count < b->nodes.count) - (a->nodes.count > b->nodes.count)
               ?: strverscmp(a->oldest->name, b->oldest->name);
}

static void note_group(struct report *report, const struct group *group)
{
    const struct slurm_row *row = group->oldest;
    AUTO_FREE char *nodes = report_list(&group->nodes);
    struct finding *finding = NULL;
    if (*row->reason && row->reason_user)
        finding = report_note(report, group->fault, "%s: \"%.*s\", set by %s on %s", nodes,
                              group->shared_length, row->reason, row->reason_user,
                              units_local_time(row->reason_time).text);
    else
        finding = report_note(report, group->fault, "%s: %s %.*s", nodes, row->state,
                              group->shared_length, row->reason);
    finding_add_nodes(finding, &group->nodes);
}

void judge_nodes(struct exam *exam)
{
    struct groups groups = {0};
    int64_t burst = end_of_burst(exam);
    vec_each (row, &exam->rows) {
        enum fault fault = fault_of(row);
        bool in_burst = burst && row->reason_time >= burst - SLOT && row->reason_time <= burst;
        if (fault)
            join_group(&groups, fault == FAULT_NODE_FAILURES && in_burst ? FAULT_BURSTS : fault,
                       row);
    }
    if (groups.each.count)
        qsort(groups.each.items, groups.each.count, sizeof *groups.each.items, largest_first);
    vec_each (group, &groups.each) {
        note_group(exam->report, group);
        strings_free(&group->nodes);
    }
    free(groups.each.items);
    nameset_free(&groups.keys);
}

void judge_partitions(struct exam *exam, char *output)
{
    size_t count = 0;
    for (char *line; (line = strsep(&output, "\n"));) {
        const char *name = text_after(line, "PartitionName="), *state = strstr(line, " State=");
        if (!name || !state++)
            continue;
        count++;
        if (!text_after(state, "State=UP"))
            report_note(exam->report, FAULT_PARTITION, "%.*s has %.*s", (int)strcspn(name, " "),
                        name, (int)strcspn(state, " "), state);
    }
    vec_push(&exam->report->examined, xformat("%zu partition%s", count, text_plural(count)));
}

void examine_nodes(struct exam *exam)
{
    char *listing = EXAM_ASK(exam, "scontrol", "--local", "-a", "--future", "show", "node");
    if (listing) {
        exam_take_listing(exam, listing);
        judge_nodes(exam);
        size_t count = exam->rows.count;
        vec_push(&exam->report->examined, xformat("%zu node%s", count, text_plural(count)));
        if (count < exam->slurm->node_count)
            report_skip(exam->report,
                        "%zu of slurm.conf's nodes: slurmctld does not list them (22.05 hides "
                        "powered-down cloud nodes without PrivateData=cloud)",
                        exam->slurm->node_count - count);
    }
    AUTO_FREE char *partitions =
        EXAM_ASK(exam, "scontrol", "--local", "-a", "-o", "show", "partition");
    if (partitions)
        judge_partitions(exam, partitions);
}
