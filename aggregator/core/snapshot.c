#include "aggregator/core/snapshot.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/core/evidence.h"
#include "aggregator/core/phrases.h"
#include "aggregator/core/policy.h"

/* *to was copied from elsewhere, and now gets its own references. */
static void own_texts(struct finding *to)
{
    const char *summary = to->summary, *detail = to->detail;
    to->summary = to->detail = to->relies_on = to->peers = NULL;
    to->fault = NULL;
    phrase_set(&to->summary, summary);
    phrase_set(&to->detail, detail);
}

static void copy_contact(struct contact *to, const struct contact *from)
{
    *to = *from;
    to->host = to->boot_id = NULL;
    xreplace(&to->host, from->host);
    xreplace(&to->boot_id, from->boot_id);
}

static struct node copy_node(const struct node *node)
{
    struct node copy = *node;
    copy_contact(&copy.contact, &node->contact);
    copy.claim = claim_copy(node->intent ?: node->claim);
    memset(&copy.former_claims, 0, sizeof copy.former_claims);
    vec_each (former, &node->former_claims)
        vec_push(&copy.former_claims, claim_copy(*former));
    copy.findings.items = xcalloc(node->findings.count, sizeof(struct finding));
    for (size_t i = 0; i < node->findings.count; i++) {
        copy.findings.items[i] = node->findings.items[i];
        own_texts(&copy.findings.items[i]);
        copy.findings.items[i].check->snapshots++;
    }
    return copy;
}

bool snapshot_take(struct fleet *fleet, struct snapshot *snapshot)
{
    *snapshot = (struct snapshot){.events = fleet->events,
                                  .has_cluster = fleet->unsaved,
                                  .last_incident = fleet->last_incident};
    vec_each (node, &fleet->nodes) {
        if ((*node)->unsaved)
            vec_push(&snapshot->nodes, copy_node(*node));
        (*node)->unsaved = false;
    }
    for (size_t i = 0; fleet->unsaved && i < fleet->incidents.count; i++) {
        struct incident copy = *fleet->incidents.items[i];
        copy.summary = xstrdup(copy.summary);
        copy.check->snapshots++;
        vec_push(&snapshot->incidents, copy);
    }
    for (size_t i = 0; fleet->unsaved && i < fleet->mutes.count; i++)
        vec_push(&snapshot->mutes, mute_copy(fleet->mutes.items[i]));
    fleet->unsaved = false;
    fleet->events = (struct events){0};
    bool has_jobs = jobs_take_unsaved(fleet, &snapshot->jobs);
    return service_log_take(fleet, &snapshot->service_log) || has_jobs || snapshot->nodes.count ||
           snapshot->events.count || snapshot->has_cluster;
}

static void mark_unsaved(struct fleet *fleet, struct snapshot *snapshot)
{
    vec_each (node, &snapshot->nodes)
        fleet_find(fleet, node->name)->unsaved = true;
    fleet->unsaved |= snapshot->has_cluster;
    service_log_put_back(fleet, &snapshot->service_log);
    jobs_put_back(fleet, &snapshot->jobs);
    vec_each (event, &fleet->events)
        fleet_keep_event(fleet, &snapshot->events, *event);
    free(fleet->events.items);
    fleet->events = snapshot->events;
    snapshot->events = (struct events){0};
}

void snapshot_release(struct fleet *fleet, struct snapshot *snapshot, bool written, int64_t now)
{
    if (!written) {
        mark_unsaved(fleet, snapshot);
    } else if (fleet->events_lost) {
        fleet_record(fleet, (struct event){now, "controller", "warn", .check = "journal"},
                     "%zu lines of history were lost", fleet->events_lost);
        fleet->events_lost = 0;
    }
    vec_each (node, &snapshot->nodes) {
        vec_each (finding, &node->findings) {
            finding->check->snapshots--;
            finding_free(finding);
        }
        free(node->findings.items);
        free(node->contact.host);
        free(node->contact.boot_id);
        claim_free(node->claim);
        vec_each (former, &node->former_claims)
            claim_free(*former);
        free(node->former_claims.items);
    }
    vec_each (incident, &snapshot->incidents) {
        incident->check->snapshots--;
        free(incident->summary);
    }
    vec_each (mute, &snapshot->mutes)
        mute_free(*mute);
    events_free(&snapshot->events);
    service_log_free(&snapshot->service_log);
    job_records_free(&snapshot->jobs);
    free(snapshot->nodes.items);
    free(snapshot->incidents.items);
    free(snapshot->mutes.items);
}

void snapshot_all_unsaved(struct fleet *fleet)
{
    fleet->unsaved = true;
    vec_each (node, &fleet->nodes)
        (*node)->unsaved = true;
}

void restore_node(struct fleet *fleet, const struct node *stored)
{
    struct node *node = fleet_node(fleet, stored->name);
    if (!node)
        return;
    char *name = node->name;
    *node = *stored;
    node->name = name;
    copy_contact(&node->contact, &stored->contact);
}

void restore_finding(struct fleet *fleet, const char *node, const char *check,
                     const struct finding *stored)
{
    struct node *owner = fleet_find(fleet, node);
    if (!owner)
        return;
    struct fleet_check *named = fleet_check_named(fleet, check);
    struct finding *finding = evidence_add(owner, named);
    *finding = *stored;
    finding->check = named;
    own_texts(finding);
}

void restore_claim(struct fleet *fleet, const char *node, const struct claim *stored)
{
    struct node *owner = fleet_find(fleet, node);
    if (owner)
        owner->claim = claim_copy(stored);
}

void restore_former_claim(struct fleet *fleet, const char *node, const struct claim *stored)
{
    struct node *owner = fleet_find(fleet, node);
    if (owner)
        vec_push(&owner->former_claims, claim_copy(stored));
}

void restore_incident(struct fleet *fleet, const char *check, const struct incident *stored)
{
    incidents_add(fleet, stored->id, check, stored->summary, stored->opened_at);
}

void restore_end(struct fleet *fleet, unsigned last_incident, int64_t read_at)
{
    fleet->last_incident = MAX(fleet->last_incident, last_incident);
    fleet->unsaved = false;
    vec_each (node, &fleet->nodes) {
        (*node)->slurm.drained_at = read_at;
        node_changed(*node);
        (*node)->unsaved = false;
    }
}
