/* The same check failing on many nodes is one incident. */
#include <stdlib.h>
#include <sys/param.h>

#include "aggregator/policy.h"
#include "common/text.h"

enum { MIN_NODES = 3, MIN_PERCENT = 20 };

static bool is_widespread(const struct topic *topic)
{
    size_t failing = topic->failing.count;
    return (failing >= MIN_NODES && failing * 100 >= topic->runners * MIN_PERCENT) ||
           (failing >= 2 && failing >= topic->runners);
}

/* A restart of every slurmd fails everywhere for a moment, and is no incident. */
static const struct finding *first_confirmed(const struct topic *topic)
{
    vec_each (node, &topic->failing) {
        const struct finding *finding = node_finding(*node, topic);
        if (finding->confirmed)
            return finding;
    }
    return NULL;
}

struct incident *incidents_add(struct fleet *fleet, unsigned id, const char *check,
                               const char *summary, int64_t opened_at)
{
    struct incident *incident = xcalloc(1, sizeof *incident);
    *incident = (struct incident){id, fleet_topic(fleet, check), xstrdup(summary), opened_at,
                                  .holds = true};
    incident->topic->incident = incident;
    incident->topic->users++;
    fleet->last_incident = MAX(fleet->last_incident, id);
    vec_push(&fleet->incidents, incident);
    return incident;
}

static void open_incident(struct fleet *fleet, struct topic *topic, const struct finding *example,
                          int64_t now)
{
    struct incident *incident =
        incidents_add(fleet, fleet->last_incident + 1, topic->name, example->summary, now);
    incident->holds = !example->drain_in_incident;
    fleet->unsaved = true;
    AUTO_FREE char *nodes = nodes_fold(&topic->failing);
    fleet_record(
        fleet, (struct event){now, "incident", "fail", NULL, topic->name, .incident = incident->id},
        "incident %u: %s on %.200s; %s", incident->id, incident->summary, nodes,
        incident->holds ? "no node is drained for it" : "its nodes are drained");
}

static void close_incident(struct fleet *fleet, struct incident *incident, int64_t now)
{
    struct topic *topic = incident->topic;
    fleet_record(fleet,
                 (struct event){now, "incident", "ok", NULL, topic->name, .incident = incident->id},
                 "incident %u is over: %s", incident->id, incident->summary);
    topic->incident = NULL;
    topic->incident_ended_at = now;
    topic->users--;
    vec_remove(&fleet->incidents, incident);
    free(incident->summary);
    free(incident);
    fleet->unsaved = true;
}

/* These lines are how `--incident N` finds its nodes afterwards. */
static void enrol(struct fleet *fleet, struct incident *incident, int64_t now)
{
    struct topic *topic = incident->topic;
    incident->peak = MAX(incident->peak, topic->failing.count);
    vec_each (node, &topic->failing) {
        struct finding *finding = node_finding(*node, topic);
        incident->holds = !finding->drain_in_incident;
        if (finding->incident == incident->id)
            continue;
        finding->incident = incident->id;
        (*node)->unsaved = true;
        fleet_record(fleet,
                     (struct event){now, "join", "fail", (*node)->name, topic->name,
                                    .incident = incident->id},
                     "part of incident %u", incident->id);
    }
}

static void review_topic(struct fleet *fleet, struct topic *topic, int64_t now)
{
    bool widespread = is_widespread(topic);
    const struct finding *example = widespread && !topic->incident ? first_confirmed(topic) : NULL;
    if (example)
        open_incident(fleet, topic, example, now);
    struct incident *incident = topic->incident;
    if (!incident)
        return;
    enrol(fleet, incident, now);
    /* The nodes recover one by one, and the last few must not be drained for being slow. */
    incident->calm_since = widespread ? 0 : incident->calm_since ?: now;
    if (!widespread && now - incident->calm_since >= fleet->settings.grace)
        close_incident(fleet, incident, now);
}

void incidents_review(struct fleet *fleet, int64_t now)
{
    vec_each (topic, &fleet->topics)
        (*topic)->failing.count = 0;
    vec_each (node, &fleet->troubled)
        vec_each (finding, &(*node)->findings)
            if ((*node)->contact.live && finding->scope != SCOPE_LOCAL_DISK &&
                policy_counts(fleet, *node, finding))
                vec_push(&finding->topic->failing, *node);
    for (size_t i = 0; fleet->warm && i < fleet->topics.count; i++)
        review_topic(fleet, fleet->topics.items[i], now);
}

void incidents_in_common(const struct fleet *fleet, const struct incident *incident,
                         struct strings *common)
{
    static const char *const labels[] = {"", "partition ", "switch "};
    const struct topic *topic = incident->topic;
    const char *shared[LENGTH(labels)] = {0};
    vec_each (entry, &topic->failing) {
        const struct node *node = *entry;
        const struct finding *finding = node_finding(node, topic);
        const char *own[] = {finding ? finding->relies_on : NULL,
                             fleet->partitions.count > 1 ? node->slurm.partition_names : NULL,
                             node->leaf_switch};
        for (size_t i = 0; i < LENGTH(own); i++)
            shared[i] = entry == topic->failing.items || text_is(shared[i], own[i]) ? own[i] : NULL;
    }
    for (size_t i = 0; i < LENGTH(labels); i++)
        if (shared[i])
            vec_push(common, xformat("%s%s", labels[i], shared[i]));
}
