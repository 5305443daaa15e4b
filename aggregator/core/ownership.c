#include "aggregator/core/ownership.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

/* A request that timed out can still take effect, when a frozen slurmctld thaws. */
#define LATE_EFFECT (10 * MINUTE)
#define STRIKE_WINDOW DAY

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
    node->unsaved = true;
    node_changed(node);
}

static struct event event_of(struct node *node, const char *kind, const char *by, int64_t now)
{
    char *check = node->claim ? node->claim->check : NULL;
    const struct finding *cause = node_finding_named(node, check);
    const struct incident *incident = cause ? cause->check->incident : NULL;
    return (struct event){now,
                          kind,
                          NULL,
                          node->name,
                          check,
                          .by = (char *)by,
                          .incident = incident ? incident->id : 0};
}

static void confirm(struct fleet *fleet, struct node *node, int64_t now)
{
    struct claim *claim = node->claim;
    const char *kind = claim->owned && !claim->by ? "reason" : "drain";
    fleet_record(fleet, event_of(node, kind, claim->by ?: "shealth", now), "%s", claim->reason);
    if (!claim->owned && claim->strikes) {
        memmove(node->struck_at + 1, node->struck_at, sizeof node->struck_at - sizeof(int64_t));
        node->struck_at[0] = now;
    }
    ownership_withdraw(node);
    claim->owned = node->unsaved = true;
    claim->pending = false;
    node->slurm.changed_at = now; /* a read that is still under way may be from before the change */
    xreplace(&claim->former_reason, NULL);
}

/* A person has overruled us, or vouched for the node. */
static void defer_to_person(struct node *node, int64_t now)
{
    memset(node->struck_at, 0, sizeof node->struck_at);
    node->spared_at = now;
    node->unsaved = true;
}

static void note_lifted(struct fleet *fleet, struct node *node, bool by_slurm, int64_t now)
{
    const struct claim *claim = node->claim;
    if (claim->lifting_at)
        fleet_record(fleet, event_of(node, "resume", claim->lifted_by ?: "shealth", now), "was: %s",
                     claim->reason);
    else
        fleet_record(fleet, event_of(node, "release", NULL, now), "resumed %s; was: %s",
                     by_slurm ? "by Slurm" : "outside shealth", claim->reason);
    if (claim->lifting_at ? claim->lifted_by != NULL : !by_slurm)
        defer_to_person(node, now);
    ownership_drop(node);
}

static void reconcile(struct fleet *fleet, struct node *node, bool by_slurm, int64_t now)
{
    struct claim *claim = node->claim;
    const struct slurm_view *slurm = &node->slurm;
    bool drained = slurm->flags & (SLURM_DRAIN | SLURM_FAIL);
    bool plainly = drained && !(slurm->flags & SLURM_FAIL);
    if (plainly && is_same_reason(slurm->reason, claim->reason)) {
        if (claim->pending)
            confirm(fleet, node, now);
    } else if (!claim->owned) {
        if (now - claim->made_at >= LATE_EFFECT)
            ownership_drop(node);
        return;
    } else if (!drained) {
        note_lifted(fleet, node, by_slurm, now);
        return;
    } else if (!plainly ||
               (*slurm->reason && !is_same_reason(slurm->reason, claim->former_reason))) {
        fleet_record(fleet, event_of(node, "release", NULL, now),
                     "the drain is now someone else's: %s", slurm->reason);
        ownership_drop(node);
        return;
    }
    if (claim->lifting_at && now - claim->lifting_at >= LATE_EFFECT) {
        claim->lifting_at = 0;
        node->unsaved = true;
    }
}

void ownership_see(struct fleet *fleet, struct node *node, const char *state, const char *reason,
                   int64_t read_at, int64_t now)
{
    struct slurm_view *slurm = &node->slurm;
    if (read_at < slurm->read_at || read_at < slurm->changed_at)
        return;
    unsigned before = slurm->flags, flags = slurm_state_flags(state);
    /* A reboot or a suspend can lift a drain, and NHC lifts its own. */
    bool by_slurm = (before | flags) & (SLURM_REBOOT | SLURM_POWER_CHANGING | SLURM_POWERED_DOWN);
    bool by_person = !by_slurm && !(slurm->reason && text_after(slurm->reason, "NHC:"));
    if (ownership_is_theirs(node) && !(flags & (SLURM_DRAIN | SLURM_FAIL)) && by_person)
        defer_to_person(node, now);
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
        reconcile(fleet, node, by_slurm, now);
}

/* Plain ASCII on one line, with nothing that scontrol strips or that we parse its output by. */
static void make_safe_for_slurm(char *reason)
{
    for (char *at = reason; *at; at++) {
        static const char unsafe[] = "\"[]", safe[] = "'()";
        const char *found = strchr(unsafe, *at);
        if (found)
            *at = safe[found - unsafe];
        else if (*at < ' ' || *at > '~')
            *at = '?';
    }
    text_trim(reason);
}

void ownership_reason(const struct change *change, char reason[REASON_SIZE])
{
    const char *head = change->by ? change->message : change->cause->summary;
    const char *detail = change->by ?: change->brief ? "" : change->cause->detail;
    text_format(reason, REASON_SIZE, REASON_PREFIX "%.*s", REASON_SIZE * 3 / 4, head);
    int room = REASON_SIZE - (int)strlen(reason) - (int)sizeof " ()";
    if (*detail)
        text_append(reason, REASON_SIZE, " (%.*s)", room, detail);
    make_safe_for_slurm(reason);
}

static int strikes_for(const struct change *change, int64_t now)
{
    if (change->by || change->cause->consumable || change->cause->since_boot)
        return 0;
    int strikes = 1;
    for (size_t i = 0; i < LENGTH(change->node->struck_at); i++)
        strikes += change->node->struck_at[i] && now - change->node->struck_at[i] < STRIKE_WINDOW;
    return strikes;
}

static void give_reason(struct claim *claim, const struct change *change, int64_t now)
{
    char reason[REASON_SIZE];
    ownership_reason(change, reason);
    xreplace(&claim->former_reason, claim->owned ? change->node->slurm.reason : claim->reason);
    xreplace(&claim->reason, reason);
    xreplace(&claim->check, change->by ? NULL : change->cause->check->name);
    xreplace(&claim->summary, change->by ? NULL : change->cause->summary);
    xreplace(&claim->by, change->by);
    if (change->verb == VERB_DRAIN)
        claim->strikes = strikes_for(change, now);
    claim->pending = true;
}

static const struct claim *real_claim(const struct node *node)
{
    return node->claim && !node->claim->observed_only ? node->claim : NULL;
}

/* A person lifts someone else's drain. */
static bool needs_no_claim(const struct change *change)
{
    return verb_lifts(change->verb) && !real_claim(change->node);
}

void ownership_intend(const struct change *change, int64_t now)
{
    struct node *node = change->node;
    const struct claim *real = real_claim(node);
    ownership_withdraw(node);
    if (needs_no_claim(change))
        return;
    struct claim *claim = node->intent = claim_copy(real ?: &(struct claim){0});
    node->intended_verb = change->verb;
    node->unsaved = true;
    if (verb_lifts(change->verb)) {
        claim->lifting_at = now;
        xreplace(&claim->lifted_by, change->by);
        return;
    }
    /* A second try repeats the first one's reason, in case that one takes effect after all. */
    bool repeats = real && real->pending && !real->by && !change->by;
    if (!repeats)
        give_reason(claim, change, now);
    claim->lifting_at = 0;
    if (change->verb == VERB_DRAIN)
        claim->made_at = now;
}

bool ownership_is_intended(const struct change *change)
{
    enum verb intended = change->node->intended_verb;
    return needs_no_claim(change) || intended == change->verb ||
           (verb_lifts(intended) && verb_lifts(change->verb));
}

void ownership_commit(struct change *change)
{
    struct node *node = change->node;
    node->unsaved |= node->claim && !node->intent;
    claim_free(node->claim);
    node->claim = node->intent;
    node->intent = NULL;
    node->intended_verb = VERB_NONE;
    change->cause = NULL; /* the next report may move it */
    node_changed(node);
}

/* The state that Slurm now shows, until it is next read. */
static char *state_after(const struct change *change)
{
    AUTO_STRINGS struct strings words = {0}, kept = {0};
    strings_split(&words, change->node->slurm.state, "+");
    vec_each (word, &words) {
        if (change->verb == VERB_RESUME && strcasecmp(*word, "DOWN") == 0)
            strings_add(&kept, "IDLE");
        else if (!text_list_has("DRAIN,FAIL", *word))
            strings_add(&kept, *word);
    }
    if (!verb_lifts(change->verb))
        strings_add(&kept, "DRAIN");
    return strings_join(&kept, "+");
}

void ownership_done(struct fleet *fleet, struct change *change, int64_t now)
{
    struct node *node = change->node;
    bool lifts = verb_lifts(change->verb);
    change->done = true;
    if (lifts && change->by && !ownership_is_ours(node) && *node->slurm.reason)
        fleet_record(fleet, event_of(node, "resume", change->by, now), "forced; was: %s",
                     node->slurm.reason);
    /* A new Reason succeeds on a node that was resumed meanwhile, so only a read can tell. */
    if (change->verb == VERB_SET_REASON || (!lifts && !node->claim)) {
        node->slurm.wanted_at = now;
        return;
    }
    AUTO_FREE char *state = state_after(change);
    AUTO_FREE char *reason = xstrdup(lifts ? "" : node->claim->reason);
    ownership_see(fleet, node, state, reason, now, now);
}

void ownership_observe_only(struct fleet *fleet, struct change *change, int64_t now)
{
    struct node *node = change->node;
    if (verb_lifts(change->verb)) {
        fleet_record(fleet, event_of(node, "would-resume", "shealth", now), "was: %s",
                     node->claim->reason);
        ownership_drop(node);
        return;
    }
    ownership_intend(change, now);
    ownership_commit(change);
    node->claim->observed_only = true;
    node->claim->strikes = 0;
    fleet_record(fleet, event_of(node, "would-drain", "shealth", now), "%s", node->claim->reason);
}
