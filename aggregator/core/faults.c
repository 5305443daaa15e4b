/* Which failures of a check have one cause. Nobody can see the cause itself, so it is told by what
 * the nodes rely on, by when each began to fail, and by what each says. */
#include <inttypes.h>
#include <sys/param.h>

#include "aggregator/core/ownership.h"
#include "aggregator/core/phrases.h"
#include "aggregator/core/policy.h"
#include "common/config/check.h"
#include "common/text.h"

/* A fault that spreads, such as a bad update, reaches its next node within so many intervals. */
enum { SPREAD_INTERVALS = 10, MAX_WORDINGS = 16, MAX_COMPARED = 256 };

struct symptom {
    uint64_t wording; /* 0 if it tells nothing */
    const char *relies_on;
    int64_t onset;
    int64_t together; /* how far apart two nodes may notice one event; -1 if time tells nothing */
    int64_t spread;
};

bool faults_may_share(const char *relies_on, const char *other)
{
    return !relies_on || !other || relies_on == other;
}

static uint64_t add_wording(uint64_t hash, const char *text)
{
    char cut[CAUSE_SIZE], key[CAUSE_SIZE];
    text_copy(cut, sizeof cut, text);
    downtime_cause_key(cut, key);
    return text_hash(hash, key);
}

static struct symptom symptom_of(const struct fleet *fleet, const struct node *node,
                                 const struct finding *finding)
{
    const struct check_type *type = check_type_of(finding->check->name);
    int64_t interval = node->contact.resident ? finding->interval ?: node->contact.interval
                                              : fleet->settings.hook_interval;
    /* Without the agent's word on the onset, it is known only once a probe has timed out. */
    int64_t slack = finding->interval ? SECOND / 2 : finding->timeout;
    uint64_t wording = add_wording(0, finding->summary);
    return (struct symptom){
        /* A site's program has one summary, and its own words in the detail. */
        .wording = type && text_is(type->name, "command") ? add_wording(wording, finding->detail)
                                                          : wording,
        .relies_on = finding->relies_on,
        .onset = finding->since - finding->unseen_for,
        .together = type && type->own_hardware ? -1 : interval + slack,
        .spread = SPREAD_INTERVALS * MAX(interval, SECOND),
    };
}

static bool has_wording(const struct fault *fault, uint64_t wording)
{
    vec_each (known, &fault->wordings)
        if (*known == wording)
            return true;
    return false;
}

static bool fits(const struct fault *fault, const struct symptom *symptom)
{
    if (!faults_may_share(fault->relies_on, symptom->relies_on))
        return false;
    if (imaxabs(symptom->onset - fault->first_onset) <= symptom->together)
        return true;
    bool alike = has_wording(fault, symptom->wording) ||
                 (fault->relies_on && fault->relies_on == symptom->relies_on);
    return alike && (fault->incident || (symptom->onset >= fault->first_onset - symptom->spread &&
                                         symptom->onset <= fault->last_onset + symptom->spread));
}

static struct fault *fault_for(struct fleet_check *check, const struct symptom *symptom)
{
    struct fault *found = NULL;
    size_t count = check->faults.count;
    for (size_t i = count; i-- > 0 && !(found && found->incident);) {
        struct fault *fault = check->faults.items[i];
        if ((fault->incident || count - i <= MAX_COMPARED) && fits(fault, symptom) &&
            (!found || fault->incident || fault->users > found->users))
            found = fault;
    }
    if (!found) {
        found = vec_push(&check->faults, xcalloc(1, sizeof *found));
        *found = (struct fault){.check = check, .first_onset = symptom->onset};
    }
    found->users++;
    found->first_onset = MIN(found->first_onset, symptom->onset);
    found->last_onset = MAX(found->last_onset, symptom->onset);
    if (!found->relies_on)
        phrase_set(&found->relies_on, symptom->relies_on);
    if (symptom->wording && !has_wording(found, symptom->wording) &&
        found->wordings.count < MAX_WORDINGS)
        vec_push(&found->wordings, symptom->wording);
    return found;
}

static void sort_failure(struct fleet *fleet, struct node *node, struct finding *finding)
{
    if (finding->scope == SCOPE_LOCAL_DISK)
        fault_release(&finding->fault);
    if (finding->scope == SCOPE_LOCAL_DISK || finding_health(finding) != HEALTH_FAIL ||
        finding->consequence)
        return;
    if (!finding->fault) {
        const struct symptom symptom = symptom_of(fleet, node, finding);
        finding->fault = fault_for(finding->check, &symptom);
        /* After a restart, only the journal remembers which incident it was part of. */
        if (finding->incident && !finding->fault->incident)
            finding->fault->incident = incidents_find(fleet, finding->incident);
    }
    if (policy_counts(fleet, node, finding))
        vec_push(&finding->fault->nodes, node);
}

static void sort_silence(struct fleet *fleet, struct node *node)
{
    struct contact *contact = &node->contact;
    bool expected = contact->said_goodbye || ownership_is_theirs(node) ||
                    node->slurm.flags & SLURM_BUSY & ~(unsigned)SLURM_DOWN;
    if (expected || !contact->resident || !node->slurm.listed ||
        mutes_find(fleet, node, CHECK_CONTACT))
        return;
    const struct symptom symptom = {.onset = contact->heard_at,
                                    .together = contact->interval + SECOND};
    if (!contact->silence)
        contact->silence = fault_for(fleet_check_named(fleet, CHECK_CONTACT), &symptom);
    vec_push(&contact->silence->nodes, node);
}

void faults_review(struct fleet *fleet)
{
    vec_each (check, &fleet->checks)
        vec_each (fault, &(*check)->faults)
            (*fault)->nodes.count = 0;
    vec_each (node, &fleet->troubled)
        for (size_t i = 0; (*node)->contact.live && i < (*node)->findings.count; i++)
            sort_failure(fleet, *node, &(*node)->findings.items[i]);
    vec_each (node, &fleet->silent)
        sort_silence(fleet, *node);
}
