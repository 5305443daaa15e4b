#include "aggregator/api/describe.h"

#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "common/text.h"

json_t *describe_time(int64_t steady)
{
    /* Rounded, because it wavers by a millisecond even if the clock was never stepped. */
    int64_t offset = clock_wall() - clock_steady();
    int64_t stepped = (offset + (offset < 0 ? -SECOND : SECOND) / 2) / SECOND;
    return steady && steady < FOREVER ? json_integer(steady / SECOND + stepped) : NULL;
}

static json_t *true_or_absent(bool flag)
{
    return flag ? json_true() : NULL;
}

static json_t *seconds(int64_t ms)
{
    return ms < FOREVER ? json_real((double)ms / SECOND) : NULL;
}

/* Slurm's files may name a partition or a switch with any bytes, which JSON cannot hold. */
static json_t *name_or_absent(const char *name)
{
    AUTO_FREE char *clean = name ? text_clean(xstrdup(name)) : NULL;
    return json_string(clean);
}

static json_t *describe_finding(const struct fleet *fleet, const struct node *node,
                                const struct finding *finding)
{
    bool bad = finding_health(finding) != HEALTH_OK;
    return json_pack("{ss ss ss ss so* so* so* so* so*}", "name", finding->check->name, "status",
                     health_name(finding_health(finding)), "summary", finding->summary, "detail",
                     finding->excused ? "the fault is at the other end" : finding->detail, "since",
                     describe_time(finding->since), "muted",
                     true_or_absent(bad && mutes_find(fleet, node, finding->check->name)),
                     "consequence", true_or_absent(bad && finding->consequence), "grace",
                     bad && finding->timeout ? seconds(finding->grace) : NULL, "timeout",
                     bad && finding->timeout ? seconds(finding->timeout) : NULL);
}

/* Why there is no current report, or why it cannot be trusted. */
static json_t *describe_absence(const struct node *node)
{
    static const char *const reaches[] = {
        [REACH_UNTRIED] = "no report",
        [REACH_SLURMD] = "only the agent is gone; slurmd still accepts",
        [REACH_HOST] = "the host answers, but the agent and slurmd are gone",
        [REACH_NOTHING] = "host unreachable",
    };
    const struct contact *contact = &node->contact;
    if (contact->rival)
        return json_sprintf("conflict: %s and %s both claim this name", contact->host,
                            contact->rival);
    if (contact->live)
        return NULL;
    if (contact->unverified)
        return json_sprintf("unverified: %s", contact->unverified);
    if (node_status(node) != STATUS_SILENT)
        return json_string(node_status(node) == STATUS_OFF ? "powered down"
                                                           : "no agent or hook has reported");
    if (!contact->resident && contact->reach == REACH_SLURMD)
        return json_string("the hook no longer reports; slurmd still accepts");
    return json_sprintf("%s%s", reaches[contact->reach],
                        contact->said_goodbye ? " (the agent was stopped)" : "");
}

static json_t *describe_slurm(const struct node *node)
{
    const struct slurm_view *slurm = &node->slurm;
    const char *owner = ownership_is_ours(node)     ? node->claim->by ?: "shealth"
                        : ownership_is_theirs(node) ? "other"
                                                    : NULL;
    return json_pack("{ss* ss* ss* so*}", "state", slurm->state, "reason", slurm->reason,
                     "drained_by", owner, "read_at", describe_time(slurm->read_at));
}

/* NULL for a node that takes jobs. */
static json_t *describe_outage(const struct node *node)
{
    const struct service *service = &node->service;
    char cause[CAUSE_SIZE] = "";
    if (service->kind == DOWNTIME_NONE || !node->slurm.reason)
        return NULL;
    if (*node->slurm.reason)
        downtime_cause(node->slurm.reason, cause);
    return json_pack("{ss ss sb so}", "how", service_word(node), "cause", cause, "planned",
                     service->kind != DOWNTIME_FAULT, "since",
                     service->reason_time ? json_integer(service->reason_time / SECOND)
                                          : describe_time(service->since));
}

static json_t *describe_action(const struct fleet *fleet, const struct node *node, bool in_full,
                               int64_t now)
{
    struct explanation words;
    explain(fleet, node, now, &words);
    return json_pack("{ss ss ss* ss*}", "code", words.code, "summary", text_clean(words.brief),
                     "why", in_full ? text_clean(words.why) : NULL, "next",
                     in_full ? text_clean(words.next) : NULL);
}

static json_t *describe_limits(const struct fleet *fleet, const struct node *node)
{
    const struct partition *largest =
        node->slurm.partitions.count ? node->slurm.partitions.items[0] : NULL;
    return json_pack(
        "{ss so so so* so*}", "mode",
        mode_enforces(fleet, node, node_finding(node, node->decision.cause) ?: node_cause(node))
            ? "enforce"
            : "observe",
        "interval", seconds(node->contact.interval ?: fleet->settings.interval), "grace",
        seconds(fleet->settings.grace), "resume_delay", seconds(fleet->settings.resume_delay),
        "budget",
        largest ? json_pack("{so sI sI}", "partition", name_or_absent(largest->name), "max",
                            (json_int_t)largest->budget, "used", (json_int_t)largest->drained.all)
                : NULL);
}

json_t *describe_node(const struct fleet *fleet, const struct node *node, enum depth depth,
                      int64_t now)
{
    const struct contact *contact = &node->contact;
    bool in_full = depth == DEPTH_WHY;
    json_t *checks = json_array();
    vec_each (finding, &node->findings)
        if (depth >= DEPTH_CHECKS || finding_health(finding) != HEALTH_OK)
            json_array_append_new(checks, describe_finding(fleet, node, finding));
    return json_pack(
        "{ss ss so so* so* so* so* so* so* so* so so* so ss* ss* so*}", "node", node->name,
        "status", status_name(node_status(node)), "checks", checks, "detail",
        describe_absence(node), "unverified", true_or_absent(!contact->live && contact->unverified),
        "hook_only", true_or_absent(contact->heard_at && !contact->resident), "heard_at",
        describe_time(contact->heard_at), "reported_at", describe_time(contact->reported_at),
        "partition",
        name_or_absent(node->slurm.partitions.count ? node->slurm.partitions.items[0]->name : NULL),
        "switch", name_or_absent(node->leaf_switch), "slurm", describe_slurm(node), "out",
        describe_outage(node), "action",
        describe_action(fleet, node, in_full || depth == DEPTH_ADVICE, now), "address",
        in_full ? contact->host : NULL, "version", in_full ? contact->version : NULL, "limits",
        in_full ? describe_limits(fleet, node) : NULL);
}

static json_t *describe_texts(const struct strings *texts)
{
    json_t *list = json_array();
    vec_each (text, texts)
        json_array_append_new(list, name_or_absent(*text));
    return list;
}

json_t *describe_incident(const struct fleet *fleet, const struct incident *incident)
{
    const struct fleet_check *check = incident->check;
    AUTO_FREE char *nodes = nodes_fold(&incident->nodes);
    AUTO_STRINGS struct strings shared = {0};
    incidents_in_common(fleet, incident, &shared);
    return json_pack("{sI ss ss ss sI sI so sb so}", "id", (json_int_t)incident->id, "check",
                     check->name, "summary", incident->summary, "nodes", nodes, "failing",
                     (json_int_t)incident->nodes.count, "of", (json_int_t)incident->population,
                     "common", describe_texts(&shared), "held", incident->withholds_drains, "since",
                     describe_time(incident->opened_at));
}

json_t *describe_mute(const struct mute *mute)
{
    return json_pack("{ss* ss* ss ss so*}", "check", mute->check, "nodes", mute->nodes, "by",
                     mute->by, "why", mute->why, "until", describe_time(mute->until));
}

json_t *describe_cluster(const struct fleet *fleet)
{
    json_t *incidents = json_array(), *mutes = json_array(), *notices = json_array();
    vec_each (incident, &fleet->incidents)
        json_array_append_new(incidents, describe_incident(fleet, *incident));
    vec_each (mute, &fleet->mutes)
        if ((*mute)->check)
            json_array_append_new(mutes, describe_mute(*mute));
    vec_each (notice, &fleet->notices)
        if (notice->result.status != HEALTH_OK)
            json_array_append_new(notices, json_pack("{ss ss ss ss}", "name", notice->name,
                                                     "status", health_name(notice->result.status),
                                                     "summary", notice->result.summary, "detail",
                                                     notice->result.detail));
    const struct mute *pause = fleet->pause;
    return json_pack("{ss so so so so so so* so}", "mode",
                     fleet->settings.enforce ? "enforce" : "observe", "enforced_for",
                     describe_texts(&fleet->enforced_for), "observed_for",
                     describe_texts(&fleet->observed_for), "incidents", incidents, "mutes", mutes,
                     "notices", notices, "paused", pause ? describe_mute(pause) : NULL, "time",
                     describe_time(clock_steady()));
}

json_t *describe_event(const struct event *event)
{
    return json_pack("{sI ss ss* ss* ss* ss ss* so*}", "time", (json_int_t)(event->at / SECOND),
                     "event", event->kind, "node", event->node, "check", event->check, "status",
                     event->status, "text", event->text, "by", event->by, "incident",
                     event->incident ? json_integer(event->incident) : NULL);
}
