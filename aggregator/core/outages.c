#include "aggregator/core/outages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/text.h"

struct outage_node *outages_find(const struct outages *outages, const char *name)
{
    return by_name_find(&outages->nodes_by_name, name);
}

struct outage_node *outages_node(struct outages *outages, const char *name)
{
    struct outage_node *node = outages_find(outages, name);
    if (node)
        return node;
    node = xcalloc(1, sizeof *node);
    node->name = xstrdup(name);
    by_name_add(&outages->nodes_by_name, node);
    vec_push(&outages->nodes, node);
    return node;
}

static const struct cause *cause_of(struct outages *outages, const char *reason)
{
    char name[CAUSE_SIZE], key[CAUSE_SIZE];
    downtime_cause(reason, name);
    downtime_cause_key(name, key);
    struct cause *found = by_name_find(&outages->causes_by_key, key);
    if (found) {
        downtime_cause_widen(found->name, name);
        return found;
    }
    struct cause *cause = xcalloc(1, sizeof *cause);
    *cause = (struct cause){xstrdup(key), xstrdup(name), outages->causes.count};
    by_name_add(&outages->causes_by_key, cause);
    vec_push(&outages->causes, cause);
    return cause;
}

static struct outage_words *words_of(const struct downtime *downtime)
{
    struct outage_words *words = xcalloc(1, sizeof *words);
    xreplace(&words->by, downtime->by);
    xreplace(&words->evidence, downtime->evidence);
    strings_add(&words->reasons, downtime->reason);
    return words;
}

static void words_free(struct outage_words *words)
{
    if (!words)
        return;
    free(words->by);
    free(words->evidence);
    strings_free(&words->reasons);
    free(words);
}

void outages_add(struct outages *outages, const struct downtime *downtime)
{
    if (downtime->kind == DOWNTIME_NONE)
        return;
    struct outage_node *node = outages_node(outages, downtime->node);
    vec_push(&node->outages,
             (struct outage){downtime->began,
                             downtime->ended ? MAX(downtime->ended, downtime->began) : FOREVER,
                             cause_of(outages, downtime->reason),
                             outages->keep_words ? words_of(downtime) : NULL, downtime->kind});
}

void outages_add_gap(struct outages *outages, int64_t began, int64_t ended)
{
    struct gap last =
        outages->gaps.count ? outages->gaps.items[outages->gaps.count - 1] : (struct gap){0};
    began = MAX(began, last.ended);
    if (ended > began)
        vec_push(&outages->gaps, (struct gap){began, ended, last.before + last.ended - last.began});
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int in_order(const void *a, const void *b)
{
    const struct outage *first = a, *second = b;
    return compare(first->began, second->began)
               ?: compare(first->ended, second->ended) ?: compare(first->kind, second->kind);
}

static void prolong(struct outage *outage, const struct outage *by)
{
    outage->ended = MAX(outage->ended, by->ended);
    if (!outage->words)
        return;
    if (!strings_have(&outage->words->reasons, by->words->reasons.items[0]))
        strings_add(&outage->words->reasons, by->words->reasons.items[0]);
    if (!outage->words->evidence)
        xreplace(&outage->words->evidence, by->words->evidence);
}

static void join(struct outage_node *node)
{
    size_t kept = 0;
    qsort(node->outages.items, node->outages.count, sizeof(struct outage), in_order);
    vec_each (next, &node->outages) {
        struct outage *last = kept ? &node->outages.items[kept - 1] : NULL;
        bool touches = last && next->began <= last->ended;
        if (touches && last->kind == DOWNTIME_PLANNED && next->kind == DOWNTIME_FAULT) {
            last->ended = next->began;
            touches = false;
        }
        if (touches)
            prolong(last, next);
        if (touches || next->kind == DOWNTIME_POWER)
            words_free(next->words);
        else
            node->outages.items[kept++] = *next;
    }
    node->outages.count = kept;
}

static void mark_relapses(struct outage_node *node)
{
    int64_t returned = -FOREVER;
    vec_each (outage, &node->outages)
        if (outage->kind == DOWNTIME_FAULT) {
            outage->relapse = outage->began - returned <= RELAPSE_WINDOW;
            returned = outage->ended;
        }
}

void outages_join(struct outages *outages)
{
    vec_each (node, &outages->nodes)
        if ((*node)->outages.count) {
            join(*node);
            mark_relapses(*node);
        }
}

static int64_t missing_before(const struct outages *outages, int64_t time)
{
    size_t low = 0, high = outages->gaps.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (outages->gaps.items[middle].began < time)
            low = middle + 1;
        else
            high = middle;
    }
    const struct gap *gap = low ? &outages->gaps.items[low - 1] : NULL;
    return gap ? gap->before + MIN(time, gap->ended) - gap->began : 0;
}

int64_t outages_covered(const struct outages *outages, int64_t from, int64_t to)
{
    return to > from ? to - from - missing_before(outages, to) + missing_before(outages, from) : 0;
}

static void node_free(void *pointer)
{
    struct outage_node *node = pointer;
    vec_each (outage, &node->outages)
        words_free(outage->words);
    free(node->outages.items);
    free(node->name);
    free(node->places);
    free(node);
}

static bool has_fault(const struct outage_node *node, int64_t since, int64_t until)
{
    vec_each (outage, &node->outages)
        if (outage->kind == DOWNTIME_FAULT && outage_is_within(outage, since, until))
            return true;
    return false;
}

void outages_drop_former(struct outages *outages, size_t present, int64_t since, int64_t until)
{
    size_t kept = present;
    for (size_t i = present; i < outages->nodes.count; i++) {
        struct outage_node *node = outages->nodes.items[i];
        if (has_fault(node, since, until)) {
            outages->nodes.items[kept++] = node;
        } else {
            node_free(node);
        }
    }
    outages->nodes.count = kept;
    by_name_free(&outages->nodes_by_name, NULL);
    vec_each (node, &outages->nodes)
        by_name_add(&outages->nodes_by_name, *node);
}

static void cause_free(void *pointer)
{
    struct cause *cause = pointer;
    free(cause->key);
    free(cause->name);
    free(cause);
}

void outages_free(struct outages *outages)
{
    by_name_free(&outages->nodes_by_name, node_free);
    by_name_free(&outages->causes_by_key, cause_free);
    free(outages->nodes.items);
    free(outages->causes.items);
    free(outages->gaps.items);
}
