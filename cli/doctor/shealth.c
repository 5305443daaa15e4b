/* shealth's own set-up: what keeps it from seeing faults, or from acting on them. */
#include <string.h>

#include "cli/doctor/exam.h"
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

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static void judge_agents(struct exam *exam, const json_t *nodes)
{
    AUTO_STRINGS struct strings unwatched = {0};
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (text_is(text_at(json_array_get(nodes, i), "status"), "unmonitored"))
            strings_add(&unwatched, text_at(json_array_get(nodes, i), "node"));
    if (unwatched.count)
        finding_add_nodes(
            report_note(exam->report, FAULT_NO_AGENT, "the aggregator has had no report from them"),
            &unwatched);
}

/* Through slurmrestd, it is the token that decides. */
static void judge_right(struct exam *exam, const json_t *uid)
{
    if (!json_is_integer(uid) || config_text(&exam->setup->config, "SlurmRestUrl"))
        return;
    uid_t runs_as = (uid_t)json_integer_value(uid);
    if (runs_as != 0 && runs_as != slurm_conf_uid(exam->slurm, "SlurmUser"))
        report_note(exam->report, FAULT_NO_RIGHT, "it runs as uid %u, and SlurmUser is %s", runs_as,
                    slurm_conf_get(exam->slurm, "SlurmUser", "root"));
}

static void judge_notice(struct exam *exam, const json_t *notice)
{
    struct finding *finding = report_add(exam->report, FAULT_NOTICE);
    if (text_is(text_at(notice, "status"), "fail"))
        finding->status = HEALTH_FAIL;
    finding_summarize(finding, "the aggregator says: %s", text_at(notice, "summary"));
    finding_note(finding, "%s", text_at(notice, "detail"));
}

void judge_status(struct exam *exam, const json_t *status)
{
    if (text_is(text_at(status, "mode"), "observe"))
        report_note(exam->report, FAULT_OBSERVING, "the aggregator runs with Mode=observe");
    judge_agents(exam, json_object_get(status, "nodes"));
    judge_right(exam, json_object_get(status, "aggregator_uid"));
    const json_t *notices = json_object_get(status, "notices");
    for (size_t i = 0; i < json_array_size(notices); i++)
        judge_notice(exam, json_array_get(notices, i));
}

void examine_shealth(struct exam *exam)
{
    judge_cloud_drains(exam);
}
