#include "aggregator/core/availability.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "common/clock.h"
#include "common/text.h"

enum { WORST_COUNT = 10 };

static const char *const grouping_names[] = {"cause",  "node",  "partition",
                                             "switch", "month", "day"};

/* Some outages, summed over a period. */
struct tally {
    char *name;
    int64_t since, until;
    size_t nodes; /* for a cause, those that it has struck */
    size_t outages, open, relapses;
    size_t seen; /* the outages that began while there was data */
    int64_t lost, planned;
    VEC(int64_t) repairs;
    const struct outage_node *node; /* for a node, itself; for a cause, the last counted */
};

struct tallies {
    struct tally **items;
    size_t count, room;
};

int availability_grouping(const char *word, enum grouping *by, struct err *err)
{
    for (*by = BY_CAUSE; *by < LENGTH(grouping_names); ++*by)
        if (!word || !*word || strcasecmp(word, grouping_names[*by]) == 0)
            return 0;
    return err_set(err, "--by takes cause, node, partition, switch, month or day");
}

static struct tally *tally_new(struct tallies *list, const char *name, int64_t since, int64_t until)
{
    struct tally *tally = xcalloc(1, sizeof *tally);
    *tally = (struct tally){text_clean(xstrdup(name)), since, until};
    return vec_push(list, tally);
}

static void tallies_free(struct tallies *list)
{
    vec_each (tally, list) {
        free((*tally)->name);
        free((*tally)->repairs.items);
        free(*tally);
    }
    free(list->items);
}
#define AUTO_TALLIES CLEANUP(tallies_free)

static void count(struct tally *tally, const struct outages *outages, const struct outage *outage)
{
    if (!outage_is_within(outage, tally->since, tally->until))
        return;
    int64_t inside = outages_covered(outages, MAX(outage->began, tally->since),
                                     MIN(outage->ended, tally->until));
    if (outage->kind == DOWNTIME_PLANNED) {
        tally->planned += inside;
        return;
    }
    tally->lost += inside;
    tally->outages += outage->began >= tally->since;
    tally->seen +=
        outage->began >= tally->since && outages_covered(outages, outage->began, outage->began + 1);
    tally->relapses += outage->began >= tally->since && outage->relapse;
    if (outage->ended > tally->until)
        tally->open++;
    else
        vec_push(&tally->repairs, outage->ended - outage->began);
}

static void count_node(struct tally *tally, const struct outages *outages,
                       const struct outage_node *node)
{
    tally->nodes++;
    vec_each (outage, &node->outages)
        count(tally, outages, outage);
}

static void group_by_cause(struct tallies *list, const struct outages *outages,
                           const struct report_scope *scope)
{
    AUTO_FREE struct tally **of_cause = xcalloc(outages->causes.count + 1, sizeof(void *));
    vec_each (node, &outages->nodes) {
        vec_each (outage, &(*node)->outages) {
            if (outage->kind != DOWNTIME_FAULT ||
                !outage_is_within(outage, scope->since, scope->until))
                continue;
            struct tally **tally = &of_cause[outage->cause->position];
            *tally = *tally ?: tally_new(list, outage->cause->name, scope->since, scope->until);
            (*tally)->nodes += (*tally)->node != *node;
            (*tally)->node = *node;
            count(*tally, outages, outage);
        }
    }
}

static void group_by_node(struct tallies *list, const struct outages *outages,
                          const struct report_scope *scope)
{
    vec_each (node, &outages->nodes) {
        struct tally *tally = NULL;
        vec_each (outage, &(*node)->outages)
            if (!tally && outage->kind == DOWNTIME_FAULT &&
                outage_is_within(outage, scope->since, scope->until))
                tally = tally_new(list, (*node)->name, scope->since, scope->until);
        if (!tally)
            continue;
        tally->node = *node;
        count_node(tally, outages, *node);
    }
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct tally *)a)->name, ((const struct tally *)b)->name);
}

static void keep(void *tally)
{
    (void)tally;
}

/* A node counts in each of its partitions. */
static void group_by_place(struct tallies *list, const struct outages *outages,
                           const struct report_scope *scope)
{
    void *known = NULL;
    vec_each (node, &outages->nodes) {
        AUTO_STRINGS struct strings places = {0};
        const char *names = (*node)->places;
        strings_split(&places, names && *names ? names : "(none)", ",");
        vec_each (place, &places) {
            struct tally **found = tfind(&(struct tally){text_clean(*place)}, &known, by_name);
            if (!found)
                found = must(
                    tsearch(tally_new(list, *place, scope->since, scope->until), &known, by_name));
            count_node(*found, outages, *node);
        }
    }
    tdestroy(known, keep);
}

/* The local calendar's months or days, from the first for which there is data. */
static void lay_out_calendar(struct tallies *list, const struct outages *outages,
                             const struct report_scope *scope)
{
    int64_t since = scope->since;
    vec_each (gap, &outages->gaps)
        since = gap->began <= since ? MAX(since, gap->ended) : since;
    while (since < scope->until) {
        char name[32];
        struct tm day;
        localtime_r(&(time_t){since / SECOND}, &day);
        strftime(name, sizeof name, scope->by == BY_MONTH ? "%Y-%m" : "%F", &day);
        struct tm next = {.tm_year = day.tm_year,
                          .tm_mon = day.tm_mon + (scope->by == BY_MONTH),
                          .tm_mday = scope->by == BY_MONTH ? 1 : day.tm_mday + 1,
                          .tm_isdst = -1};
        /* Where the clocks change at midnight, the next day may not have one. */
        int64_t until = MIN(MAX(mktime(&next) * SECOND, since + SECOND), scope->until);
        if (list->count && text_is(list->items[list->count - 1]->name, name))
            list->items[list->count - 1]->until = until;
        else
            tally_new(list, name, since, until)->nodes = scope->node_count;
        since = until;
    }
}

static void group_by_time(struct tallies *list, const struct outages *outages,
                          const struct report_scope *scope)
{
    lay_out_calendar(list, outages, scope);
    vec_each (node, &outages->nodes) {
        size_t first = 0;
        vec_each (outage, &(*node)->outages) {
            while (first < list->count && list->items[first]->until <= outage->began)
                first++;
            for (size_t i = first; i < list->count && list->items[i]->since <= outage->ended; i++)
                count(list->items[i], outages, outage);
        }
    }
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int most_lost_first(const void *a, const void *b)
{
    const struct tally *first = *(struct tally *const *)a, *second = *(struct tally *const *)b;
    return compare(second->lost, first->lost) ?: by_name(first, second);
}

/* A node that fails again and again is worse than one that waited long for a part. */
static int most_outages_first(const void *a, const void *b)
{
    const struct tally *first = *(struct tally *const *)a, *second = *(struct tally *const *)b;
    return compare((int64_t)second->outages, (int64_t)first->outages) ?: most_lost_first(a, b);
}

static void group(struct tallies *list, const struct outages *outages, struct report_scope scope,
                  enum grouping by)
{
    static void (*const groupers[])(struct tallies *, const struct outages *,
                                    const struct report_scope *) = {
        [BY_CAUSE] = group_by_cause,  [BY_NODE] = group_by_node,  [BY_PARTITION] = group_by_place,
        [BY_SWITCH] = group_by_place, [BY_MONTH] = group_by_time, [BY_DAY] = group_by_time,
    };
    scope.by = by;
    groupers[by](list, outages, &scope);
    if (list->count && groupers[by] != group_by_time)
        qsort(list->items, list->count, sizeof(void *),
              by == BY_NODE ? most_outages_first : most_lost_first);
}

static int ascending(const void *a, const void *b)
{
    return compare(*(const int64_t *)a, *(const int64_t *)b);
}

static json_t *hours(double ms)
{
    return json_real(ms / HOUR);
}

static json_t *median_repair(struct tally *tally)
{
    size_t count = tally->repairs.count;
    int64_t *repairs = tally->repairs.items;
    if (!count)
        return json_null();
    qsort(repairs, count, sizeof *repairs, ascending);
    int64_t middle_two = repairs[(count - 1) / 2] + repairs[count / 2];
    return hours((double)middle_two / 2);
}

static int by_cause(const void *a, const void *b)
{
    return strcmp((*(const struct cause *const *)a)->key, (*(const struct cause *const *)b)->key);
}

static const char *commonest_cause(const struct tally *tally)
{
    VEC(const struct cause *) causes = {0};
    vec_each (outage, &tally->node->outages)
        if (outage->kind == DOWNTIME_FAULT && outage_is_within(outage, tally->since, tally->until))
            vec_push(&causes, outage->cause);
    const char *commonest = NULL;
    if (causes.count)
        qsort(causes.items, causes.count, sizeof(void *), by_cause);
    for (size_t i = 0, run = 0, longest = 0; i < causes.count; i++) {
        run = i && causes.items[i] == causes.items[i - 1] ? run + 1 : 1;
        commonest = run > longest ? causes.items[i]->name : commonest;
        longest = MAX(run, longest);
    }
    free(causes.items);
    return commonest;
}

static void describe_uptime(json_t *object, const struct tally *tally,
                            const struct outages *outages)
{
    double all =
        (double)tally->nodes * (double)outages_covered(outages, tally->since, tally->until);
    double in_service = all - (double)(tally->lost + tally->planned);
    json_object_update_new(
        object,
        json_pack("{so so so}", "availability",
                  all > 0 ? json_real(1 - (double)tally->lost / all) : json_null(), "mtbf_hours",
                  tally->seen ? hours(in_service / (double)tally->seen) : json_null(),
                  "planned_node_hours", hours((double)tally->planned)));
}

static json_t *describe_tally(struct tally *tally, const struct outages *outages, enum grouping by)
{
    json_t *object = json_pack(
        "{ss* sI sI so so sI sI ss*}", "name", tally->name, "nodes", (json_int_t)tally->nodes,
        "outages", (json_int_t)tally->outages, "node_hours_lost", hours((double)tally->lost),
        "median_repair_hours", median_repair(tally), "relapses", (json_int_t)tally->relapses,
        "open", (json_int_t)tally->open, "cause", by == BY_NODE ? commonest_cause(tally) : NULL);
    if (by != BY_CAUSE)
        describe_uptime(object, tally, outages);
    return object;
}

static json_t *describe_groups(const struct outages *outages, const struct report_scope *scope,
                               enum grouping by, size_t most)
{
    AUTO_TALLIES struct tallies list = {0};
    group(&list, outages, *scope, by);
    json_t *groups = json_array();
    for (size_t i = 0; i < MIN(list.count, most); i++)
        json_array_append_new(groups, describe_tally(list.items[i], outages, by));
    return groups;
}

static json_t *seconds(int64_t ms)
{
    return ms < FOREVER ? json_integer(ms / SECOND) : NULL;
}

static json_t *describe_gaps(const struct outages *outages, const struct report_scope *scope)
{
    json_t *gaps = json_array();
    vec_each (gap, &outages->gaps)
        if (gap->began < scope->until && gap->ended > scope->since)
            json_array_append_new(gaps, json_pack("{so so}", "since",
                                                  seconds(MAX(gap->began, scope->since)), "until",
                                                  seconds(MIN(gap->ended, scope->until))));
    return gaps;
}

static json_t *text_or_absent(const char *text)
{
    AUTO_FREE char *clean = text && *text ? text_clean(xstrdup(text)) : NULL;
    return json_string(clean);
}

static json_t *describe_outage(const struct outage *outage, const struct report_scope *scope)
{
    json_t *reasons = json_array();
    vec_each (reason, &outage->words->reasons)
        json_array_append_new(reasons, text_or_absent(*reason));
    int64_t length = (outage->ended < FOREVER ? outage->ended : scope->until) - outage->began;
    return json_pack("{so so* so ss so so* so* sb sb}", "began", seconds(outage->began), "ended",
                     seconds(outage->ended), "hours", hours((double)length), "cause",
                     outage->cause->name, "reasons", reasons, "by",
                     text_or_absent(outage->words->by), "evidence",
                     text_or_absent(outage->words->evidence), "planned",
                     outage->kind == DOWNTIME_PLANNED, "relapse", outage->relapse);
}

static json_t *describe_ticket(const struct outage_node *node, const struct report_scope *scope)
{
    json_t *list = json_array();
    vec_each (outage, &node->outages)
        if (outage_is_within(outage, scope->since, scope->until))
            json_array_append_new(list, describe_outage(outage, scope));
    return json_pack("{so so}", "node", text_or_absent(node->name), "outage_list", list);
}

json_t *availability_report(const struct outages *outages, const struct report_scope *scope)
{
    struct tally all = {NULL, scope->since, scope->until};
    vec_each (node, &outages->nodes)
        count_node(&all, outages, *node);
    all.nodes = scope->node_count;
    json_t *report = describe_tally(&all, outages, BY_MONTH);
    free(all.repairs.items);
    json_object_update_new(
        report, json_pack("{so so so so ss so so so}", "since", seconds(scope->since), "until",
                          seconds(scope->until), "hours",
                          hours((double)outages_covered(outages, scope->since, scope->until)),
                          "no_data", describe_gaps(outages, scope), "by", grouping_names[scope->by],
                          "worst_causes", describe_groups(outages, scope, BY_CAUSE, WORST_COUNT),
                          "worst_nodes", describe_groups(outages, scope, BY_NODE, WORST_COUNT),
                          "groups", describe_groups(outages, scope, scope->by, SIZE_MAX)));
    if (outages->keep_words && outages->nodes.count == 1)
        json_object_update_new(report, describe_ticket(outages->nodes.items[0], scope));
    return report;
}
