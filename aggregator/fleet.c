#include "aggregator/fleet.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "aggregator/phrases.h"
#include "common/config/check.h"
#include "common/hostlist.h"
#include "common/text.h"

enum { MAX_UNSAVED_EVENTS = 200000 }; /* they pile up only while the journal cannot be written */

/* Nodes and topics both start with their name. */
static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void *look_up(void *const *tree, const char *name)
{
    void **found = tfind(&name, tree, by_name);
    return found ? *found : NULL;
}

struct node *fleet_find(const struct fleet *fleet, const char *name)
{
    return look_up(&fleet->nodes_by_name, name);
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
    must(tsearch(node, &fleet->nodes_by_name, by_name));
    return node;
}

static enum origin origin_of(const char *name)
{
    static const struct {
        const char *name;
        enum origin origin;
    } own[] = {
        {CHECK_KEY, ORIGIN_PROOF},
        {CHECK_CLOCK, ORIGIN_PROOF},
        {CHECK_OUTSIDE, ORIGIN_KNOCK},
        {CHECK_SLURM_CONF, ORIGIN_COMPARISON},
        {CHECK_SLURM_USER, ORIGIN_COMPARISON},
        {CHECK_ADDRESS, ORIGIN_COMPARISON},
        {CHECK_RECORD, ORIGIN_COMPARISON},
    };
    for (size_t i = 0; i < LENGTH(own); i++)
        if (text_is(name, own[i].name))
            return own[i].origin;
    return ORIGIN_AGENT;
}

struct topic *fleet_topic(struct fleet *fleet, const char *name)
{
    struct topic *topic = look_up(&fleet->topics_by_name, name);
    if (topic)
        return topic;
    topic = xcalloc(1, sizeof *topic);
    *topic = (struct topic){xstrdup(name), origin_of(name)};
    vec_push(&fleet->topics, topic);
    must(tsearch(topic, &fleet->topics_by_name, by_name));
    return topic;
}

static void topic_free(void *item)
{
    struct topic *topic = item;
    free(topic->opinion.witnesses.items);
    free(topic->failing.items);
    free(topic->name);
    free(topic);
}

void fleet_drop_unused_topics(struct fleet *fleet)
{
    size_t kept = 0;
    vec_each (topic, &fleet->topics) {
        if ((*topic)->users) {
            fleet->topics.items[kept++] = *topic;
        } else {
            tdelete(*topic, &fleet->topics_by_name, by_name);
            topic_free(*topic);
        }
    }
    fleet->topics.count = kept;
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

void fleet_record(struct fleet *fleet, struct event event, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    must(vasprintf(&event.text, format, args) < 0 ? NULL : event.text);
    va_end(args);
    text_clean(event.text);
    if (fleet->on_event)
        fleet->on_event(fleet, &event);
    if (fleet->events.count >= MAX_UNSAVED_EVENTS) {
        fleet->events_lost++;
        free(event.text);
        return;
    }
    event.node = copy_or_null(event.node);
    event.check = copy_or_null(event.check);
    event.by = copy_or_null(event.by);
    vec_push(&fleet->events, event);
}

void fleet_forget_events(struct fleet *fleet)
{
    vec_each (event, &fleet->events) {
        free(event->node);
        free(event->check);
        free(event->text);
        free(event->by);
    }
    free(fleet->events.items);
    memset(&fleet->events, 0, sizeof fleet->events);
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

const struct mute *fleet_mute(const struct fleet *fleet, const struct node *node, const char *check)
{
    static const struct mute maintenance = {"all", NULL, "Slurm", "maintenance reservation",
                                            FOREVER};
    vec_each (mute, &fleet->mutes)
        if (mute->check &&
            (text_is(mute->check, "all") || check_name_matches(mute->check, check)) &&
            (!mute->nodes || hostlist_find(mute->nodes, node->name) >= 0))
            return mute;
    return node->slurm.flags & SLURM_MAINTENANCE ? &maintenance : NULL;
}

const struct mute *fleet_pause(const struct fleet *fleet)
{
    vec_each (mute, &fleet->mutes)
        if (!mute->check)
            return mute;
    return NULL;
}

void mute_free(struct mute *mute)
{
    free(mute->check);
    free(mute->nodes);
    free(mute->by);
    free(mute->why);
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
    free(claim);
}

void finding_free(struct finding *finding)
{
    phrase_set(&finding->summary, NULL);
    phrase_set(&finding->detail, NULL);
    phrase_set(&finding->relies_on, NULL);
    phrase_set(&finding->peers, NULL);
}

struct finding *node_finding(const struct node *node, const struct topic *topic)
{
    vec_each (finding, &node->findings)
        if (finding->topic == topic)
            return finding;
    return NULL;
}

struct finding *node_finding_named(const struct node *node, const char *name)
{
    vec_each (finding, &node->findings)
        if (text_is(finding->topic->name, name))
            return finding;
    return NULL;
}

void node_changed(struct node *node)
{
    node->troubled = node->claim || node->contact.rival;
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
    return node->slurm.listed || node->contact.live;
}

enum status node_status(const struct node *node)
{
    const struct contact *contact = &node->contact;
    if (contact->rival || (!contact->live && contact->unverified))
        return (enum status)HEALTH_UNKNOWN;
    if (!contact->live)
        return node->slurm.flags & (SLURM_POWERED_DOWN | SLURM_POWERING_DOWN | SLURM_FUTURE)
                   ? STATUS_OFF
               : contact->heard_at ? STATUS_SILENT
                                   : STATUS_UNMONITORED;
    enum health worst = HEALTH_OK;
    for (size_t i = 0; node->troubled && i < node->findings.count; i++)
        worst = health_worse(worst, finding_health(&node->findings.items[i]));
    return (enum status)worst;
}

const char *status_name(enum status status)
{
    static const char *const absent[] = {"silent", "off", "unmonitored"};
    return status < STATUS_SILENT ? health_name((enum health)status)
                                  : absent[status - STATUS_SILENT];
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

static void node_free(void *item)
{
    struct node *node = item;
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
    free(node->findings.items);
    free(node->slurm.partitions.items);
    claim_free(node->claim);
    free(node);
}

void fleet_free(struct fleet *fleet)
{
    tdestroy(fleet->nodes_by_name, node_free);
    tdestroy(fleet->topics_by_name, topic_free);
    vec_each (partition, &fleet->partitions) {
        free((*partition)->name);
        free(*partition);
    }
    vec_each (incident, &fleet->incidents) {
        free((*incident)->summary);
        free(*incident);
    }
    vec_each (mute, &fleet->mutes)
        mute_free(mute);
    fleet_forget_events(fleet);
    void *arrays[] = {fleet->nodes.items,     fleet->topics.items,   fleet->partitions.items,
                      fleet->incidents.items, fleet->mutes.items,    fleet->notices.items,
                      fleet->troubled.items,  fleet->questions.items};
    for (size_t i = 0; i < LENGTH(arrays); i++)
        free(arrays[i]);
    *fleet = (struct fleet){0};
}
