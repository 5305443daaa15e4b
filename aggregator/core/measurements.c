#include "aggregator/core/measurements.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "aggregator/core/odd_nodes.h"
#include "aggregator/core/phrases.h"
#include "common/perfdata.h"
#include "common/text.h"

enum { MAX_READINGS = 1024 };     /* of one node */
enum { NODES_A_MILLISECOND = 3 }; /* of rest between comparisons, which sort every series */

static int in_order(const void *a, const void *b)
{
    const struct series *first = a, *second = b;
    return strcmp(first->name, second->name)
               ?: strcmp(first->check, second->check)
               ?: strcmp(first->unit, second->unit)
               ?: strcmp(first->group ?: "", second->group ?: "")
               ?: (int)first->better - (int)second->better;
}

/* Finds or adds. The caller counts itself in .users, or the next comparison frees it. */
static struct series *series_like(struct fleet *fleet, const struct series *key)
{
    struct series **known = tfind(key, &fleet->comparison.series_by_key, in_order);
    if (known)
        return *known;
    struct series *series = xcalloc(1, sizeof *series);
    series->better = key->better;
    phrase_set(&series->group, key->group);
    phrase_set(&series->check, key->check);
    phrase_set(&series->name, key->name);
    phrase_set(&series->unit, key->unit);
    vec_push(&fleet->comparison.series, series);
    must(tsearch(series, &fleet->comparison.series_by_key, in_order));
    return series;
}

static void series_free(void *item)
{
    struct series *series = item;
    phrase_set(&series->group, NULL);
    phrase_set(&series->check, NULL);
    phrase_set(&series->name, NULL);
    phrase_set(&series->unit, NULL);
    free(series);
}

static void drop_readings(struct measured *measured)
{
    for (size_t i = 0; i < measured->count; i++)
        measured->readings[i].series->users--;
    free(measured->readings);
    measured->readings = NULL;
    measured->count = 0;
}

static void add_reading(struct measured *measured, struct reading reading)
{
    enum better better = reading.series->better;
    for (size_t i = 0; better && i < measured->count; i++) {
        struct reading *other = &measured->readings[i];
        if (other->series != reading.series)
            continue;
        if (outlier_is_worse(reading.value, other->value, better == BETTER_LOWER))
            *other = reading;
        return;
    }
    measured->readings =
        must(reallocarray(measured->readings, measured->count + 1, sizeof reading));
    measured->readings[measured->count++] = reading;
    reading.series->users++;
}

static void read_run(struct fleet *fleet, struct node *node, struct measured *measured,
                     const Shealth__Measurements *sent)
{
    size_t room = MAX_READINGS;
    drop_readings(measured);
    vec_each (other, &node->profile.measured)
        room -= other->count;
    const char *cursor = sent->items;
    for (struct perfdata item; room && perfdata_next(&cursor, &item); room--) {
        int device = outlier_split_device(text_clean(item.label));
        const struct series key = {node->profile.group, measured->check, item.label,
                                   text_clean(item.unit),
                                   sent->better <= BETTER_LOWER ? sent->better : BETTER_UNSET};
        add_reading(measured, (struct reading){series_like(fleet, &key), item.value, device});
    }
}

static struct measured *measured_for(struct node *node, const char *check)
{
    __auto_type list = &node->profile.measured;
    vec_each (measured, list)
        if (text_is(measured->check, check))
            return measured;
    list->items = must(reallocarray(list->items, list->count + 1, sizeof *list->items));
    struct measured *added = &list->items[list->count++];
    *added = (struct measured){0};
    phrase_set(&added->check, check);
    return added;
}

static void take_run(struct fleet *fleet, struct node *node, struct measured *measured,
                     const Shealth__Measurements *sent, int64_t now)
{
    measured->tolerance = sent->tolerance;
    measured->on_outlier =
        sent->better && sent->on_outlier <= ON_OUTLIER_OFF ? sent->on_outlier : ON_OUTLIER_OFF;
    if (measured->run == sent->run)
        return;
    measured->at = measured->run ? now : 0;
    measured->run = sent->run;
    read_run(fleet, node, measured, sent);
    fleet->comparison.stale = true;
}

static bool is_measured_in(const Shealth__Report *report, const char *check)
{
    for (size_t i = 0; i < report->n_results; i++)
        if (report->results[i]->measurements && text_is(report->results[i]->name, check))
            return true;
    return false;
}

static void drop_unreported(struct fleet *fleet, struct node *node, const Shealth__Report *report)
{
    size_t kept = 0;
    vec_each (measured, &node->profile.measured) {
        if (is_measured_in(report, measured->check)) {
            node->profile.measured.items[kept++] = *measured;
        } else {
            drop_readings(measured);
            phrase_set(&measured->check, NULL);
            fleet->comparison.stale = true;
        }
    }
    node->profile.measured.count = kept;
}

void measurements_take(struct fleet *fleet, struct node *node, const Shealth__Report *report,
                       int64_t now)
{
    if (!report->partial)
        drop_unreported(fleet, node, report);
    for (size_t i = 0; i < report->n_results; i++) {
        const Shealth__Result *result = report->results[i];
        if (result->measurements && node_finding_named(node, result->name))
            take_run(fleet, node, measured_for(node, result->name), result->measurements, now);
    }
    odd_nodes_judge(fleet, node, now);
}

static void gather(struct fleet *fleet, const struct node *node, struct reading *reading)
{
    if (reading->series->group != node->profile.group) { /* slurm.conf has changed */
        struct series key = *reading->series;
        key.group = node->profile.group;
        reading->series->users--;
        reading->series = series_like(fleet, &key);
        reading->series->users++;
    }
    if (reading->series->group && reading->series->better)
        vec_push(&reading->series->values, reading->value);
}

static void make_norms(struct comparison *comparison)
{
    size_t kept = 0;
    vec_each (entry, &comparison->series) {
        struct series *series = *entry;
        series->norm = outlier_norm(series->values.items, series->values.count,
                                    series->better == BETTER_LOWER);
        free(series->values.items);
        memset(&series->values, 0, sizeof series->values);
        if (series->users) {
            comparison->series.items[kept++] = series;
        } else {
            tdelete(series, &comparison->series_by_key, in_order);
            series_free(series);
        }
    }
    comparison->series.count = kept;
}

void measurements_compare(struct fleet *fleet, int64_t now)
{
    struct comparison *comparison = &fleet->comparison;
    if (!comparison->stale && comparison->warm == fleet->warm)
        return;
    comparison->stale = false;
    comparison->warm = fleet->warm;
    comparison->made_at = now;
    vec_each (node, &fleet->nodes)
        vec_each (measured, &(*node)->profile.measured)
            for (size_t i = 0; i < measured->count; i++)
                gather(fleet, *node, &measured->readings[i]);
    make_norms(comparison);
    vec_each (node, &fleet->nodes)
        if ((*node)->profile.measured.count && (*node)->contact.live)
            odd_nodes_judge(fleet, *node, now);
}

void measurements_review(struct fleet *fleet, int64_t now)
{
    if (now - fleet->comparison.made_at >= (int64_t)(fleet->nodes.count / NODES_A_MILLISECOND))
        measurements_compare(fleet, now);
    vec_each (node, &fleet->troubled)
        odd_nodes_ask(fleet, *node, now);
}

bool reading_is_odd(const struct measured *measured, const struct reading *reading)
{
    return outlier_is_odd(&reading->series->norm, reading->value, measured->tolerance);
}

void measurements_free(struct fleet *fleet)
{
    vec_each (node, &fleet->nodes) {
        drop_unreported(fleet, *node, &(Shealth__Report){0});
        free((*node)->profile.measured.items);
    }
    tdestroy(fleet->comparison.series_by_key, series_free);
    free(fleet->comparison.series.items);
}
