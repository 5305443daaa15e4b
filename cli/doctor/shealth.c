/* shealth's own set-up: what keeps it from seeing faults, or from acting on them. */
#include <string.h>

#include "cli/doctor/exam.h"
#include "cli/overview.h"
#include "cli/query.h"
#include "common/config/types.h"
#include "common/text.h"

/* Known by where they install their ResumeProgram. */
static const char *cloud_manager(const char *resume_program)
{
    static const struct {
        const char *part, *name;
    } managers[] = {
        {"parallelcluster", "AWS ParallelCluster"},
        {"/slurm/scripts/resume", "Slurm-GCP"},
        {"/azurehpc/", "Azure CycleCloud"},
        {"/opt/cycle/", "Azure CycleCloud"},
    };
    for (size_t i = 0; i < LENGTH(managers); i++)
        if (strstr(resume_program, managers[i].part))
            return managers[i].name;
    return NULL;
}

void judge_cloud_drains(struct exam *exam)
{
    if (!config_number(&exam->setup->config, "DrainCloudNodes"))
        return;
    AUTO_STRINGS struct strings nodes = {0};
    struct err ignored;
    vec_each (record, &exam->slurm->records) {
        AUTO_FREE char *state = slurm_record_get(exam->slurm, record, "State");
        if (slurm_state_flags(state ?: "") & SLURM_CLOUD)
            hostlist_expand(record->line->value, &nodes, &ignored);
    }
    vec_each (row, &exam->rows)
        if (slurm_state_flags(row->state) & SLURM_CLOUD)
            strings_add(&nodes, row->name);
    if (!nodes.count)
        return;
    const char *manager = cloud_manager(slurm_conf_get(exam->slurm, "ResumeProgram", ""));
    finding_add_nodes(report_note(exam->report, FAULT_CLOUD_DRAINS,
                                  "DrainCloudNodes=yes, and these are CLOUD nodes%s%s",
                                  manager ? " of " : "", manager ?: ""),
                      &nodes);
}

static bool is_time(const char *value)
{
    return value && *value >= '0' && *value <= '9';
}

/* A node that sleeps cannot be checked, so only a Prolog stands between it and its job. */
void judge_power_saving(struct exam *exam)
{
    bool suspends = is_time(slurm_conf_get(exam->slurm, "SuspendTime", NULL));
    vec_each (line, &exam->slurm->partitions) {
        AUTO_FREE char *own = kv_get(*line, "SuspendTime");
        suspends |= is_time(own);
    }
    if (suspends && slurm_conf_get(exam->slurm, "ResumeProgram", NULL) && !exam->may_gate_jobs)
        report_note(exam->report, FAULT_NO_PROLOG_HOOK,
                    "SuspendTime and ResumeProgram are set, and no Prolog runs shealth-hook");
}

/* It is a fault only where someone has asked for the check. */
void judge_job_source(struct exam *exam)
{
    if (exam->may_report_jobs || slurm_conf_uses_slurmdbd(exam->slurm) ||
        setup_is_off_everywhere(exam->setup, &check_jobs))
        return;
    vec_each (check, &exam->setup->config.checks) {
        if (check->type == &check_jobs) {
            report_note(exam->report, FAULT_NO_JOB_SOURCE,
                        "Check=jobs is set, with neither slurmdbd nor a JobCompLoc that runs "
                        "shealth-jobcomp");
            return;
        }
    }
    report_skip(exam->report, "nodes that fail jobs: %s", faults[FAULT_NO_JOB_SOURCE].fix);
}

/* Of a node that Slurm cannot reach either, no report is to be expected. */
static bool should_report(const struct exam *exam, const char *node)
{
    const struct slurm_row *row = exam_row(exam, node);
    return !row || !(slurm_state_flags(row->state) &
                     (SLURM_DOWN | SLURM_NOT_RESPONDING | SLURM_POWERING_UP));
}

static void note_absent(struct exam *exam, const json_t *status, const char *wanted,
                        const char *meaning)
{
    AUTO_STRINGS struct strings nodes = {0};
    EACH_ITEM (node, status, "nodes")
        if (text_is(text_field(node, "status"), wanted) &&
            should_report(exam, text_field(node, "node")))
            strings_add(&nodes, text_field(node, "node"));
    AUTO_FREE char *list = report_list(&nodes);
    if (nodes.count)
        finding_add_nodes(report_note(exam->report, FAULT_NO_AGENT, "%s: %s", list, meaning),
                          &nodes);
}

/* What doctor looks for itself stays one finding. */
static enum fault fault_of_notice(const json_t *notice)
{
    const char *name = text_field(notice, "name");
    return text_is(name, "munge")               ? FAULT_MUNGE_DOWN
           : text_is(name, "StateSaveLocation") ? FAULT_STATE_SAVE
           : text_is(name, "slurmctld")         ? FAULT_CONTROLLER_DOWN
                                                : FAULT_NOTICE;
}

static void note_notice(struct report *report, const json_t *notice)
{
    const char *summary = text_field(notice, "summary"), *detail = text_field(notice, "detail");
    if (text_is(text_field(notice, "name"), "updates") && strstr(detail, SLURM_NO_RIGHT)) {
        report_note(report, FAULT_NO_RIGHT, "%s: %s", summary, detail);
        return;
    }
    enum fault fault = fault_of_notice(notice);
    struct finding *finding = fault == FAULT_NOTICE ? NULL : report_find(report, fault);
    if (!finding) {
        finding = report_add(report, FAULT_NOTICE);
        finding->status = text_is(text_field(notice, "status"), "fail") ? HEALTH_FAIL : HEALTH_WARN;
        finding_summarize(finding, "%s", summary);
    }
    finding_note(finding, "the aggregator says: %s", *detail ? detail : summary);
}

static void note_incident(struct report *report, const json_t *incident)
{
    AUTO_STRINGS struct strings nodes = {0};
    struct err ignored;
    hostlist_expand(text_field(incident, "nodes"), &nodes, &ignored);
    finding_add_nodes(report_note(report, FAULT_INCIDENT, "incident %d: %s, on %zu node%s",
                                  (int)number_field(incident, "id"),
                                  text_field(incident, "summary"), nodes.count,
                                  text_plural(nodes.count)),
                      &nodes);
}

void judge_status(struct exam *exam, const json_t *status)
{
    const json_t *pause = json_object_get(status, "paused");
    if (text_is(text_field(status, "mode"), "observe"))
        report_note(exam->report, FAULT_OBSERVING, "the aggregator runs with Mode=observe");
    if (pause)
        report_note(exam->report, FAULT_PAUSED, "by %s: %s", text_field(pause, "by"),
                    text_field(pause, "why"));
    note_absent(exam, status, "unmonitored", "no agent or hook has reported");
    note_absent(exam, status, "silent", "the reports have stopped");
    EACH_ITEM (notice, status, "notices")
        note_notice(exam->report, notice);
    EACH_ITEM (incident, status, "incidents")
        note_incident(exam->report, incident);
}

void examine_shealth(struct exam *exam)
{
    judge_cloud_drains(exam);
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "status";
    struct query_failure failure;
    AUTO_JSON json_t *status = query(exam->setup, &request, STEP_TIMEOUT, &failure);
    if (status || config_number(&exam->setup->config, "Mode")) {
        judge_power_saving(exam);
        judge_job_source(exam);
    }
    if (status) {
        AUTO_FREE char *aggregators = overview_aggregators(status);
        strings_add(&exam->report->examined, "shealth");
        if (aggregators)
            vec_push(&exam->report->examined, xformat("its aggregators (%s)", aggregators));
        judge_status(exam, status);
    } else if (failure.cause == QUERY_IMPOSTOR) {
        report_note(exam->report, FAULT_NO_RIGHT, "%s", failure.err.text);
    } else if (failure.cause == QUERY_REFUSED) {
        report_skip(exam->report, "shealth's agents: %s; run doctor as root", failure.err.text);
    } else if (config_number(&exam->setup->config, "Mode")) {
        report_note(exam->report, FAULT_NO_AGGREGATOR, "%s", failure.err.text);
    } else {
        report_skip(exam->report, "shealth's agents: no aggregator answers");
    }
}
