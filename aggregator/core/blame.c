/* A fault between two hosts is seen at one end and may lie at the other. */
#include <inttypes.h>
#include <stdlib.h>

#include "aggregator/core/evidence.h"
#include "aggregator/core/policy.h"
#include "common/hostlist.h"
#include "common/units.h"

#define SKEW_TOLERANCE (10 * SECOND)
enum { MIN_OBSERVERS = 2, MAX_PEERS = 64, CLOCK_PERCENT = 90 };

struct complaint {
    const struct node *about;
    struct finding *finding;
};
typedef VEC(struct complaint) complaints;

static int by_subject(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)((const struct complaint *)a)->about;
    uintptr_t second = (uintptr_t)((const struct complaint *)b)->about;
    return (first > second) - (first < second);
}

/* Each observer starts excused, and stays so if all the peers that it names are blamed. */
static void gather_complaints(const struct fleet *fleet, struct finding *finding, complaints *all)
{
    AUTO_STRINGS struct strings names = {0};
    struct err ignored;
    ssize_t count = hostlist_count(finding->peers, &ignored);
    finding->excused =
        count > 0 && count <= MAX_PEERS && hostlist_expand(finding->peers, &names, &ignored) == 0;
    vec_each (name, &names)
        vec_push(all, (struct complaint){fleet_find(fleet, *name), finding});
}

/* Observers that all fail may only share a broken resolver. */
static bool is_convincing(const struct complaint *first, const struct complaint *end)
{
    bool any_sound = false;
    for (const struct complaint *complaint = first; complaint < end; complaint++)
        any_sound |= complaint->finding->status == HEALTH_WARN;
    return first->about && end - first >= MIN_OBSERVERS && any_sound;
}

static void blame_records(struct fleet *fleet, const struct nodes *concerned, int64_t now)
{
    complaints all = {0};
    vec_each (node, concerned)
        vec_each (finding, &(*node)->findings)
            if ((*node)->contact.live && finding->peers && finding->status != HEALTH_OK)
                gather_complaints(fleet, finding, &all);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, by_subject);
    struct nodes blamed = {0};
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && all.items[end].about == all.items[first].about)
            end++;
        if (is_convincing(all.items + first, all.items + end))
            vec_push(&blamed, (struct node *)all.items[first].about);
        else
            for (size_t i = first; i < end; i++)
                all.items[i].finding->excused = false;
    }
    free(all.items);

    /* Only now, since adding a finding moves the others. */
    struct result record = {0};
    result_set(&record, HEALTH_WARN, "dns record missing", "other nodes cannot resolve this one");
    vec_each (node, &blamed)
        evidence_from_controller(fleet, *node, CHECK_RECORD, &record, now, now);
    free(blamed.items);
    vec_each (node, concerned) {
        const struct finding *finding = node_finding_named(*node, CHECK_RECORD);
        if (finding && finding->asked_at != now && fleet->warm)
            evidence_withdraw(fleet, *node, CHECK_RECORD, now);
    }
}

static struct finding *wrong_clock(const struct node *node)
{
    struct finding *finding = node->contact.live ? node_finding_named(node, CHECK_CLOCK) : NULL;
    return finding && finding->status != HEALTH_OK ? finding : NULL;
}

static bool is_near(int64_t a, int64_t b)
{
    return imaxabs(a - b) <= SKEW_TOLERANCE;
}

static void blame_clock(struct fleet *fleet, const struct nodes *concerned, int64_t now)
{
    /* Boyer and Moore's majority vote finds the usual skew, if there is one. */
    int64_t skew = 0;
    size_t lead = 0, alike = 0, runners = 0;
    vec_each (node, concerned) {
        const struct finding *finding = wrong_clock(*node);
        if (!finding)
            continue;
        skew = lead ? skew : (*node)->contact.skew;
        lead += is_near(skew, (*node)->contact.skew) ? 1 : SIZE_MAX;
        runners = finding->check->runners;
    }
    vec_each (node, concerned)
        alike += wrong_clock(*node) && is_near(skew, (*node)->contact.skew);
    struct result notice = {0};
    if (alike >= MIN_OBSERVERS && alike * 100 >= runners * CLOCK_PERCENT) {
        result_set(&notice, HEALTH_WARN, "the controller's clock is off", "%s %s all %zu nodes",
                   units_duration(imaxabs(skew)).text, skew > 0 ? "behind" : "ahead of", alike);
        vec_each (node, concerned)
            if (wrong_clock(*node) && is_near(skew, (*node)->contact.skew))
                wrong_clock(*node)->excused = true;
    }
    result_set(&notice, HEALTH_OK, "the controller's clock agrees with the nodes", "%s", "");
    fleet_notice(fleet, "clock", &notice, now);
}

/* One pass picks the few nodes for the others: the findings of a large fleet fit in no cache. */
void blame_review(struct fleet *fleet, int64_t now)
{
    struct nodes concerned = {0};
    vec_each (node, &fleet->troubled) {
        bool concerns = false;
        vec_each (finding, &(*node)->findings) {
            finding->excused = false;
            concerns |= finding->status != HEALTH_OK &&
                        (finding->peers || finding->check->origin != ORIGIN_AGENT);
        }
        if (concerns)
            vec_push(&concerned, *node);
    }
    blame_records(fleet, &concerned, now);
    blame_clock(fleet, &concerned, now);
    free(concerned.items);
}
