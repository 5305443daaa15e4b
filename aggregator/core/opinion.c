/* Before a node is drained for what may be shared, other nodes run the same check. One round of
 * asking serves every node that failed before it began. */
#include <sys/param.h>

#include "aggregator/core/policy.h"
#include "common/text.h"

#define ANSWER_MARGIN SECOND /* on top of the check's own timeout */
#define SHELF_LIFE (10 * SECOND)
enum { FEW_WITNESSES = 3, MAX_WITNESSES = 32 };

static bool may_witness(const struct node *node, const struct fault *fault, bool resident)
{
    if (!node->contact.live || node->contact.resident != resident || node->contact.rival)
        return false;
    vec_each (witness, &fault->opinion.witnesses)
        if (*witness == node)
            return false;
    const struct finding *finding = node_finding(node, fault->check);
    return finding && finding->status != HEALTH_FAIL &&
           faults_may_share(finding->relies_on, fault->relies_on);
}

static struct node *find_witness(const struct fleet *fleet, const struct fault *fault,
                                 const char *leaf_switch, bool resident, uint64_t seed)
{
    for (size_t i = 0; i < fleet->nodes.count; i++) {
        struct node *node = fleet->nodes.items[((seed >> 16) + i) % fleet->nodes.count];
        if ((!leaf_switch || text_is(node->leaf_switch, leaf_switch)) &&
            may_witness(node, fault, resident))
            return node;
    }
    return NULL;
}

/* Every other witness is on the suspect's switch, and the rest are from anywhere. A node with only
 * the hook cannot be asked, but its next run counts, so it serves when there is no other. */
static void call_witnesses(struct fleet *fleet, struct fault *fault, size_t wanted, int64_t now)
{
    struct nodes *witnesses = &fault->opinion.witnesses;
    const char *near = fault->nodes.items[0]->leaf_switch;
    uint64_t seed = (uint64_t)now;
    for (bool resident = true; witnesses->count < wanted;) {
        seed = text_hash(seed, fault->check->name);
        struct node *found = near && witnesses->count % 2 == 0
                                 ? find_witness(fleet, fault, near, resident, seed)
                                 : NULL;
        found = found ?: find_witness(fleet, fault, NULL, resident, seed);
        if (found) {
            vec_push(witnesses, found);
            policy_ask(fleet, found, node_finding(found, fault->check), now, now);
        } else if (resident && !witnesses->count) {
            resident = false;
        } else {
            return;
        }
    }
}

static void begin(struct fleet *fleet, struct fault *fault, int64_t now)
{
    struct opinion *opinion = &fault->opinion;
    *opinion = (struct opinion){.witnesses = opinion->witnesses, .asked_at = now};
    opinion->witnesses.count = 0;
    call_witnesses(fleet, fault, FEW_WITNESSES, now);
}

struct tally {
    size_t asked, passed, failed;
};

static struct tally count_answers(const struct fault *fault)
{
    struct tally tally = {fault->opinion.witnesses.count};
    vec_each (witness, &fault->opinion.witnesses) {
        const struct finding *finding = node_finding(*witness, fault->check);
        if (!finding || !(*witness)->contact.live)
            continue;
        tally.failed += finding->status == HEALTH_FAIL;
        /* With Action=warn, a failure shows as a warning. */
        bool sound =
            finding->status == HEALTH_OK || (finding->status == HEALTH_WARN && !finding->warn_only);
        tally.passed += sound && finding->asked_at >= fault->opinion.asked_at;
    }
    return tally;
}

/* Nodes that were cut off come back one by one, and have not heard the question. */
static void catch_up(struct fleet *fleet, struct fault *fault, int64_t now)
{
    struct opinion *opinion = &fault->opinion;
    size_t before = opinion->witnesses.count;
    if (!before)
        call_witnesses(fleet, fault, FEW_WITNESSES, now);
    if (opinion->witnesses.count > before)
        opinion->waiting_since = now;
    vec_each (witness, &opinion->witnesses) {
        struct finding *finding = node_finding(*witness, fault->check);
        if (finding && (*witness)->contact.live && finding->asked_at < opinion->asked_at)
            policy_ask(fleet, *witness, finding, opinion->asked_at, now);
    }
}

static bool fails_elsewhere(const struct fleet *fleet, const struct finding *suspect)
{
    vec_each (node, &fleet->troubled) {
        const struct finding *finding = node_finding(*node, suspect->check);
        if (finding && finding != suspect && (*node)->contact.live &&
            finding_health(finding) == HEALTH_FAIL &&
            faults_may_share(finding->relies_on, suspect->relies_on))
            return true;
    }
    return false;
}

static enum standing hear_witnesses(struct fleet *fleet, const struct finding *suspect, int64_t now)
{
    struct fault *fault = suspect->fault;
    struct opinion *opinion = &fault->opinion;
    if (count_answers(fault).failed && !opinion->widened) {
        opinion->widened = true;
        opinion->waiting_since = now;
        call_witnesses(fleet, fault, MAX_WITNESSES, now);
    }
    struct tally tally = count_answers(fault);
    int64_t waited = now - MAX(opinion->asked_at, opinion->waiting_since);
    bool overdue = waited >= suspect->timeout + ANSWER_MARGIN;
    if (tally.failed * 2 > tally.asked || (overdue && tally.failed > tally.passed))
        return STANDING_SHARED;
    if (!tally.asked && fails_elsewhere(fleet, suspect)) /* and is muted there */
        return STANDING_SHARED;
    bool clear = !tally.asked       ? fault->check->users == 1
                 : opinion->widened ? tally.passed * 2 > tally.asked
                                    : tally.passed == tally.asked;
    if (!clear && !(overdue && (tally.passed || waited >= suspect->grace)))
        return STANDING_OPINION;
    opinion->cleared_at = now;
    return STANDING_DRAINING;
}

enum standing opinion_on(struct fleet *fleet, struct node *node, struct finding *finding,
                         int64_t now)
{
    struct opinion *opinion = &finding->fault->opinion;
    /* Answers go stale, and so does a round that nobody has been waiting for. */
    int64_t last_used = opinion->cleared_at ?: opinion->heard_at;
    bool stale = now - last_used > SHELF_LIFE + 2 * finding->timeout;
    if (stale || (opinion->cleared_at && opinion->asked_at < finding->since))
        begin(fleet, finding->fault, now);
    else if (!opinion->cleared_at && opinion->heard_at != now)
        catch_up(fleet, finding->fault, now);
    opinion->heard_at = now;
    enum standing standing =
        opinion->cleared_at ? STANDING_DRAINING : hear_witnesses(fleet, finding, now);
    if (standing != STANDING_DRAINING)
        return standing;
    if (opinion->asked_at < finding->since) /* the next review begins a round for this node */
        return STANDING_OPINION;
    /* The server may have come back between this node's probe and theirs. */
    if (!opinion->witnesses.count || !node->contact.resident ||
        finding->asked_at >= opinion->cleared_at)
        return STANDING_DRAINING;
    policy_ask(fleet, node, finding, opinion->cleared_at, now);
    return STANDING_OPINION;
}
