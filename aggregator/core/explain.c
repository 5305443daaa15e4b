/* The policy's decisions in words, for someone who has just been woken up. */
#include <sys/param.h>

#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "common/text.h"
#include "common/units.h"

/* NULL where the words depend on the case. */
static const struct wording {
    const char *code, *brief, *why, *next;
} wordings[] = {
    [STANDING_FINE] = {"none", "", "No check fails.", "Nothing."},
    [STANDING_NO_EVIDENCE] = {"no-evidence", "",
                              "There is no current report, and silence never changes a node.",
                              "The node must report. If slurmd is gone too, Slurm marks it down."},
    [STANDING_CONFLICT] = {"conflict", "left alone: name conflict",
                           "Two hosts claim this name, so nothing is done for it.",
                           "Stop the agent on the wrong host, or give it its own name."},
    [STANDING_THEIRS] = {"theirs", "drained by someone else", NULL,
                         "Whoever drained it resumes it, or 'shealth resume --force' does."},
    [STANDING_PAUSED] = {"paused", "held: paused", NULL,
                         "'shealth unpause' lets shealth act again."},
    [STANDING_SLURM_UNREAD] = {"slurm-unread", "held: no answer from Slurm",
                               "Its state in Slurm cannot be read, so nothing is changed.",
                               "slurmctld must answer, and list the node."},
    [STANDING_MUTED] = {"muted", "muted", NULL, NULL},
    [STANDING_GRACE] = {"grace", "waiting out Grace", "The failure may pass by itself.", NULL},
    [STANDING_SPARED] = {"spared", "held: a person resumed it",
                         "A person resumed it while it failed, so it is left for ten minutes.",
                         NULL},
    [STANDING_STARTING] = {"starting", "held: aggregator starting",
                           "The aggregator has just started, and cannot yet tell a shared fault.",
                           "It decides within ten seconds."},
    [STANDING_INCIDENT] = {"incident"},
    [STANDING_SLURM_BUSY] = {"slurm-busy", "not drained: out of service", NULL,
                             "It is drained if it still fails when Slurm has it back."},
    [STANDING_CLOUD] = {"cloud", "not drained: cloud node",
                        "A cloud manager may destroy a drained node.",
                        "Set DrainCloudNodes=yes if that is what you want."},
    [STANDING_BUDGET] = {"budget", "held: MaxDrained reached", NULL,
                         "Jobs still start here. It is drained when there is room, if it still "
                         "fails; 'shealth drain' does so now."},
    [STANDING_OPINION] = {"second-opinion", "asking other nodes",
                          "The cause may be shared, so other nodes are running the same check.",
                          "It is drained if they pass and it still fails."},
    [STANDING_SHARED] =
        {"shared", "held: others fail too",
         "Most of the other nodes that were asked fail the same check.",
         "Repair what they share. Jobs still start here; 'shealth drain' stops that."},
    [STANDING_DRAINING] = {"draining", "draining", "It fails, and nothing stands against a drain.",
                           "Slurm must accept the drain."},
    [STANDING_VANISHED] = {"vanished", "resumed outside shealth?",
                           "Slurm no longer shows the drain.",
                           "If slurmctld has restarted and forgotten it, it is made again."},
    [STANDING_LOST] = {"lost", "drain lost by slurmctld",
                       "slurmctld came back from an older state, without this drain.",
                       "It is drained again, as soon as Slurm, the Mode and any pause allow."},
    [STANDING_MANUAL] = {"manual", NULL, NULL, "It stays out until 'shealth resume'."},
    [STANDING_DRAINED] = {"drained", "drained", "It was drained, and still fails.", NULL},
    [STANDING_REBOOT_WAITS] = {"reboot-waits", "drained; waits for a reboot", NULL,
                               "Slurm is then asked to reboot it, once."},
    [STANDING_REBOOTING] = {"rebooting", "drained; rebooting",
                            "Its check has Repair=reboot, so Slurm was asked to reboot it.",
                            "The drain stays. It is resumed if every check passes after the boot."},
    [STANDING_ASLEEP] = {"asleep", "powered down, needs resume",
                         "It was let back twice while powered down, and failed again each time.",
                         "Repair it; it stays out until 'shealth resume --force'."},
    [STANDING_NO_PROOF] = {"no-proof", "drained; needs resume",
                           "Jobs failed here, and a drained node runs none that could clear it.",
                           "Repair it, then 'shealth resume'. A check with When=resume could do "
                           "that for you."},
    [STANDING_TEST_WAITS] = {"test-waits", "drained; test waits for jobs",
                             "It passes now, but its test of return needs the node empty.",
                             "The test begins when the last job has ended."},
    [STANDING_TESTING] = {"testing", "drained; testing", NULL, "It is resumed if the test passes."},
    [STANDING_TEST_FAILED] = {"test-failed", "drained; test failed", NULL,
                              "Repair it, then 'shealth resume', which runs the test again."},
    [STANDING_CANNOT_TEST] = {"cannot-test", "drained; cannot be tested", NULL,
                              "It stays out until the test can run, or 'shealth resume --force'."},
    [STANDING_UNSURE] = {"unsure", "drained; a check cannot run", NULL, NULL},
    [STANDING_FLAPPING] = {"flapping", "healthy, but flapping: needs resume",
                           "It passes now, but was drained three times in a day.",
                           "Find out why; it stays out until 'shealth resume'."},
    [STANDING_NEVER_RESUMED] = {"never-resumed", "healthy, needs resume",
                                "It passes now, but ResumeDelay=never.",
                                "It stays out until 'shealth resume'."},
    [STANDING_RECOVERING] = {"recovering", "drained; recovering", NULL, NULL},
    [STANDING_RECHECKING] =
        {"rechecking", "drained; recovering", "It has been healthy for long enough.",
         "It is resumed once every check, and its munge key, has passed again."},
    [STANDING_AWAITS_SLURM] =
        {"awaits-slurm", "healthy; waiting for Slurm", NULL,
         "It is resumed once slurmctld accepts its registration, with no reboot or change of "
         "power pending."},
    [STANDING_NEEDS_RESUME] =
        {"needs-resume", "healthy, needs resume",
         "It passes now, but is DOWN, and ReturnToService=0 leaves that to a person.",
         "It stays out until 'shealth resume'."},
    [STANDING_OBSERVING] = {"observing", "would resume", NULL,
                            "Set Mode=enforce, or use 'shealth resume'."},
    [STANDING_LIFTING] = {"resuming", "resuming", "Nothing stands against lifting the drain.",
                          "Slurm must accept the change."},
};

#define SAY(field, ...) text_format(out->field, sizeof out->field, __VA_ARGS__)

static void explain_incident(const struct finding *cause, struct explanation *out)
{
    const struct incident *incident = finding_incident(cause);
    if (!incident) /* it has passed since the review */
        return;
    SAY(brief, "held: incident %u", incident->id);
    if (incident->calm_since) {
        SAY(why, "Incident %u is ending, and this node may only be slow to recover.", incident->id);
        SAY(next, "Jobs still start here. It is drained if it still fails after Grace.");
        return;
    }
    SAY(why, "%s fails on %zu of %zu nodes. That is one incident, and none is drained for it.",
        incident->check->name, incident->nodes.count, incident->population);
    SAY(next,
        "Repair what they share. Jobs still start here; 'shealth drain --incident %u -m TEXT' "
        "stops that.",
        incident->id);
}

static void explain_budget(const struct fleet *fleet, const struct node *node,
                           const struct finding *cause, struct explanation *out)
{
    bool observed = !mode_enforces(fleet, node, cause);
    const struct partition *full = budget_lacking(node, (struct budget_cost){observed, false});
    const struct partition *nearly = budget_lacking(node, (struct budget_cost){observed, true});
    if (full)
        SAY(why, "Partition %s has used up its MaxDrained of %zu.", full->name, full->budget);
    else if (nearly)
        SAY(why,
            "Partition %s has %zu nodes drained for want of space. The rest of its MaxDrained of "
            "%zu is kept for faults that jobs cannot cause.",
            nearly->name, budget_for_space(nearly), nearly->budget);
}

static void explain_drained(const struct fleet *fleet, const struct node *node,
                            const struct finding *cause, int64_t now, struct explanation *out)
{
    int64_t delay = lift_rules_delay(fleet, node->claim);
    const char *no_reboot = cause && cause->reboot ? repair_refusal(fleet, node, cause, now) : NULL;
    if (node->claim->until_healthy)
        SAY(why, "%s drained it until it is healthy, and it still fails.", node->claim->by);
    if (no_reboot)
        text_append(out->why, sizeof out->why, " %s", no_reboot);
    if (cause && mutes_find(fleet, node, cause->check->name))
        text_append(out->why, sizeof out->why, " A mute stops new drains, and lifts none.");
    if (delay >= FOREVER || (cause && cause->latched))
        SAY(next, "Repair it, then 'shealth resume'.");
    else
        SAY(next, "Repair it; it is resumed after %s of health%s.", units_duration(delay).text,
            return_test_applies(fleet, node) ? ", and its test of return" : "");
}

static const char *why_not_testable(const struct contact *contact)
{
    return !contact->resident        ? "the node has no agent"
           : !contact->revision      ? "its agent is too old to run one"
           : contact->may_lack_tests ? "a mistake in the node's shealth.conf may have skipped it"
                                     : "the node's shealth.conf has none";
}

static const char *why_no_reboot_yet(const struct fleet *fleet, const struct node *node)
{
    return node->slurm.flags & SLURM_HAS_JOBS                ? "its jobs must end first"
           : fleet->rebooting >= fleet->settings.max_repairs ? "MaxRepairs nodes are rebooting"
           : node->slurm.flags & SLURM_BUSY
               ? "Slurm is not ready for that"
               : "other nodes must first show that the fault is its own";
}

static void explain_mute(const struct mute *mute, const char *left, struct explanation *out)
{
    SAY(why, "%s is muted by %s: %s.", text_is(mute->check, "all") ? "Every check" : mute->check,
        mute->by, mute->why);
    if (mute->until >= FOREVER)
        SAY(next, "It is drained if it still fails after that.");
    else
        SAY(next, "It is drained if it still fails in %s, or after 'shealth unmute'.", left);
}

static void explain_case(const struct fleet *fleet, const struct node *node, int64_t now,
                         struct explanation *out)
{
    const __auto_type remaining = units_duration(MAX(node->decision.until - now, 0));
    const char *left = remaining.text;
    const struct finding *finding = node_finding(node, node->decision.cause);
    char observer[200];
    const struct fleet_check *cause = node->decision.cause;
    const struct mute *pause = fleet->pause;
    switch (node->decision.standing) {
    case STANDING_PAUSED:
        SAY(why, "shealth was paused by %s: %s.", pause->by, pause->why);
        break;
    case STANDING_MUTED:
        explain_mute(mutes_find(fleet, node, cause->name), left, out);
        break;
    case STANDING_GRACE:
    case STANDING_SPARED:
        if (finding && finding->put_off)
            SAY(next, "IdleOnly=yes: it is run again when the node has no jobs, and then drained "
                      "if it still fails.");
        else if (node->contact.resident && now >= node->decision.until)
            SAY(next, "It is drained if the next run of the check fails too.");
        else if (node->contact.resident || node->decision.standing == STANDING_SPARED)
            SAY(next, "It is drained if it still fails in %s.", left);
        else
            SAY(next, "It is drained if it still fails at the hook's next run.");
        break;
    case STANDING_INCIDENT:
        explain_incident(finding, out);
        break;
    case STANDING_SLURM_BUSY:
        SAY(why, "Slurm has it as %s, and a drain could keep it from coming back.",
            node->slurm.state);
        break;
    case STANDING_BUDGET:
        explain_budget(fleet, node, finding, out);
        break;
    case STANDING_MANUAL:
        SAY(brief, "drained by %s", node->claim->by);
        SAY(why, "%s drained it, and a person's drain is never lifted automatically.",
            node->claim->by);
        break;
    case STANDING_DRAINED:
        explain_drained(fleet, node, finding, now, out);
        break;
    case STANDING_REBOOT_WAITS:
        SAY(why, "Its check has Repair=reboot, but %s.", why_no_reboot_yet(fleet, node));
        break;
    case STANDING_TESTING:
        SAY(why, "Its test of return is running%s%s.", node->contact.test_name ? ": " : "",
            node->contact.test_name ?: "");
        break;
    case STANDING_TEST_FAILED:
        SAY(why, "Its test of return failed: %s.", node->claim->test.output ?: "");
        break;
    case STANDING_CANNOT_TEST:
        SAY(why, "It passes now, but needs a test of return, and %s.",
            why_not_testable(&node->contact));
        break;
    case STANDING_OBSERVING:
        mode_name_observer(fleet, node, node_cause(node), observer, sizeof observer);
        SAY(why, "It would be resumed now, but %s changes nothing.", observer);
        break;
    case STANDING_UNSURE:
        SAY(why, "Nothing fails, but %s is unknown, and that is no sign of health.", cause->name);
        SAY(next, "That check must pass%s; 'shealth resume%s' also returns the node.",
            text_is(cause->name, node->claim->check) ? "" : " or be muted",
            node_cause_is_unknown(node) ? " --force" : "");
        break;
    case STANDING_RECOVERING:
        SAY(why, "It passes now.%s",
            node->claim->strikes > 1
                ? " This is its second drain in a day, so it waits twice as long."
                : "");
        SAY(next, "It is resumed in %s, if it stays healthy.", left);
        break;
    case STANDING_AWAITS_SLURM:
        SAY(why, "It passes now, but Slurm has it as %s.", node->slurm.state);
        break;
    default:
        break;
    }
}

static void explain_theirs(const struct node *node, struct explanation *out)
{
    SAY(why, "The drain is not shealth's, so it is left alone.");
    if (!text_after(node->slurm.reason, "NHC:"))
        return;
    bool disagree = node->contact.live && !policy_failure(node);
    SAY(brief, "drained by NHC%s", disagree ? "; shealth disagrees" : "");
    SAY(why, "The drain is NHC's, so it is left alone.%s",
        disagree ? " None of shealth's checks fails here: it may lack one that NHC has." : "");
}

void explain(const struct fleet *fleet, const struct node *node, int64_t now,
             struct explanation *out)
{
    enum standing standing = node->decision.standing;
    if (standing == STANDING_FINE) /* the review skips such a node */
        standing = ownership_is_theirs(node) ? STANDING_THEIRS
                   : node->contact.live      ? STANDING_FINE
                                             : STANDING_NO_EVIDENCE;
    const struct wording *wording = &wordings[standing];
    *out = (struct explanation){wording->code};
    SAY(brief, "%s", wording->brief ?: "");
    SAY(why, "%s", wording->why ?: "");
    SAY(next, "%s", wording->next ?: "");
    explain_case(fleet, node, now, out);
    if (standing == STANDING_GRACE && node->decision.cause->origin == ORIGIN_PEERS) {
        SAY(brief, "measuring again");
        SAY(why, "One odd value may be chance, and its peers' values may be old.");
        SAY(next, "It is drained if its next run is odd too, while a peer's is not.");
    }
    if (standing == STANDING_THEIRS)
        explain_theirs(node, out);
    if (standing == STANDING_NO_EVIDENCE && ownership_is_ours(node))
        SAY(brief, "drained");
    if (standing == STANDING_NO_EVIDENCE && node_status(node) == STATUS_OFF) {
        SAY(why, "It is powered down, so it cannot report.");
        SAY(next, "%s",
            ownership_is_ours(node) && node->slurm.flags & SLURM_POWERED_DOWN
                ? "Slurm does not wake a drained node: power it up, or resume it by hand."
                : "It is checked when it boots.");
    }
    if ((standing == STANDING_DRAINING || standing == STANDING_LIFTING) && node->slurm.failures)
        SAY(brief, "%s failed; retrying", standing == STANDING_DRAINING ? "drain" : "resume");
    service_explain(node, out);
    if (!node->claim || !node->claim->observed_only || standing == STANDING_CONFLICT)
        return;
    out->code = "would-drain";
    SAY(brief, "would drain%s",
        node->healthy_since || standing == STANDING_LIFTING ? "; recovering" : "");
    char observer[200];
    mode_name_observer(fleet, node, node_cause(node), observer, sizeof observer);
    SAY(why, "It would be drained as '%s', but %s changes nothing.", node->claim->reason, observer);
    SAY(next, "Jobs still start here. To have shealth act, set Mode=enforce in shealth.conf and "
              "reload the aggregator.");
}
