/* A fault that many nodes share is one incident. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/core/policy.h"
#include "common/text.h"

enum { MIN_NODES = 3, MIN_PERCENT = 20, MIN_PERCENT_OF_SWITCH = 50 };

static bool is_many(size_t failing, size_t population, size_t percent)
{
    return (failing >= MIN_NODES && failing * 100 >= population * percent) ||
           (failing >= 2 && failing >= population);
}

static bool is_silence(const struct fleet_check *check)
{
    return text_is(check->name, CHECK_CONTACT);
}

static size_t count_population(const struct fleet *fleet, const struct fault *fault)
{
    size_t count = 0;
    if (!fault->relies_on && !is_silence(fault->check))
        return fault->check->runners;
    vec_each (node, &fleet->nodes) {
        const struct contact *contact = &(*node)->contact;
        const struct finding *finding = contact->live ? node_finding(*node, fault->check) : NULL;
        count += fault->relies_on
                     ? finding && faults_may_share(finding->relies_on, fault->relies_on)
                     : contact->live || contact->silence;
    }
    return count;
}

static int by_switch(const void *a, const void *b)
{
    return strcmp((*(struct node *const *)a)->leaf_switch ?: "",
                  (*(struct node *const *)b)->leaf_switch ?: "");
}

/* The size of the switches on which many of the nodes have this fault, or 0. */
static size_t count_stricken_switches(struct nodes *nodes)
{
    size_t size = 0;
    qsort(nodes->items, nodes->count, sizeof(struct node *), by_switch);
    for (size_t first = 0, end = 0; first < nodes->count; first = end) {
        const struct node *node = nodes->items[first];
        while (end < nodes->count && by_switch(nodes->items + first, nodes->items + end) == 0)
            end++;
        if (node->leaf_switch && is_many(end - first, node->switch_size, MIN_PERCENT_OF_SWITCH))
            size += node->switch_size;
    }
    return size;
}

/* How many nodes could have the fault, if it is widespread among them; else 0. */
static size_t widespread_among(const struct fleet *fleet, struct fault *fault)
{
    size_t failing = fault->nodes.count;
    if (failing < 2)
        return 0;
    size_t population = count_population(fleet, fault);
    if (is_many(failing, population, MIN_PERCENT))
        return population;
    population = count_stricken_switches(&fault->nodes);
    return population ? MAX(population, failing) : 0;
}

/* A restart of every slurmd fails everywhere for a moment, and is no incident. */
static const struct finding *first_confirmed(const struct fault *fault)
{
    vec_each (node, &fault->nodes) {
        const struct finding *finding = node_finding(*node, fault->check);
        if (finding && finding->confirmed)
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
                                  .withholds_drains = !text_is(check, CHECK_CONTACT)};
    incident->check->users++;
    fleet->last_incident = MAX(fleet->last_incident, id);
    vec_push(&fleet->incidents, incident);
    return incident;
}

struct incident *incidents_find(const struct fleet *fleet, unsigned id)
{
    vec_each (incident, &fleet->incidents)
        if ((*incident)->id == id)
            return *incident;
    return NULL;
}

static void open_incident(struct fleet *fleet, struct fault *fault, int64_t now)
{
    const struct finding *example = first_confirmed(fault);
    if (!example && !is_silence(fault->check))
        return;
    char *check = fault->check->name;
    struct incident *incident = fault->incident =
        incidents_add(fleet, fleet->last_incident + 1, check,
                      example ? example->summary : "fell silent together", now);
    fleet->unsaved = true;
    AUTO_FREE char *nodes = nodes_fold(&fault->nodes);
    fleet_record(fleet,
                 (struct event){now, "incident", "fail", NULL, check, .incident = incident->id},
                 "incident %u: %s%s %.200s; %s", incident->id, incident->summary,
                 example ? " on" : ":", nodes,
                 example && example->drain_in_incident ? "its nodes are drained"
                                                       : "no node is drained for it");
}

/* An open incident about the same server, whichever check saw it. Or one of silence that the
 * journal has given back, and that began no earlier than this fault. */
static struct incident *incident_to_join(const struct fleet *fleet, const struct fault *fault)
{
    vec_each (incident, &fleet->incidents) {
        bool taken = false;
        vec_each (other, &(*incident)->check->faults) {
            if ((*other)->incident != *incident)
                continue;
            if (fault->relies_on && (*other)->relies_on == fault->relies_on)
                return *incident;
            taken = true;
        }
        if (!taken && is_silence(fault->check) && (*incident)->check == fault->check &&
            fault->nodes.count >= 2 && fault->last_onset <= (*incident)->opened_at)
            return *incident;
    }
    return NULL;
}

/* These lines are how `--incident N` finds its nodes afterwards. */
static void enrol(struct fleet *fleet, const struct fault *fault, struct node *node, int64_t now)
{
    struct incident *incident = fault->incident;
    struct finding *finding = node_finding(node, fault->check);
    unsigned *joined = finding ? &finding->incident : &node->contact.incident;
    if (node->listed_in != incident) /* several of its checks may see one server fail */
        vec_push(&incident->nodes, node);
    node->listed_in = incident;
    incident->withholds_drains = finding && !finding->drain_in_incident;
    if (*joined == incident->id)
        return;
    *joined = incident->id;
    if (finding && finding == node_cause(node))
        node->claim->incident = incident->id;
    node->unsaved = true;
    fleet_record(fleet,
                 (struct event){now, "join", "fail", node->name, fault->check->name,
                                .incident = incident->id,
                                .since = finding ? finding->since : node->contact.heard_at},
                 "part of incident %u", incident->id);
}

static void review_fault(struct fleet *fleet, struct fault *fault, int64_t now)
{
    if (!fault->incident && fault->nodes.count)
        fault->incident = incident_to_join(fleet, fault);
    size_t population = widespread_among(fleet, fault);
    if (population && !fault->incident)
        open_incident(fleet, fault, now);
    struct incident *incident = fault->incident;
    if (!incident)
        return;
    incident->widespread |= population > 0;
    incident->population = MAX(incident->population, population ?: count_population(fleet, fault));
    vec_each (node, &fault->nodes)
        enrol(fleet, fault, *node, now);
}

static void close_incident(struct fleet *fleet, struct incident *incident, int64_t now)
{
    fleet_record(fleet,
                 (struct event){now, "incident", "ok", NULL, incident->check->name,
                                .incident = incident->id},
                 "incident %u is over: %s", incident->id, incident->summary);
    vec_each (check, &fleet->checks)
        vec_each (fault, &(*check)->faults)
            if ((*fault)->incident == incident) {
                (*fault)->incident = NULL;
                (*fault)->incident_ended_at = now;
            }
    incident->check->users--;
    vec_remove(&fleet->incidents, incident);
    free(incident->nodes.items);
    free(incident->summary);
    free(incident);
    fleet->unsaved = true;
}

void incidents_review(struct fleet *fleet, int64_t now)
{
    if (!fleet->warm)
        return;
    vec_each (incident, &fleet->incidents) {
        (*incident)->nodes.count = (*incident)->population = 0;
        (*incident)->widespread = false;
    }
    vec_each (check, &fleet->checks)
        vec_each (fault, &(*check)->faults)
            review_fault(fleet, *fault, now);
    for (size_t i = fleet->incidents.count; i-- > 0;) {
        struct incident *incident = fleet->incidents.items[i];
        vec_each (node, &incident->nodes)
            (*node)->listed_in = NULL;
        /* The nodes recover one by one, and the last few must not be drained for being slow. */
        incident->calm_since = incident->widespread ? 0 : incident->calm_since ?: now;
        if (!incident->widespread && now - incident->calm_since >= fleet->settings.grace)
            close_incident(fleet, incident, now);
    }
}

void incidents_in_common(const struct fleet *fleet, const struct incident *incident,
                         struct strings *common)
{
    static const char *const labels[] = {"", "partition ", "switch "};
    const char *shared[LENGTH(labels)] = {0};
    vec_each (entry, &incident->nodes) {
        const struct node *node = *entry;
        const struct finding *finding = node_finding(node, incident->check);
        const char *own[] = {finding ? finding->relies_on : NULL,
                             fleet->partitions.count > 1 ? node->slurm.partition_names : NULL,
                             node->leaf_switch};
        for (size_t i = 0; i < LENGTH(own); i++)
            shared[i] =
                entry == incident->nodes.items || text_is(shared[i], own[i]) ? own[i] : NULL;
    }
    for (size_t i = 0; i < LENGTH(labels); i++)
        if (shared[i])
            vec_push(common, xformat("%s%s", labels[i], shared[i]));
}
