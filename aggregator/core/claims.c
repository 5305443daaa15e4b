/* A claim from its intent to Slurm's answer. */
#include <string.h>

#include "aggregator/core/evidence.h"
#include "aggregator/core/ownership.h"
#include "common/text.h"

#define STRIKE_WINDOW DAY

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
    if (!change->by && !change->cause) { /* it was lost, and is made again */
        text_copy(reason, REASON_SIZE, change->node->claim->reason);
        return;
    }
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
    const struct incident *incident = finding_incident(change->cause);
    /* A fault that jobs cannot cause is not forgotten for a later want of space. */
    claim->for_space = !change->by && change->cause->consumable &&
                       (claim->for_space || change->verb == VERB_DRAIN);
    claim->incident = incident ? incident->id : change->incident;
    claim->until_healthy = change->until_healthy;
    claim->pending = true;
    claim->lost = false;
    if (change->verb != VERB_DRAIN)
        return;
    claim->strikes = strikes_for(change, now);
    xreplace(&claim->test.output, NULL);
    claim->test = (struct test_record){0};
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
    if (change->verb == VERB_REBOOT) {
        claim->reboots++;
        return;
    }
    /* A second try repeats the first one's reason, in case that one takes effect after all. */
    bool repeats = real && real->pending && (!real->by || real->lost) && !change->by;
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

void ownership_commit(struct change *change, int64_t now)
{
    struct node *node = change->node;
    if (change->verb == VERB_REBOOT) {
        node->repaired_at = now;
        node->unsaved = true;
    } else if (!verb_lifts(change->verb)) {
        ownership_remember(node);
    }
    if (node->claim && node->intent && verb_lifts(change->verb)) /* it may be newer */
        node->intent->reason_time = node->claim->reason_time;
    node->unsaved |= node->claim && !node->intent;
    claim_free(node->claim);
    node->claim = node->intent;
    node->intent = NULL;
    node->intended_verb = VERB_NONE;
    if (change->verb == VERB_DRAIN)
        node->healthy_since = 0;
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
        fleet_record(fleet, ownership_event(node, "resume", change->by, now), "forced; was: %s",
                     node->slurm.reason);
    /* A new Reason succeeds on a node that was resumed meanwhile, so only a read can tell. */
    if (change->verb == VERB_SET_REASON || change->verb == VERB_REBOOT ||
        (!lifts && !node->claim)) {
        node->slurm.wanted_at = now;
        return;
    }
    AUTO_FREE char *state = state_after(change);
    AUTO_FREE char *reason = xstrdup(lifts ? "" : node->claim->reason);
    ownership_see(fleet, node, &(struct slurm_row){node->name, state, reason}, now, now);
    if (lifts && change->by) { /* there is no doubt who did it */
        node->slurm.gone_at = 0;
        ownership_defer_to_person(fleet, node, now);
    } else if (change->until_healthy) {
        evidence_forget_jobs(fleet, node, now);
    }
}

void ownership_observe_only(struct fleet *fleet, struct change *change, int64_t now)
{
    struct node *node = change->node;
    if (verb_lifts(change->verb)) {
        fleet_record(fleet, ownership_event(node, "would-resume", "shealth", now), "was: %s",
                     node->claim->reason);
        ownership_drop(node);
        return;
    }
    ownership_intend(change, now);
    ownership_commit(change, now);
    node->claim->observed_only = true;
    node->claim->strikes = 0;
    fleet_record(fleet, ownership_event(node, "would-drain", "shealth", now), "%s",
                 node->claim->reason);
}
