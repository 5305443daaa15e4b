#include "aggregator/core/evidence.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/core/contact.h"
#include "aggregator/core/doubt.h"
#include "aggregator/core/measurements.h"
#include "aggregator/core/phrases.h"
#include "aggregator/core/policy.h"
#include "common/config/check.h"
#include "common/text.h"

enum { FINDINGS_STEP = 4 }; /* doubling would waste a third */
/* Room for port:outside and two more. When all nodes outgrow theirs, the blocks that they leave are
 * too small for each other, and the memory is nearly doubled. */
enum { LATER_FINDINGS = 3 };

static bool store_phrase(const char **phrase, const char *text, size_t size)
{
    if (text_is(*phrase, text))
        return false;
    AUTO_FREE char *clean = text ? text_clean(xstrndup(text, size - 1)) : NULL;
    bool changed = !text_is(*phrase, clean);
    phrase_set(phrase, clean);
    return changed;
}

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return MIN(MAX(value, low), high);
}

static void add_room(struct node *node, size_t more)
{
    node->findings.room += more;
    node->findings.items =
        must(reallocarray(node->findings.items, node->findings.room, sizeof(struct finding)));
}

struct finding *evidence_add(struct node *node, struct fleet_check *check)
{
    check->users++;
    check->runners += node->contact.live;
    /* That a check of ours passes is found again after a restart, and comes for all nodes at once.
     */
    node->unsaved |= check->origin == ORIGIN_AGENT;
    if (node->findings.count == node->findings.room)
        add_room(node, FINDINGS_STEP);
    vec_push(&node->findings, (struct finding){.check = check});
    return &node->findings.items[node->findings.count - 1];
}

static void remove_finding(struct fleet *fleet, struct node *node, struct finding *finding,
                           const char *how, int64_t now)
{
    if (finding->status != HEALTH_OK)
        fleet_record(fleet,
                     (struct event){now, "check", "ok", node->name, finding->check->name,
                                    .incident = finding->incident},
                     "%s: %s", how, finding->summary);
    finding->check->users--;
    finding->check->runners -= node->contact.live;
    fault_release(&finding->fault);
    finding_free(finding);
    const struct finding *end = node->findings.items + --node->findings.count;
    memmove(finding, finding + 1, (size_t)(end - finding) * sizeof *finding);
    node->unsaved = true;
}

void evidence_withdraw(struct fleet *fleet, struct node *node, const char *check, int64_t now)
{
    struct finding *finding = node_finding_named(node, check);
    if (finding)
        remove_finding(fleet, node, finding, "no longer found", now);
    node_changed(node);
}

void evidence_forget_jobs(struct fleet *fleet, struct node *node, int64_t now)
{
    node->forgotten_at = now;
    node->unsaved = true;
    evidence_withdraw(fleet, node, CHECK_JOBS, now);
}

void evidence_forget_node(struct fleet *fleet, struct node *node, int64_t now)
{
    evidence_lost(node);
    while (node->findings.count)
        remove_finding(fleet, node, node->findings.items, "the node has left Slurm", now);
    fault_release(&node->contact.silence);
    node->contact.heard_at = 0;
    node->contact.silence_recorded = false;
    node_changed(node);
}

static void update(struct fleet *fleet, struct node *node, struct finding *finding,
                   const Shealth__Result *result, int64_t now)
{
    enum health status = health_of_number(result->status);
    bool changed = status != finding->status;
    bool reworded = store_phrase(&finding->summary, result->summary, SUMMARY_SIZE);
    store_phrase(&finding->detail, result->detail, DETAIL_SIZE);
    store_phrase(&finding->relies_on, *result->relies_on ? result->relies_on : NULL, SUMMARY_SIZE);
    store_phrase(&finding->peers, *result->peers ? result->peers : NULL, DETAIL_SIZE);
    finding->since = changed || !finding->since ? now : finding->since;
    finding->status = status;
    finding->scope = result->scope == SCOPE_NODE         ? SCOPE_NODE
                     : result->scope == SCOPE_LOCAL_DISK ? SCOPE_LOCAL_DISK
                                                         : SCOPE_SHARED;
    finding->asked_at = clamp(result->asked_at, 0, now);
    finding->grace = (int32_t)clamp(result->grace, 0, INT32_MAX);
    finding->timeout = (int32_t)clamp(result->timeout, 0, DAY);
    finding->interval = (int32_t)clamp(result->interval, 0, INT32_MAX);
    if (changed || !finding->fault)
        finding->unseen_for = (int32_t)clamp(result->failing_for - (now - finding->since), 0, DAY);
    finding->unproven = false;
    finding->confirmed = status == HEALTH_FAIL && result->confirmed;
    finding->consequence = result->consequence;
    finding->consumable = result->consumable;
    finding->drain_in_incident = result->drain_in_incident;
    finding->warn_only = result->warn_only;
    finding->put_off = result->put_off;
    finding->latched = result->latched;
    finding->reboot = result->reboot;
    finding->mode = result->mode == MODE_ENFORCE ? MODE_ENFORCE
                    : result->mode               ? MODE_OBSERVE
                                                 : MODE_UNSET;
    finding->since_boot &= status == HEALTH_FAIL || status == HEALTH_UNKNOWN;
    finding->excused &= status != HEALTH_OK;
    if (status == HEALTH_FAIL && changed) /* it may pass again before the next review */
        node->healthy_since = 0;
    if (status == HEALTH_FAIL && changed && node->claim && node->claim->test.passed &&
        !finding->warn_only)
        return_test_void(node);
    if (!changed && !(reworded && status != HEALTH_OK))
        return;
    node->unsaved = true;
    fleet_record(fleet,
                 (struct event){now, "check", health_name(status), node->name, finding->check->name,
                                .incident = finding->incident,
                                .onset = changed && status == HEALTH_FAIL && !result->consequence},
                 *finding->detail ? "%s (%s)" : "%s", finding->summary, finding->detail);
    if (status == HEALTH_OK || status == HEALTH_WARN) {
        fault_release(&finding->fault);
        finding->incident = 0;
    }
}

static struct finding *finding_for(struct node *node, struct fleet_check *check)
{
    return node_finding(node, check) ?: evidence_add(node, check);
}

/* Its passing, or its absence, would bring the drain nearer to its end. */
static bool holds_drain(const struct node *node, const struct finding *finding)
{
    return node->claim && (finding == node_cause(node) || finding->status == HEALTH_FAIL ||
                           finding->status == HEALTH_UNKNOWN);
}

static void set_unproven(struct fleet *fleet, struct node *node, struct finding *finding,
                         Shealth__Result result, const char *doubt, int64_t now)
{
    result.status = HEALTH_UNKNOWN;
    result.summary = "not checked";
    result.detail = (char *)doubt;
    update(fleet, node, finding, &result, now);
    finding->unproven = true;
}

static void take_absence(struct fleet *fleet, struct node *node, struct finding *finding,
                         const Shealth__Report *report, int64_t now)
{
    const char *doubt = doubt_about_absence(node, report);
    Shealth__Result result = SHEALTH__RESULT__INIT;
    result.asked_at = FOREVER;
    result.mode = finding->mode;
    if (doubt && holds_drain(node, finding))
        set_unproven(fleet, node, finding, result, doubt, now);
    else
        remove_finding(fleet, node, finding,
                       doubt ? "no longer checked, through a mistake in shealth.conf; it was"
                             : "the check was removed from the configuration; it was",
                       now);
}

static void take_result(struct fleet *fleet, struct node *node, struct finding *finding,
                        Shealth__Result result, const Shealth__Report *report, int64_t now)
{
    if (!node->contact.resident) {
        /* A hook has no memory: its Grace is two runs in a row. It cannot be asked either. */
        result.confirmed |=
            finding->confirmed ||
            (!report->partial && finding->status == HEALTH_FAIL && finding->asked_at);
        result.asked_at = now;
    }
    bool passes = result.status == HEALTH_OK || result.status == HEALTH_WARN;
    const char *doubt =
        passes && holds_drain(node, finding) ? doubt_about_pass(node, report, &result) : NULL;
    if (doubt)
        set_unproven(fleet, node, finding, result, doubt, now);
    else
        update(fleet, node, finding, &result, now);
}

void evidence_report(struct fleet *fleet, struct node *node, const Shealth__Report *report,
                     int64_t now)
{
    contact_reported(fleet, node, now);
    size_t reported = MIN(report->n_results, MAX_CHECKS);
    if (node->findings.room < reported)
        add_room(node, node->findings.count + reported + LATER_FINDINGS - node->findings.room);

    size_t before = node->findings.count;
    AUTO_FREE bool *seen = xcalloc(before + report->n_results + 1, sizeof *seen);
    for (size_t i = 0; i < report->n_results; i++) {
        char name[CHECK_NAME_SIZE];
        text_copy(name, sizeof name, report->results[i]->name);
        struct fleet_check *check = fleet_check_named(fleet, text_clean(name));
        if (check->origin != ORIGIN_AGENT || node->findings.count >= 2 * (size_t)MAX_CHECKS)
            continue;
        struct finding *finding = finding_for(node, check);
        seen[finding - node->findings.items] = true;
        take_result(fleet, node, finding, *report->results[i], report, now);
    }
    for (size_t i = before; !report->partial && i-- > 0;)
        if (!seen[i] && node->findings.items[i].check->origin == ORIGIN_AGENT)
            take_absence(fleet, node, &node->findings.items[i], report, now);
    measurements_take(fleet, node, report, now);
    return_test_take(fleet, node, report, now);
    if (node->blind_lifts && !report->partial && !node->claim && !policy_failure(node)) {
        node->blind_lifts = 0;
        node->unsaved = true;
    }
    node_changed(node);
}

void evidence_files(struct fleet *fleet, struct node *node, const Shealth__Files *files,
                    int64_t now)
{
    const struct finding *finding = node_finding_named(node, files->check);
    AUTO_FREE char *text = text_clean(xstrndup(files->text, DETAIL_SIZE - 1));
    if (finding && finding->status != HEALTH_OK)
        fleet_record(fleet, (struct event){now, "files", NULL, node->name, finding->check->name},
                     "%s", text);
}

void evidence_judged(struct fleet *fleet, struct node *node, const char *check,
                     const Shealth__Result *result, int64_t now)
{
    update(fleet, node, finding_for(node, fleet_check_named(fleet, check)), result, now);
    node_changed(node);
}
