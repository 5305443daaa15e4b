#include "aggregator/core/service.h"

#include <stdlib.h>
#include <sys/param.h>

#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "common/text.h"

/* While the journal cannot be written. A change that does not fit is noted at a later read. */
enum { MAX_UNSAVED = 2 * MAX_NODES };

static char *evidence_of(const struct node *node)
{
    char text[1024] = "";
    vec_each (finding, &node->findings)
        if (finding_health(finding) != HEALTH_OK)
            text_append(text, sizeof text, *finding->detail ? "%s%s %s: %s (%s)" : "%s%s %s: %s",
                        *text ? "; " : "", finding->check->name, health_name(finding->status),
                        finding->summary, finding->detail);
    return *text ? text_clean(xstrdup(text)) : NULL;
}

const char *service_word(const struct node *node)
{
    unsigned flags = node->slurm.flags;
    return flags & SLURM_REBOOT                 ? "rebooting"
           : flags & SLURM_DOWN                 ? "down"
           : flags & (SLURM_DRAIN | SLURM_FAIL) ? "drained"
           : flags & SLURM_MAINTENANCE          ? "reserved for maintenance"
                                                : "out of service";
}

static void record(struct fleet *fleet, struct node *node, const struct service_change *change)
{
    const struct service *before = &node->service, *after = &change->to;
    struct event event = {change->at, "out", NULL, node->name};
    if (after->kind == DOWNTIME_NONE) {
        event.kind = "back";
        if (!node->slurm.mentions)
            fleet_record(fleet, event, "Slurm no longer has the node");
        else if (!before->ours || before->down)
            fleet_record(fleet, event, "in service again");
    } else if (!after->ours || (after->down && !before->down)) {
        event.by = after->ours ? NULL : change->by;
        fleet_record(fleet, event, "%s%s%s", service_word(node), *change->reason ? ": " : "",
                     change->reason);
    }
}

static uint64_t hash_of(const char *reason)
{
    return *reason ? text_hash(0, reason) : 0;
}

static bool is_same(const struct service *a, const struct service *b)
{
    return a->kind == b->kind && a->down == b->down && a->ours == b->ours &&
           a->reason_hash == b->reason_hash;
}

static void note(struct fleet *fleet, struct node *node, enum downtime_kind kind,
                 const struct slurm_row *row, int64_t now)
{
    const struct service *before = &node->service;
    const char *reason = node->slurm.reason;
    struct service_change change = {node->name, now, .begins = before->kind == DOWNTIME_NONE};
    if (kind != DOWNTIME_NONE)
        change.to = (struct service){kind,
                                     node->slurm.flags & SLURM_DOWN,
                                     ownership_is_ours(node),
                                     hash_of(reason),
                                     before->since ?: now,
                                     before->reason_time};
    if (is_same(before, &change.to) || fleet->service_log.changes.count >= MAX_UNSAVED)
        return;
    if (kind != DOWNTIME_NONE) {
        const char *by = change.to.ours   ? node->claim->by ?: "shealth"
                         : row && *reason ? row->reason_user
                                          : NULL;
        change.reason = xstrdup(reason);
        change.by = by ? text_clean(xstrdup(by)) : NULL;
        change.evidence = evidence_of(node);
        if (change.begins && row && *reason)
            change.to.reason_time = row->reason_time;
    }
    record(fleet, node, &change);
    vec_push(&fleet->service_log.changes, change);
    node->service = change.to;
}

void service_see(struct fleet *fleet, struct node *node, const struct slurm_row *row, int64_t now)
{
    if (node->slurm.reason)
        note(fleet, node, downtime_kind(node->slurm.flags, node->slurm.reason), row, now);
}

void service_see_table(struct fleet *fleet, int64_t now)
{
    vec_each (node, &fleet->nodes) {
        const struct slurm_view *slurm = &(*node)->slurm;
        bool only_hidden = slurm->configured && slurm->flags & SLURM_CLOUD;
        if (!slurm->mentions && !only_hidden)
            note(fleet, *node, DOWNTIME_NONE, NULL, now);
    }
    fleet->service_log.read_at = now;
    fleet->service_log.longest_pause = service_longest_pause(fleet);
}

void service_restore(struct fleet *fleet, const char *node, const char *reason,
                     struct service stored)
{
    struct node *owner = fleet_node(fleet, node);
    stored.reason_hash = hash_of(reason);
    if (owner)
        owner->service = stored;
}

int64_t service_longest_pause(const struct fleet *fleet)
{
    return MIN(6 * fleet->settings.interval, 3 * MINUTE);
}

void service_explain(const struct node *node, struct explanation *words)
{
    if (node->service.kind == DOWNTIME_NONE || !node->slurm.state || *words->brief)
        return;
    unsigned flags = node->slurm.flags;
    text_format(words->brief, sizeof words->brief, "%s in Slurm", service_word(node));
    text_append(words->why, sizeof words->why, " Slurm has it as %s, which is not shealth's doing.",
                node->slurm.state);
    if (flags & SLURM_REBOOT)
        text_copy(words->next, sizeof words->next, "Slurm waits for it to boot.");
    else if (flags & SLURM_FUTURE)
        text_copy(words->next, sizeof words->next,
                  "Make its NodeAddr resolve on the controller, then restart slurmctld.");
    else if (!(flags & SLURM_DOWN))
        text_copy(words->next, sizeof words->next, "It takes jobs when the reservation ends.");
    else if (node->contact.live)
        text_copy(words->next, sizeof words->next,
                  "Unless ReturnToService brings it back, it stays out until 'shealth resume "
                  "--force'.");
}

bool service_log_take(struct fleet *fleet, struct service_log *log)
{
    *log = fleet->service_log;
    fleet->service_log = (struct service_log){0};
    return log->changes.count || log->read_at;
}

/* Its read_at is dropped, or a broken disk would be tried at every turn for that alone. */
void service_log_put_back(struct fleet *fleet, struct service_log *log)
{
    vec_each (change, &fleet->service_log.changes)
        vec_push(&log->changes, *change);
    free(fleet->service_log.changes.items);
    fleet->service_log.changes = log->changes;
    *log = (struct service_log){0};
}

void service_log_free(struct service_log *log)
{
    vec_each (change, &log->changes) {
        free(change->reason);
        free(change->by);
        free(change->evidence);
    }
    free(log->changes.items);
}
