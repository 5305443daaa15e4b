#include "aggregator/core/fleet.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "aggregator/core/measurements.h"
#include "aggregator/core/mutes.h"
#include "aggregator/core/phrases.h"
#include "common/hostlist.h"
#include "common/text.h"

enum { MAX_UNSAVED_EVENTS = 200000 }; /* they pile up only while the journal cannot be written */

struct node *fleet_find(const struct fleet *fleet, const char *name)
{
    return by_name_find(&fleet->nodes_by_name, name);
}

/* Slurm expands anything else, so that an update could reach other nodes. */
static bool is_plain_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at <= ' ' || *at > '~' || strchr(",[]{}", *at))
            return false;
    return *name && strlen(name) < HOST_NAME_SIZE && strcasecmp(name, "ALL") != 0;
}

struct node *fleet_node(struct fleet *fleet, const char *name)
{
    struct node *node = fleet_find(fleet, name);
    if (node || fleet->nodes.count >= MAX_NODES || !is_plain_name(name))
        return node;
    node = xcalloc(1, sizeof *node);
    node->name = xstrdup(name);
    vec_push(&fleet->nodes, node);
    return by_name_add(&fleet->nodes_by_name, node);
}

static enum origin origin_of(const char *name)
{
    static const struct {
        const char *name;
        enum origin origin;
    } own[] = {
        {CHECK_KEY, ORIGIN_PROOF},
        {CHECK_CLOCK, ORIGIN_PROOF},
        {CHECK_OUTSIDE, ORIGIN_PORT_PROBE},
        {CHECK_SLURM_CONF, ORIGIN_COMPARISON},
        {CHECK_SHEALTH_CONF, ORIGIN_COMPARISON},
        {CHECK_SLURM_USER, ORIGIN_COMPARISON},
        {CHECK_ADDRESS, ORIGIN_COMPARISON},
        {CHECK_PEER_ADDRESS, ORIGIN_COMPARISON},
        {CHECK_RECORD, ORIGIN_COMPARISON},
        {CHECK_JOBS, ORIGIN_JOBS},
        {CHECK_CONTACT, ORIGIN_COMPARISON},
    };
    for (size_t i = 0; i < LENGTH(own); i++)
        if (text_is(name, own[i].name))
            return own[i].origin;
    return text_after(name, CHECK_OUTLIER) ? ORIGIN_PEERS : ORIGIN_AGENT;
}

/* A check starts with its name. */
static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

struct fleet_check *fleet_check_named(struct fleet *fleet, const char *name)
{
    struct fleet_check **known = tfind(&name, &fleet->checks_by_name, by_name);
    if (known)
        return *known;
    struct fleet_check *check = xcalloc(1, sizeof *check);
    *check = (struct fleet_check){.name = xstrdup(name), .origin = origin_of(name)};
    vec_push(&fleet->checks, check);
    must(tsearch(check, &fleet->checks_by_name, by_name));
    return check;
}

static void fault_free(struct fault *fault)
{
    phrase_set(&fault->relies_on, NULL);
    free(fault->opinion.witnesses.items);
    free(fault->nodes.items);
    free(fault->wordings.items);
    free(fault);
}

void fault_release(struct fault **fault)
{
    if (*fault)
        (*fault)->users--;
    *fault = NULL;
}

/* That of an open incident stays, for the nodes that are yet to join it. */
static void drop_unused_faults(struct fleet_check *check)
{
    size_t kept = 0;
    vec_each (fault, &check->faults) {
        if ((*fault)->users || (*fault)->incident)
            check->faults.items[kept++] = *fault;
        else
            fault_free(*fault);
    }
    check->faults.count = kept;
}

static void fleet_check_free(void *item)
{
    struct fleet_check *check = item;
    vec_each (fault, &check->faults)
        fault_free(*fault);
    free(check->faults.items);
    free(check->name);
    free(check);
}

void fleet_drop_unused_checks(struct fleet *fleet)
{
    size_t kept = 0;
    vec_each (check, &fleet->checks) {
        drop_unused_faults(*check);
        if ((*check)->users || (*check)->snapshots || (*check)->faults.count) {
            fleet->checks.items[kept++] = *check;
        } else {
            tdelete(*check, &fleet->checks_by_name, by_name);
            fleet_check_free(*check);
        }
    }
    fleet->checks.count = kept;
}

static struct partition *partition_named(struct fleet *fleet, const char *name)
{
    vec_each (partition, &fleet->partitions)
        if (text_is((*partition)->name, name))
            return *partition;
    struct partition *partition = xcalloc(1, sizeof *partition);
    partition->name = xstrdup(name);
    vec_push(&fleet->partitions, partition);
    return partition;
}

void fleet_set_partitions(struct fleet *fleet, struct node *node, const char *names)
{
    struct slurm_view *slurm = &node->slurm;
    if (slurm->partitions.count && text_is(names, slurm->partition_names))
        return;
    AUTO_STRINGS struct strings parts = {0};
    strings_split(&parts, names ?: "", ",");
    xreplace(&slurm->partition_names, parts.count ? names : NULL);
    if (!parts.count) /* such nodes share one budget */
        strings_add(&parts, "(none)");
    slurm->partitions.count = 0;
    vec_each (name, &parts)
        vec_push(&slurm->partitions, partition_named(fleet, *name));
}

static int largest_first(const void *a, const void *b)
{
    const struct partition *first = *(struct partition *const *)a;
    const struct partition *second = *(struct partition *const *)b;
    return first->size == second->size  ? strcmp(first->name, second->name)
           : first->size > second->size ? -1
                                        : 1;
}

void fleet_size_partitions(struct fleet *fleet)
{
    vec_each (partition, &fleet->partitions)
        (*partition)->size = 0;
    vec_each (node, &fleet->nodes)
        vec_each (partition, &(*node)->slurm.partitions)
            (*partition)->size += (*node)->slurm.listed && !((*node)->slurm.flags & SLURM_FUTURE);
    vec_each (node, &fleet->nodes)
        if ((*node)->slurm.partitions.count > 1)
            qsort((*node)->slurm.partitions.items, (*node)->slurm.partitions.count,
                  sizeof(struct partition *), largest_first);
}

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

static void event_free(struct event *event)
{
    free(event->node);
    free(event->check);
    free(event->text);
    free(event->by);
}

void fleet_keep_event(struct fleet *fleet, struct events *events, struct event event)
{
    if (events->count < MAX_UNSAVED_EVENTS) {
        vec_push(events, event);
    } else {
        fleet->events_lost++;
        event_free(&event);
    }
}

void fleet_record(struct fleet *fleet, struct event event, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    must(vasprintf(&event.text, format, args) < 0 ? NULL : event.text);
    va_end(args);
    text_clean(event.text);
    if (fleet->on_event)
        fleet->on_event(&event);
    event.node = copy_or_null(event.node);
    event.check = copy_or_null(event.check);
    event.by = copy_or_null(event.by);
    fleet_keep_event(fleet, &fleet->events, event);
}

void events_free(struct events *events)
{
    vec_each (event, events)
        event_free(event);
    free(events->items);
    *events = (struct events){0};
}

void fleet_notice(struct fleet *fleet, const char *name, const struct result *result, int64_t now)
{
    struct notice *notice = NULL;
    vec_each (known, &fleet->notices)
        if (text_is(known->name, name))
            notice = known;
    if (!notice) {
        vec_push(&fleet->notices, (struct notice){name});
        notice = &fleet->notices.items[fleet->notices.count - 1];
    }
    bool changed =
        result->status != notice->result.status ||
        (result->status != HEALTH_OK && !text_is(result->summary, notice->result.summary));
    notice->result = *result;
    if (changed)
        fleet_record(
            fleet,
            (struct event){now, "controller", health_name(result->status), .check = (char *)name},
            *result->detail ? "%s (%s)" : "%s", result->summary, result->detail);
}

void fleet_begin_listening(struct fleet *fleet, int64_t now)
{
    fleet->listening_since = now;
    fleet->warm = false;
}

struct claim *claim_copy(const struct claim *claim)
{
    if (!claim)
        return NULL;
    struct claim *copy = xcalloc(1, sizeof *copy);
    *copy = *claim;
    char **texts[] = {&copy->reason, &copy->former_reason, &copy->check,      &copy->summary,
                      &copy->by,     &copy->lifted_by,     &copy->test.output};
    for (size_t i = 0; i < LENGTH(texts); i++)
        *texts[i] = copy_or_null(*texts[i]);
    return copy;
}

void claim_free(struct claim *claim)
{
    if (!claim)
        return;
    free(claim->reason);
    free(claim->former_reason);
    free(claim->check);
    free(claim->summary);
    free(claim->by);
    free(claim->lifted_by);
    free(claim->test.output);
    free(claim);
}

void finding_free(struct finding *finding)
{
    phrase_set(&finding->summary, NULL);
    phrase_set(&finding->detail, NULL);
    phrase_set(&finding->relies_on, NULL);
    phrase_set(&finding->peers, NULL);
}

struct finding *node_finding(const struct node *node, const struct fleet_check *check)
{
    vec_each (finding, &node->findings)
        if (finding->check == check)
            return finding;
    return NULL;
}

struct finding *node_finding_named(const struct node *node, const char *name)
{
    vec_each (finding, &node->findings)
        if (text_is(finding->check->name, name))
            return finding;
    return NULL;
}

struct finding *node_cause(const struct node *node)
{
    return node->claim ? node_finding_named(node, node->claim->check) : NULL;
}

bool node_cause_is_unknown(const struct node *node)
{
    const struct finding *cause = node_cause(node);
    return cause && cause->status == HEALTH_UNKNOWN;
}

void node_changed(struct node *node)
{
    node->troubled = node->claim || node->contact.rival || node->contact.running_test;
    vec_each (finding, &node->findings)
        node->troubled |= finding->status != HEALTH_OK;
    if (node->troubled)
        return;
    /* The review skips such a node, so nothing else would clear these. */
    node->recorded = STANDING_FINE;
    node->decision = (struct decision){0};
}

bool node_exists(const struct node *node)
{
    return node->slurm.listed;
}

enum status node_status(const struct node *node)
{
    const struct contact *contact = &node->contact;
    if (contact->rival || (!contact->live && contact->unverified))
        return STATUS_UNKNOWN;
    if (!contact->live)
        return node->slurm.flags & (SLURM_POWERED_DOWN | SLURM_POWERING_DOWN | SLURM_FUTURE)
                   ? STATUS_OFF
               : contact->heard_at ? STATUS_SILENT
                                   : STATUS_UNMONITORED;
    enum health worst = HEALTH_OK;
    for (size_t i = 0; node->troubled && i < node->findings.count; i++)
        worst = health_worse(worst, finding_health(&node->findings.items[i]));
    static const enum status statuses[] = {[HEALTH_OK] = STATUS_OK,
                                           [HEALTH_WARN] = STATUS_WARN,
                                           [HEALTH_FAIL] = STATUS_FAIL,
                                           [HEALTH_UNKNOWN] = STATUS_UNKNOWN};
    return statuses[worst];
}

const char *status_name(enum status status)
{
    static const char *const names[] = {[STATUS_OK] = "ok",
                                        [STATUS_WARN] = "warn",
                                        [STATUS_FAIL] = "fail",
                                        [STATUS_UNKNOWN] = "unknown",
                                        [STATUS_SILENT] = "silent",
                                        [STATUS_OFF] = "off",
                                        [STATUS_UNMONITORED] = "unmonitored"};
    return names[status];
}

char *nodes_fold(const struct nodes *nodes)
{
    struct strings names = {0};
    vec_each (node, nodes)
        vec_push(&names, (*node)->name);
    char *list = hostlist_fold(&names);
    free(names.items);
    return list;
}

static void node_free(struct node *node)
{
    char *texts[] = {node->name,
                     node->leaf_switch,
                     node->slurm.state,
                     node->slurm.reason,
                     node->slurm.address,
                     node->slurm.partition_names,
                     node->contact.host,
                     node->contact.boot_id,
                     node->contact.version,
                     node->contact.addresses,
                     node->contact.rival,
                     node->contact.unverified};
    for (size_t i = 0; i < LENGTH(texts); i++)
        free(texts[i]);
    vec_each (finding, &node->findings)
        finding_free(finding);
    phrase_set(&node->profile.group, NULL);
    phrase_set(&node->profile.facts, NULL);
    free(node->findings.items);
    free(node->slurm.partitions.items);
    free(node->mutes.items);
    claim_free(node->claim);
    claim_free(node->intent);
    vec_each (former, &node->former_claims)
        claim_free(*former);
    free(node->former_claims.items);
    phrase_set(&node->contact.test_name, NULL);
    free(node);
}

void fleet_init(struct fleet *fleet, void (*on_event)(const struct event *event))
{
    *fleet = (struct fleet){.on_event = on_event};
}

void fleet_free(struct fleet *fleet)
{
    mutes_free(fleet);
    measurements_free(fleet);
    vec_each (node, &fleet->nodes)
        node_free(*node);
    by_name_free(&fleet->nodes_by_name, NULL);
    tdestroy(fleet->checks_by_name, fleet_check_free);
    vec_each (partition, &fleet->partitions) {
        free((*partition)->name);
        free(*partition);
    }
    vec_each (incident, &fleet->incidents) {
        free((*incident)->summary);
        free((*incident)->nodes.items);
        free(*incident);
    }
    events_free(&fleet->events);
    strings_free(&fleet->observed_checks);
    strings_free(&fleet->enforced_for);
    strings_free(&fleet->observed_for);
    free(fleet->silent.items);
    service_log_free(&fleet->service_log);
    jobs_free(&fleet->jobs);
    void *arrays[] = {fleet->nodes.items,     fleet->checks.items,  fleet->partitions.items,
                      fleet->incidents.items, fleet->notices.items, fleet->troubled.items,
                      fleet->questions.items};
    for (size_t i = 0; i < LENGTH(arrays); i++)
        free(arrays[i]);
    *fleet = (struct fleet){0};
}
