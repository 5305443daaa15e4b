#include "aggregator/core/jobs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/core/evidence.h"
#include "aggregator/core/mutes.h"
#include "aggregator/core/ownership.h"
#include "common/config/types.h"
#include "common/text.h"
#include "common/units.h"

enum {
    NAMED_JOBS = 5,
    MAX_UNSAVED = 100000
}; /* they pile up while the journal cannot be written */

static int64_t wall_time(const struct jobs *jobs, int64_t steady)
{
    return steady ? steady + jobs->wall_now - jobs->now : 0;
}

static const struct node_jobs *settings_of(const struct fleet *fleet, struct node *node)
{
    struct node_jobs *own = &node->jobs;
    if (own->configured)
        return own;
    CLEANUP(check_free)
    struct check check = setup_check_of(fleet->jobs.setup, &check_jobs, node->name);
    own->configured = true;
    own->off = check.action == ACTION_OFF;
    own->may_drain = check.action == ACTION_DRAIN;
    own->drain_in_incident = check.drain_in_incident;
    own->mode = check.mode;
    own->reboot = check_flag(&check, "Repair");
    own->min_users = (unsigned)MIN(check_value(&check, "MinUsers")->number, UINT16_MAX);
    return own;
}

/* The Reason quotes this, and all users can read that. So it names no user. */
static void describe(const struct fleet *fleet, const struct job_node *record,
                     const struct job_verdict *verdict, char detail[DETAIL_SIZE])
{
    text_format(detail, DETAIL_SIZE, "%zu jobs of %zu user%s failed within %s", verdict->failed,
                verdict->users, text_plural(verdict->users), units_duration(QUICK_FAILURE).text);
    size_t named = 0;
    vec_each (failure, &record->failures)
        if (failure->counts && !fleet->jobs.hidden && named < NAMED_JOBS)
            text_append(detail, DETAIL_SIZE, named++ ? ", %s" : ": %s", failure->id);
    if (named && named < verdict->failed)
        text_append(detail, DETAIL_SIZE, " and more");
}

static bool is_drained_for_jobs(const struct node *node)
{
    const struct finding *finding = node_finding_named(node, CHECK_JOBS);
    return finding && finding->status == HEALTH_FAIL && ownership_is_ours(node);
}

static void drop_forgotten(const struct fleet *fleet, const struct node *node,
                           struct job_node *record)
{
    job_node_clear(record, wall_time(&fleet->jobs, node->forgotten_at));
}

static void publish(struct fleet *fleet, struct node *node, struct job_node *record)
{
    const struct node_jobs *settings = settings_of(fleet, node);
    const struct finding *before = node_finding_named(node, CHECK_JOBS);
    if (settings->off) {
        evidence_withdraw(fleet, node, CHECK_JOBS, fleet->jobs.now);
        return;
    }
    drop_forgotten(fleet, node, record);
    struct job_verdict verdict = job_rule_verdict(&fleet->jobs.rule, record);
    char detail[DETAIL_SIZE] = "";
    Shealth__Result result = SHEALTH__RESULT__INIT;
    if (settings->may_drain && job_verdict_may_drain(&verdict, settings->min_users)) {
        result.status = HEALTH_FAIL;
        describe(fleet, record, &verdict, detail);
    } else if (settings->may_drain && is_drained_for_jobs(node)) {
        result.status = HEALTH_FAIL; /* it runs no jobs, so nothing speaks for it */
        text_copy(detail, sizeof detail, before->detail);
    } else if (verdict.suspect) {
        result.status = HEALTH_WARN;
        describe(fleet, record, &verdict, detail);
        if (settings->may_drain && verdict.users < settings->min_users)
            text_append(detail, sizeof detail, "; a drain needs %u users", settings->min_users);
        else if (settings->may_drain)
            text_append(detail, sizeof detail, "; no drain yet, as that may be chance");
    } else if (before && before->status == HEALTH_OK) {
        return;
    }
    result.name = CHECK_JOBS;
    result.summary = result.status == HEALTH_OK ? "jobs do not fail here" : "jobs fail here";
    result.detail = detail;
    result.asked_at = fleet->jobs.now;
    result.scope = SCOPE_NODE;
    result.confirmed = result.latched = result.status == HEALTH_FAIL;
    result.warn_only = !settings->may_drain;
    result.drain_in_incident = settings->drain_in_incident;
    result.mode = settings->mode;
    result.reboot = settings->reboot;
    evidence_judged(fleet, node, CHECK_JOBS, &result, fleet->jobs.now);
}

static void on_change(struct job_node *record, void *owner)
{
    struct node *node = fleet_find(owner, record->name);
    if (node)
        publish(owner, node, record);
}

void jobs_configure(struct fleet *fleet, const struct setup *setup, int64_t now)
{
    struct jobs *jobs = &fleet->jobs;
    jobs->setup = setup;
    jobs->hidden = slurm_conf_hides(&setup->slurm, "job");
    jobs->started_at = jobs->started_at ?: now;
    jobs->rule.on_change = on_change;
    jobs->rule.owner = fleet;
    vec_each (node, &fleet->nodes) {
        (*node)->jobs.configured = false;
        if (node_finding_named(*node, CHECK_JOBS) && settings_of(fleet, *node)->off)
            evidence_withdraw(fleet, *node, CHECK_JOBS, now);
    }
}

bool jobs_are_wanted(const struct fleet *fleet)
{
    return !setup_is_off_everywhere(fleet->jobs.setup, &check_jobs);
}

static struct short_text user_key(uint32_t uid)
{
    struct short_text key;
    text_format(key.text, sizeof key.text, "%u", uid);
    return key;
}

bool jobs_is_users(const struct job_failure *failure, uint32_t uid)
{
    return text_is(job_user_name(failure->user), user_key(uid).text);
}

static bool is_other_failure(const struct fleet *fleet, const struct node *node,
                             const struct finding *finding)
{
    return finding->check->origin != ORIGIN_JOBS && finding_health(finding) == HEALTH_FAIL &&
           node->contact.live && !mutes_find(fleet, node, finding->check->name);
}

/* A check finds its fault up to an Interval after the jobs do. Their failures are then its own, so
 * that the node returns by itself once that fault is repaired. */
static void leave_to_other_checks(struct fleet *fleet, struct node *node, struct job_node *record)
{
    const struct jobs *jobs = &fleet->jobs;
    int64_t delay = node->contact.interval + fleet->settings.timeout + SECOND;
    vec_each (finding, &node->findings) {
        if (!is_other_failure(fleet, node, finding))
            continue;
        node->jobs.other_failure_at = jobs->now;
        if (record && record->failures.count &&
            record->failures.items[0].end >= wall_time(jobs, finding->since - delay)) {
            node->forgotten_at = jobs->now;
            node->unsaved = true;
            drop_forgotten(fleet, node, record);
            evidence_withdraw(fleet, node, CHECK_JOBS, jobs->now);
            return;
        }
    }
}

struct visit {
    struct fleet *fleet;
    struct job_record *record;
    struct job_end end;
};

static void look_at_node(const char *name, void *data)
{
    const struct visit *visit = data;
    const struct jobs *jobs = &visit->fleet->jobs;
    struct node *node = fleet_find(visit->fleet, name);
    visit->record->unwatched |= !node || !node->contact.live;
    if (!node || !visit->end.alone)
        return;
    leave_to_other_checks(visit->fleet, node, job_rule_find(&jobs->rule, name));
    int64_t counts_from = wall_time(jobs, MAX(node->forgotten_at, node->jobs.other_failure_at));
    visit->record->excused |= visit->end.start < counts_from;
}

static void tell_rule(const char *name, void *data)
{
    struct visit *visit = data;
    struct fleet *fleet = visit->fleet;
    struct node *node = fleet_find(fleet, name);
    if (!node && fleet->jobs.started_at)
        return;
    visit->end.node = job_rule_node(&fleet->jobs.rule, name);
    visit->end.node->drained = node && is_drained_for_jobs(node);
    job_rule_take(&fleet->jobs.rule, &visit->end);
}

static void judge(struct fleet *fleet, const struct job_record *record, bool alone)
{
    const struct job *job = &record->job;
    enum job_outcome outcome = job_outcome(job->state);
    if (outcome == JOB_OTHER || (outcome != JOB_COMPLETED && (record->excused || !alone)))
        return;
    struct job_user *user = job_rule_user(&fleet->jobs.rule, user_key(job->uid).text);
    struct visit visit = {fleet,
                          .end = {job->id, user, NULL, job->start, job->end, outcome, alone}};
    hostlist_each(job->nodes, tell_rule, &visit);
}

void jobs_take(struct fleet *fleet, const struct job *job, int64_t now, int64_t wall_now)
{
    struct jobs *jobs = &fleet->jobs;
    struct err ignored;
    ssize_t count = hostlist_count(job->nodes, &ignored);
    if (count <= 0 || job->start <= 0 || job->end < job->start ||
        job->end < wall_now - JOB_REPORT_LIFE || job->end > wall_now + JOB_REPORT_LIFE ||
        !jobs_are_wanted(fleet) || !seen_jobs_add(&jobs->seen, job))
        return;
    jobs->now = now;
    jobs->wall_now = wall_now;
    struct job_record *record = job_record_of(job);
    /* Nothing is known of what ailed the node before we started, or whether it was repaired. */
    record->excused = record->unwatched = job->end + SECOND <= wall_time(jobs, jobs->started_at);
    hostlist_each(job->nodes, look_at_node,
                  &(struct visit){fleet, record, {.start = job->start, .alone = count == 1}});
    judge(fleet, record, count == 1);
    if (jobs->unsaved.count < MAX_UNSAVED)
        vec_push(&jobs->unsaved, record);
    else
        free(record);
}

static struct node *node_failed_by(const struct fleet *fleet, const struct job *job)
{
    return job_failed_quickly(job_outcome(job->state), job->start, job->end)
               ? fleet_find(fleet, job->nodes)
               : NULL;
}

bool jobs_may_cause_drain(struct fleet *fleet, const struct job_records *records)
{
    bool may = false;
    vec_each (record, records) {
        struct node *node = node_failed_by(fleet, &(*record)->job);
        if (!node || node->claim || !settings_of(fleet, node)->may_drain)
            continue;
        const struct job_node *known = job_rule_find(&fleet->jobs.rule, node->name);
        may |= ++node->jobs.coming + (known ? known->failures.count : 0) >= MIN_JOB_FAILURES;
    }
    vec_each (record, records) {
        struct node *node = node_failed_by(fleet, &(*record)->job);
        if (node)
            node->jobs.coming = 0;
    }
    return may;
}

void jobs_restore(struct fleet *fleet, const struct job_record *record)
{
    struct err ignored;
    ssize_t count = hostlist_count(record->job.nodes, &ignored);
    seen_jobs_add(&fleet->jobs.seen, &record->job);
    if (count > 0)
        judge(fleet, record, count == 1);
}

void jobs_heard_jobcomp(struct fleet *fleet, int64_t now)
{
    fleet->jobs.jobcomp_heard_at = now;
}

void jobs_age(struct fleet *fleet, int64_t now, int64_t wall_now)
{
    struct jobs *jobs = &fleet->jobs;
    jobs->now = now;
    jobs->wall_now = wall_now;
    vec_each (entry, &fleet->troubled) {
        struct node *node = *entry;
        leave_to_other_checks(fleet, node, job_rule_find(&jobs->rule, node->name));
        const struct finding *finding = node_finding_named(node, CHECK_JOBS);
        if (!finding || finding->status == HEALTH_OK)
            continue;
        struct job_node *record = job_rule_node(&jobs->rule, node->name);
        if (!is_drained_for_jobs(node))
            job_node_clear(record, wall_now - JOB_EVIDENCE_LIFE);
        publish(fleet, node, record);
    }
}
