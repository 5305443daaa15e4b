#include "aggregator/core/ownership.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/core/evidence.h"
#include "common/text.h"

#define START_PATIENCE (30 * SECOND) /* then a drain that has vanished is taken for a resume */
enum { MAX_FORMER_CLAIMS = 4 };

static bool is_same_reason(const char *shown, const char *ours)
{
    static const char *const appended[] = {" : Not responding", " : reboot issued",
                                           " : reboot timed out", " : ResumeTimeout reached"};
    const char *rest = ours ? text_after(shown, ours) : NULL;
    while (rest && *rest) {
        const char *after = NULL;
        for (size_t i = 0; i < LENGTH(appended); i++)
            after = after ?: text_after(rest, appended[i]);
        rest = after;
    }
    return rest;
}

/* Slurm puts these in place of a Reason: from 23.02 for an invalid registration, and on 22.05 at a
 * second reboot. */
static bool is_slurms_own(const struct slurm_view *slurm, bool by_slurm_user)
{
    static const char *const invalid[] = {"Low ", "gres/", "Reported active features",
                                          "Could not unpack gres", "CoreSpec differ"};
    for (size_t i = 0; by_slurm_user && slurm->flags & SLURM_INVALID_REG && i < LENGTH(invalid);
         i++)
        if (text_after(slurm->reason, invalid[i]))
            return true;
    return is_same_reason(slurm->reason, "reboot issued");
}

bool ownership_is_shown(const struct node *node)
{
    return !node->claim->pending && is_same_reason(node->slurm.reason, node->claim->reason);
}

bool ownership_is_ours(const struct node *node)
{
    return node->claim && node->claim->owned;
}

bool ownership_is_theirs(const struct node *node)
{
    return node->slurm.flags & (SLURM_DRAIN | SLURM_FAIL | SLURM_INVALID_REG) &&
           !ownership_is_ours(node);
}

void ownership_withdraw(struct node *node)
{
    node->unsaved |= node->intent != NULL;
    claim_free(node->intent);
    node->intent = NULL;
    node->intended_verb = VERB_NONE;
}

void ownership_drop(struct node *node)
{
    ownership_withdraw(node);
    claim_free(node->claim);
    node->claim = NULL;
    node->healthy_since = 0;
    node->recorded = STANDING_FINE;
    node->unsaved = true;
    node->decision = (struct decision){0}; /* its words may be about the claim */
    node_changed(node);
}

struct event ownership_event(struct node *node, const char *kind, const char *by, int64_t now)
{
    const struct claim *claim = node->claim;
    return (struct event){now,
                          kind,
                          NULL,
                          node->name,
                          claim ? claim->check : NULL,
                          .by = (char *)by,
                          .incident = claim ? claim->incident : 0};
}

static void forget_former_claims(struct node *node)
{
    vec_each (former, &node->former_claims)
        claim_free(*former);
    node->unsaved |= node->former_claims.count > 0;
    node->former_claims.count = 0;
}

void ownership_remember(struct node *node)
{
    __auto_type formers = &node->former_claims;
    if (!ownership_is_ours(node) || node->claim->pending || !node->claim->reason_time)
        return;
    if (formers->count == MAX_FORMER_CLAIMS) {
        claim_free(formers->items[0]);
        memmove(formers->items, formers->items + 1, --formers->count * sizeof(struct claim *));
    }
    vec_push(formers, claim_copy(node->claim));
}

/* Slurm dates each Reason, so one that a person has typed again is not taken for ours. */
static const struct claim *former_claim_shown(const struct node *node, int64_t reason_time)
{
    for (size_t i = node->former_claims.count; reason_time && i-- > 0;) {
        const struct claim *former = node->former_claims.items[i];
        if (reason_time <= former->reason_time &&
            is_same_reason(node->slurm.reason, former->reason))
            return former;
    }
    return NULL;
}

static void confirm(struct fleet *fleet, struct node *node, int64_t now)
{
    struct claim *claim = node->claim;
    const char *kind = claim->owned && (!claim->by || claim->lost) ? "reason" : "drain";
    fleet_record(fleet, ownership_event(node, kind, claim->by ?: "shealth", now), "%s",
                 claim->reason);
    if (!claim->owned && !claim->lost && claim->strikes) {
        memmove(node->struck_at + 1, node->struck_at, sizeof node->struck_at - sizeof(int64_t));
        node->struck_at[0] = now;
    }
    ownership_withdraw(node);
    claim->owned = node->unsaved = true;
    claim->pending = claim->lost = false;
    claim->reason_time = 0;
    node->slurm.changed_at = now; /* a read that is still under way may be from before the change */
    xreplace(&claim->former_reason, NULL);
}

void ownership_defer_to_person(struct fleet *fleet, struct node *node, int64_t now)
{
    memset(node->struck_at, 0, sizeof node->struck_at);
    node->repaired_at = node->blind_lifts = 0;
    node->spared_at = now;
    node->unsaved = true;
    evidence_forget_jobs(fleet, node, now);
}

static void note_lifted(struct fleet *fleet, struct node *node, bool by_slurm, int64_t now)
{
    const struct claim *claim = node->claim;
    if (claim->lifting_at)
        fleet_record(fleet, ownership_event(node, "resume", claim->lifted_by ?: "shealth", now),
                     "was: %s", claim->reason);
    else
        fleet_record(fleet, ownership_event(node, "release", NULL, now), "resumed %s; was: %s",
                     by_slurm ? "by Slurm" : "outside shealth", claim->reason);
    if (claim->lifting_at ? claim->lifted_by != NULL : !by_slurm)
        ownership_defer_to_person(fleet, node, now);
    else if (claim->test.passed)
        evidence_forget_jobs(fleet, node, now);
    else if (claim->lifting_at && node->slurm.flags & SLURM_POWERED_DOWN)
        node->blind_lifts++;
    ownership_remember(node);
    ownership_drop(node);
}

static void note_vanished(struct fleet *fleet, struct node *node, bool by_slurm, int64_t now)
{
    if (!node->slurm.gone_at)
        node->slurm.gone_by_slurm = by_slurm;
    node->slurm.gone_at = node->slurm.gone_at ?: now;
    fleet->start_wanted_at = fleet->start_wanted_at ?: now;
}

static void note_lost(struct fleet *fleet, struct node *node, int64_t now)
{
    struct claim *claim = node->claim;
    bool was_recovering = !claim->by && node->healthy_since && !node->contact.has_tests;
    fleet_record(fleet, ownership_event(node, "release", NULL, now),
                 "slurmctld came back without this drain%s: %s",
                 was_recovering ? ", whose cause has passed" : "", claim->reason);
    ownership_withdraw(node);
    if (was_recovering) {
        ownership_drop(node);
        return;
    }
    claim->owned = false;
    claim->lost = claim->pending = node->unsaved = true;
    claim->made_at = now;
}

void ownership_see_start(struct fleet *fleet, int64_t started_at, int64_t asked_at, int64_t now)
{
    fleet->start_wanted_at = 0;
    vec_each (entry, &fleet->nodes) {
        struct node *node = *entry;
        struct slurm_view *slurm = &node->slurm;
        if (!slurm->gone_at)
            continue;
        if (slurm->gone_at > asked_at || (!started_at && now - slurm->gone_at < START_PATIENCE)) {
            fleet->start_wanted_at = now;
            continue;
        }
        bool forgotten = started_at && started_at + SECOND > slurm->drained_at; /* whole seconds */
        slurm->gone_at = 0;
        if (ownership_is_ours(node) && forgotten)
            note_lost(fleet, node, now);
        else if (ownership_is_ours(node))
            note_lifted(fleet, node, slurm->gone_by_slurm, now);
        else if (forgotten)
            node->spared_at = 0;
        service_see(fleet, node, NULL, now);
    }
}

/* Another Reason stands where ours did. Returns whether the drain is still ours. */
static bool is_still_ours(const struct fleet *fleet, struct node *node, const struct slurm_row *row)
{
    struct claim *claim = node->claim;
    const struct slurm_view *slurm = &node->slurm;
    if (!*slurm->reason || is_same_reason(slurm->reason, claim->former_reason))
        return true;
    bool is_older = former_claim_shown(node, row->reason_time);
    if (!is_older && !is_slurms_own(slurm, text_is(row->reason_user, fleet->settings.slurm_user)))
        return false;
    xreplace(&claim->former_reason, slurm->reason);
    claim->lost |= is_older && claim->by; /* the policy renews only its own Reasons */
    claim->pending |= claim->lost;
    node->unsaved = true;
    return true;
}

void ownership_note_reboot(struct node *node)
{
    node->claim->reboot_seen = node->unsaved = true;
    node->repaired_at = MAX(node->repaired_at, node->claim->made_at); /* a crash may have lost it */
}

static void reconcile(struct fleet *fleet, struct node *node, const struct slurm_row *row,
                      bool by_slurm, int64_t now)
{
    int64_t reason_time = row->reason_time;
    struct claim *claim = node->claim;
    const struct slurm_view *slurm = &node->slurm;
    bool drained = slurm->flags & (SLURM_DRAIN | SLURM_FAIL);
    bool plainly = drained && !(slurm->flags & SLURM_FAIL);
    if (plainly && is_same_reason(slurm->reason, claim->reason)) {
        if (claim->pending)
            confirm(fleet, node, now);
        node->unsaved |= reason_time > claim->reason_time;
        claim->reason_time = MAX(claim->reason_time, reason_time);
    } else if (!claim->owned) {
        if (plainly && claim->lost && former_claim_shown(node, reason_time))
            claim->owned = is_still_ours(fleet, node, row);
        else if (claim->lost ? drained || claim->lifting_at : now - claim->made_at >= LATE_EFFECT)
            ownership_drop(node);
        return;
    } else if (!drained) {
        if (claim->lifting_at)
            note_lifted(fleet, node, by_slurm, now);
        else
            note_vanished(fleet, node, by_slurm, now);
        return;
    } else if (!plainly || !is_still_ours(fleet, node, row)) {
        fleet_record(fleet, ownership_event(node, "release", NULL, now),
                     "the drain is now someone else's: %s", slurm->reason);
        ownership_drop(node);
        return;
    }
    if (claim->reboots && !claim->reboot_seen && slurm->flags & SLURM_REBOOT) {
        fleet_record(fleet, ownership_event(node, "reboot", "shealth", now),
                     "Slurm reboots it for: %s", claim->summary);
        ownership_note_reboot(node);
    }
    if (claim->lifting_at && now - claim->lifting_at >= LATE_EFFECT) {
        claim->lifting_at = 0;
        node->unsaved = true;
    }
}

/* slurmctld has come back from an older state, with a drain that we had lifted. */
static void reclaim(struct fleet *fleet, struct node *node, int64_t reason_time, int64_t now)
{
    const struct claim *former =
        node->slurm.flags & SLURM_FAIL ? NULL : former_claim_shown(node, reason_time);
    if (!former) {
        forget_former_claims(node);
        return;
    }
    struct claim *claim = claim_copy(former);
    ownership_drop(node);
    node->claim = claim;
    claim->lifting_at = 0;
    xreplace(&claim->lifted_by, NULL);
    claim->until_healthy = claim->by; /* whoever held the node has already let it go */
    claim->strikes = MIN(claim->strikes, 1);
    node_changed(node);
    fleet_record(fleet, ownership_event(node, "reclaim", "shealth", now),
                 "slurmctld came back with a drain that had been lifted: %s", claim->reason);
}

void ownership_see(struct fleet *fleet, struct node *node, const struct slurm_row *row,
                   int64_t read_at, int64_t now)
{
    const char *state = row->state, *reason = row->reason;
    struct slurm_view *slurm = &node->slurm;
    if (read_at < slurm->read_at || read_at < slurm->changed_at)
        return;
    unsigned before = slurm->flags, flags = slurm_state_flags(state);
    /* A reboot or a suspend can lift a drain, and NHC lifts its own. */
    bool by_slurm = (before | flags) & (SLURM_REBOOT | SLURM_POWER_CHANGING | SLURM_POWERED_DOWN);
    bool by_person = !by_slurm && !(slurm->reason && text_after(slurm->reason, "NHC:"));
    if (ownership_is_theirs(node) && !(flags & (SLURM_DRAIN | SLURM_FAIL)) && by_person) {
        ownership_defer_to_person(fleet, node, now);
        note_vanished(fleet, node, false, now);
    }
    if (flags & (SLURM_DRAIN | SLURM_FAIL)) {
        slurm->drained_at = read_at;
        slurm->gone_at = 0;
    }
    slurm->read_at = read_at;
    slurm->flags = flags;
    if (!slurm->state || strcasecmp(slurm->state, state) != 0) {
        xreplace(&slurm->state, state);
        text_clean(slurm->state);
    }
    /* Some releases go on showing the reason of a drain that has been lifted. */
    reason = flags & (SLURM_DRAIN | SLURM_FAIL | SLURM_DOWN | SLURM_FUTURE) ? reason : "";
    if (!text_is(slurm->reason, reason)) {
        xreplace(&slurm->reason, reason);
        text_clean(slurm->reason);
    }
    if (node->claim && !node->claim->observed_only)
        reconcile(fleet, node, row, by_slurm, now);
    if (ownership_is_theirs(node) && node->former_claims.count)
        reclaim(fleet, node, row->reason_time, now);
}
