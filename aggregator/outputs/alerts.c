/* Alerts for Alertmanager. It forgets what is not repeated, so all are sent each minute, and at
 * once when the set changes. */
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "aggregator/core/policy.h"
#include "aggregator/outputs/notify.h"
#include "common/text.h"
#include "common/units.h"

#define REPEAT MINUTE
#define LIFE (5 * MINUTE) /* outlasts a restart of the aggregator */

static void delivered(void);
static struct outlet outlet = {"alertmanager", "AlertmanagerUrlFile", "/api/v2/alerts", delivered};

/* Alerts by the text of their labels: what Alertmanager has, and what is on its way. */
static json_t *known, *posted;
static int64_t posted_at;

static void delivered(void)
{
    json_decref(known);
    known = json_incref(posted);
}

static json_t *timestamp(int64_t ms)
{
    time_t seconds = (time_t)(ms / SECOND);
    char text[32];
    struct tm parts;
    return json_stringn(text, strftime(text, sizeof text, "%FT%TZ", gmtime_r(&seconds, &parts)));
}

/* Takes the labels over. startsAt stays a time by the steady clock until it is sent. */
static void raise_alert(json_t *alerts, json_t *labels, int64_t since, const char *summary,
                        const char *description)
{
    json_object_set_new(
        must(labels), "cluster",
        json_string(slurm_conf_get(&outlet.context->setup->slurm, "ClusterName", "")));
    AUTO_FREE char *key = must(json_dumps(labels, JSON_COMPACT));
    json_object_set_new(alerts, key,
                        json_pack("{so sI s{ss ss}}", "labels", labels, "startsAt",
                                  (json_int_t)since, "annotations", "summary", summary,
                                  "description", description));
}

static void raise_for_node(json_t *alerts, const struct node *node, int64_t now)
{
    const struct claim *claim = node->claim;
    const struct finding *cause =
        claim ? node_finding_named(node, claim->check) : node_finding(node, node->decision.cause);
    enum standing standing = node->decision.standing;
    bool drained = claim && !claim->by && (claim->owned || claim->observed_only);
    bool held = standing == STANDING_BUDGET || standing == STANDING_SHARED;
    if ((!drained && !held) || (finding_incident(cause)))
        return;
    struct explanation words;
    explain(outlet.context->fleet, node, now, &words);
    AUTO_FREE char *summary = xformat("%s: %s", node->name,
                                      drained ? claim->summary
                                      : cause ? cause->summary
                                              : "");
    AUTO_FREE char *description = xformat("%s %s", words.why, words.next);
    const char *name = !drained               ? "ShealthDrainHeld"
                       : claim->observed_only ? "ShealthNodeWouldDrain"
                                              : "ShealthNodeDrained";
    raise_alert(alerts,
                json_pack("{ss ss ss}", "alertname", name, "severity",
                          held ? "critical" : "warning", "node", node->name),
                drained ? claim->made_at
                : cause ? cause->since
                        : now,
                summary, text_clean(description));
}

static json_t *current_alerts(const struct fleet *fleet, int64_t now)
{
    json_t *alerts = json_object();
    vec_each (entry, &fleet->incidents) {
        const struct incident *incident = *entry;
        AUTO_FREE char *id = xformat("%u", incident->id), *nodes = nodes_fold(&incident->nodes);
        raise_alert(alerts,
                    json_pack("{ss ss ss ss}", "alertname", "ShealthIncident", "severity",
                              "critical", "incident", id, "check", incident->check->name),
                    incident->opened_at, incident->summary, nodes);
    }
    vec_each (node, &fleet->troubled)
        raise_for_node(alerts, *node, now);
    vec_each (notice, &fleet->notices)
        if (notice->result.status != HEALTH_OK && !text_is(notice->name, outlet.name))
            raise_alert(alerts,
                        json_pack("{ss ss ss}", "alertname", "ShealthController", "severity",
                                  notice->result.status == HEALTH_FAIL ? "critical" : "warning",
                                  "name", notice->name),
                        now, notice->result.summary, notice->result.detail);
    return alerts;
}

/* Adds those of alerts that are not in except. */
static void add_alerts(json_t *body, json_t *alerts, const json_t *except, int64_t ends_at)
{
    const char *key = NULL;
    json_t *alert = NULL;
    json_object_foreach (alerts, key, alert) {
        if (json_object_get(except, key))
            continue;
        json_t *copy = json_copy(alert);
        int64_t age = clock_steady() - json_integer_value(json_object_get(alert, "startsAt"));
        json_object_set_new(copy, "startsAt", timestamp(MIN(clock_wall() - age, ends_at)));
        json_object_set_new(copy, "endsAt", timestamp(ends_at));
        json_array_append_new(body, copy);
    }
}

void alerts_start(const struct context *context)
{
    outlet_start(&outlet, context);
}

void alerts_tick(int64_t now)
{
    if (!outlet_is_ready(&outlet, now))
        return;
    CLEANUP(json_decrefp) json_t *current = current_alerts(outlet.context->fleet, now);
    CLEANUP(json_decrefp) json_t *body = json_array();
    bool repeats = now - posted_at >= REPEAT || outlet.failures;
    add_alerts(body, current, repeats ? NULL : known, clock_wall() + LIFE);
    add_alerts(body, known, current, clock_wall());
    /* Even with nothing to say, so that a wrong URL shows before it matters. */
    if (!json_array_size(body) && !repeats)
        return;
    posted_at = repeats ? now : posted_at;
    json_decref(posted);
    posted = json_incref(current);
    outlet_post(&outlet, body);
}
