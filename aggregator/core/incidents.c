/* The same check failing on many nodes is one incident. */
#include <stdlib.h>
#include <sys/param.h>

#include "aggregator/core/policy.h"
#include "common/text.h"

enum { MIN_NODES = 3, MIN_PERCENT = 20 };

static bool is_widespread(const struct fleet_check *check)
{
    size_t failing = check->failing.count;
    return (failing >= MIN_NODES && failing * 100 >= check->runners * MIN_PERCENT) ||
           (failing >= 2 && failing >= check->runners);
}

/* A restart of every slurmd fails everywhere for a moment, and is no incident. */
static const struct finding *first_confirmed(const struct fleet_check *check)
{
    vec_each (node, &check->failing) {
        const struct finding *finding = node_finding(*node, check);
        if (finding->confirmed)
            return finding;
    }
    return NULL;
}

struct incident *incidents_add(struct fleet *fleet, unsigned id, const char *check,
                               const char *summary, int64_t opened_at)
{
    struct incident *incident = xcalloc(1, sizeof *incident);
    *incident = (struct incident){.id = id,
                                  .check = fleet_check_named(fleet, check),
                                  .summary = xstrdup(summary),
                                  .opened_at = opened_at,
                                  .withholds_drains = true};
    incident->check->incident = incident;
    incident->check->users++;
    fleet->last_incident = MAX(fleet->last_incident, id);
    vec_push(&fleet->incidents, incident);
    return incident;
}

static void open_incident(struct fleet *fleet, struct fleet_check *check,
                          const struct finding *example, int64_t now)
{
    struct incident *incident =
        incidents_add(fleet, fleet->last_incident + 1, check->name, example->summary, now);
    incident->withholds_drains = !example->drain_in_incident;
    fleet->unsaved = true;
    AUTO_FREE char *nodes = nodes_fold(&check->failing);
    fleet_record(
        fleet, (struct event){now, "incident", "fail", NULL, check->name, .incident = incident->id},
        "incident %u: %s on %.200s; %s", incident->id, incident->summary, nodes,
        incident->withholds_drains ? "no node is drained for it" : "its nodes are drained");
}

static void close_incident(struct fleet *fleet, struct incident *incident, int64_t now)
{
    struct fleet_check *check = incident->check;
    fleet_record(fleet,
                 (struct event){now, "incident", "ok", NULL, check->name, .incident = incident->id},
                 "incident %u is over: %s", incident->id, incident->summary);
    check->incident = NULL;
    check->incident_ended_at = now;
    check->users--;
    vec_remove(&fleet->incidents, incident);
    free(incident->summary);
    free(incident);
    fleet->unsaved = true;
}

/* These lines are how `--incident N` finds its nodes afterwards. */
static void enrol(struct fleet *fleet, struct incident *incident, int64_t now)
{
    struct fleet_check *check = incident->check;
    incident->peak = MAX(incident->peak, check->failing.count);
    vec_each (node, &check->failing) {
        struct finding *finding = node_finding(*node, check);
        incident->withholds_drains = !finding->drain_in_incident;
        if (finding->incident == incident->id)
            continue;
        finding->incident = incident->id;
        (*node)->unsaved = true;
        fleet_record(fleet,
                     (struct event){now, "join", "fail", (*node)->name, check->name,
                                    .incident = incident->id},
                     "part of incident %u", incident->id);
    }
}

static void review_check(struct fleet *fleet, struct fleet_check *check, int64_t now)
{
    bool widespread = is_widespread(check);
    const struct finding *example = widespread && !check->incident ? first_confirmed(check) : NULL;
    if (example)
        open_incident(fleet, check, example, now);
    struct incident *incident = check->incident;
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
    vec_each (check, &fleet->checks)
        (*check)->failing.count = 0;
    vec_each (node, &fleet->troubled)
        vec_each (finding, &(*node)->findings)
            if ((*node)->contact.live && finding->scope != SCOPE_LOCAL_DISK &&
                policy_counts(fleet, *node, finding))
                vec_push(&finding->check->failing, *node);
    for (size_t i = 0; fleet->warm && i < fleet->checks.count; i++)
        review_check(fleet, fleet->checks.items[i], now);
}

void incidents_in_common(const struct fleet *fleet, const struct incident *incident,
                         struct strings *common)
{
    static const char *const labels[] = {"", "partition ", "switch "};
    const struct fleet_check *check = incident->check;
    const char *shared[LENGTH(labels)] = {0};
    vec_each (entry, &check->failing) {
        const struct node *node = *entry;
        const struct finding *finding = node_finding(node, check);
        const char *own[] = {finding ? finding->relies_on : NULL,
                             fleet->partitions.count > 1 ? node->slurm.partition_names : NULL,
                             node->leaf_switch};
        for (size_t i = 0; i < LENGTH(own); i++)
            shared[i] = entry == check->failing.items || text_is(shared[i], own[i]) ? own[i] : NULL;
    }
    for (size_t i = 0; i < LENGTH(labels); i++)
        if (shared[i])
            vec_push(common, xformat("%s%s", labels[i], shared[i]));
}
