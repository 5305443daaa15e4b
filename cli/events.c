#include "cli/events.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "aggregator/core/availability.h"
#include "cli/period.h"
#include "common/clock.h"
#include "common/config/setup.h"
#include "common/log.h"
#include "common/slurm/state.h"
#include "common/slurm/table.h"
#include "common/slurm/timestamp.h"
#include "common/slurm/topology.h"
#include "common/text.h"
#include "common/units.h"

enum { NODE, START, END, STATE, REASON, USER, CLUSTER };
enum { MAX_EVENTS = 5000000 };
#define LEAD_IN (30 * DAY)
#define SUSPECT_SILENCE (7 * DAY)
#define SUSPECT_LEAD_IN DAY

static const struct slurm_column columns[] = {
    [NODE] = {"NodeName,Node"},    [START] = {"TimeStart,Start"}, [END] = {"TimeEnd,End"},
    [STATE] = {"State"},           [REASON] = {"Reason"},         [USER] = {"User", true},
    [CLUSTER] = {"Cluster", true},
};

struct reading {
    struct outages outages;
    size_t selected; /* the nodes that were named, which come first; 0 for all */
    size_t events;
    char *cluster;
    VEC(int64_t) starts;
    int64_t first_end, last_time;
    bool still_open;
    struct slurm_time_cache times;
};

static void reading_free(struct reading *reading)
{
    outages_free(&reading->outages);
    free(reading->cluster);
    free(reading->starts.items);
}

static int take_event(struct reading *reading, const struct slurm_table *table, struct err *err)
{
    char *const *fields = table->fields;
    struct downtime downtime = {text_clean(fields[NODE]), fields[REASON], fields[USER]};
    unsigned flags = 0;
    if (!*fields[NODE] && !*fields[START])
        return 0;
    if (slurm_time_parse(fields[START], &reading->times, &downtime.began, err) < 0 ||
        slurm_time_parse(fields[END], &reading->times, &downtime.ended, err) < 0)
        return slurm_table_error(table, err, "%s", err->text);
    if (fields[CLUSTER] && reading->cluster && !text_is(fields[CLUSTER], reading->cluster))
        return slurm_table_error(table, err,
                                 "events of two clusters, %.40s and %.40s; give sacctmgr "
                                 "clusters=NAME",
                                 reading->cluster, fields[CLUSTER]);
    if (!reading->cluster)
        xreplace(&reading->cluster, fields[CLUSTER]);
    if (++reading->events > MAX_EVENTS)
        return slurm_table_error(table, err, "more than %d events; ask for a shorter period",
                                 MAX_EVENTS);
    if (!downtime.began)
        return slurm_table_error(table, err, "the event has no start");
    if (*downtime.node && !downtime_flags(fields[STATE], &flags))
        return slurm_table_error(table, err, "'%.40s' is not a state of a node", fields[STATE]);
    reading->still_open |= !downtime.ended;
    reading->last_time = MAX(reading->last_time, MAX(downtime.ended, downtime.began + SECOND));
    if (downtime.ended)
        reading->first_end = MIN(reading->first_end, downtime.ended);
    vec_push(&reading->starts, downtime.began);
    if (fields[USER])
        *strchrnul(fields[USER], '(') = '\0'; /* root(0) */
    downtime.kind = downtime_kind(flags, downtime.reason);
    /* An event without a node is a change in the cluster's size. */
    if (*downtime.node && (!reading->selected || outages_find(&reading->outages, downtime.node)))
        outages_add(&reading->outages, &downtime);
    return 0;
}

static int read_events(struct reading *reading, const char *path, struct err *err)
{
    AUTO_SLURM_TABLE struct slurm_table table = {columns, LENGTH(columns),
                                                 "sacctmgr -P show event start=2026-01-01"};
    if (slurm_table_open(&table, path, err) < 0)
        return -1;
    for (int got; (got = slurm_table_next(&table, err));)
        if (got < 0 || take_event(reading, &table, err) < 0)
            return -1;
    if (table.skipped)
        log_warning("%s: skipped %zu line%s with too few fields, the first at line %zu", table.name,
                    table.skipped, text_plural(table.skipped), table.first_skipped);
    /* An event without an end had none when the file was written, which may be long ago. */
    struct stat file;
    bool stored = fstat(table.fd, &file) == 0 && S_ISREG(file.st_mode);
    if (reading->still_open)
        reading->last_time =
            MAX(reading->last_time, stored ? file.st_mtime * SECOND : clock_wall());
    return 0;
}

/* Asked for a year, sacctmgr also prints what began long before it and lasted into it. The other
 * events of those earlier years are missing, so the period reaches back only LEAD_IN before the
 * first end of an event, which is the latest that sacctmgr's start= can have been. */
static int64_t first_time(const struct reading *reading)
{
    int64_t first = FOREVER, first_of_all = FOREVER;
    vec_each (start, &reading->starts) {
        first_of_all = MIN(first_of_all, *start);
        if (*start >= reading->first_end - LEAD_IN)
            first = MIN(first, *start);
    }
    return first < FOREVER ? first : first_of_all;
}

static int select_nodes(struct reading *reading, const struct invocation *invocation,
                        struct err *err)
{
    AUTO_STRINGS struct strings names = {0};
    for (size_t i = 0; i < invocation->argument_count; i++)
        if (hostlist_expand(invocation->arguments[i], &names, err) < 0)
            return -1;
    if (invocation->argument_count && !names.count)
        return err_set(err, "the host list names no node");
    vec_each (name, &names)
        outages_node(&reading->outages, *name);
    reading->selected = reading->outages.nodes.count;
    reading->outages.keep_words = reading->selected == 1;
    return 0;
}

static void place_in_partitions(struct outage_node *node, const struct slurm_conf *slurm)
{
    struct slurm_node described;
    AUTO_STRINGS struct strings names = {0};
    slurm_conf_node_named(slurm, node->name, &described);
    vec_each (partition, &slurm->partitions)
        if (!strings_have(&names, (*partition)->value) &&
            slurm_node_in_partition(slurm, &described, (*partition)->value))
            strings_add(&names, (*partition)->value);
    node->places = strings_join(&names, ",");
}

/* Events name no partition and no switch, so those come from this host's files. */
static int place_nodes(struct reading *reading, const struct invocation *invocation,
                       enum grouping by, struct err *err)
{
    AUTO_SETUP struct setup *setup = setup_view(invocation->config);
    AUTO_TOPOLOGY struct topology topology = {0};
    if (!setup->slurm.path)
        return err_set(err, "--by %s needs the cluster's slurm.conf: %s", invocation->by,
                       setup->slurm_error.text);
    for (size_t i = 0; !reading->selected && i < setup->slurm.node_count; i++) {
        struct slurm_node node;
        slurm_conf_node_at(&setup->slurm, i, &node);
        outages_node(&reading->outages, node.name);
    }
    if (by == BY_PARTITION) {
        vec_each (node, &reading->outages.nodes)
            place_in_partitions(*node, &setup->slurm);
        return 0;
    }
    if (topology_read(&topology, &setup->slurm, err) < 0)
        return -1;
    vec_each (leaf, &topology.switches) {
        vec_each (name, &leaf->nodes) {
            struct outage_node *node = outages_find(&reading->outages, *name);
            if (node && !node->places)
                node->places = xstrdup(leaf->name);
        }
    }
    return 0;
}

static int size_cluster(const struct reading *reading, const struct invocation *invocation,
                        struct report_scope *scope, struct err *err)
{
    size_t seen = reading->outages.nodes.count;
    double count = 0;
    if (invocation->nodes && units_parse(invocation->nodes, UNIT_COUNT, &count, err) < 0)
        return err_wrap(err, "--nodes is the size of the cluster");
    scope->node_count = reading->selected ?: (size_t)count;
    if (!reading->selected && !invocation->nodes)
        return err_set(err, "events name only the nodes that were out; give the size of the "
                            "cluster too, as in: --nodes $(sinfo -h -o %%D)");
    if (scope->node_count < MAX(seen, 1))
        return err_set(err, "--nodes %zu is too few: there are at least %zu", scope->node_count,
                       MAX(seen, 1));
    return 0;
}

/* A file does not say what sacctmgr was asked for. A long time without an event at either end of
 * the period may be health, or may be missing. */
static void note_empty_ends(json_t *report, const struct reading *reading,
                            const struct report_scope *scope)
{
    int64_t first = first_time(reading);
    if (first < FOREVER && first - scope->since > SUSPECT_SILENCE)
        json_object_set_new(report, "first_event", json_integer(first / SECOND));
    if (reading->last_time && scope->until - reading->last_time > SUSPECT_SILENCE)
        json_object_set_new(report, "last_event", json_integer(reading->last_time / SECOND));
}

json_t *events_report(const struct invocation *invocation, struct err *err)
{
    CLEANUP(reading_free) struct reading reading = {.first_end = FOREVER};
    struct report_scope scope;
    struct period period;
    int64_t now = clock_wall();
    if (period_read(invocation, now, &period, err) < 0 ||
        availability_grouping(invocation->by, &scope.by, err) < 0 ||
        select_nodes(&reading, invocation, err) < 0 ||
        read_events(&reading, invocation->events, err) < 0 ||
        size_cluster(&reading, invocation, &scope, err) < 0)
        return NULL;
    if ((scope.by == BY_PARTITION || scope.by == BY_SWITCH) &&
        place_nodes(&reading, invocation, scope.by, err) < 0)
        return NULL;
    scope.since = period.since ?: first_time(&reading);
    scope.until = period.until ? MIN(period.until, MAX(now, reading.last_time))
                               : reading.last_time ?: now;
    if (scope.since >= scope.until) {
        err_set(
            err,
            "no event lies in this period; to report on it anyway, give both --since and --until");
        return NULL;
    }
    outages_join(&reading.outages);
    json_t *report = availability_report(&reading.outages, &scope);
    note_empty_ends(report, &reading, &scope);
    int64_t whole_from = MIN(reading.first_end, scope.until);
    if (!period.since && whole_from - scope.since > SUSPECT_LEAD_IN)
        json_object_set_new(report, "partial_until", json_integer(whole_from / SECOND));
    return report;
}
