#include "cli/doctor/tally.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/hostlist.h"
#include "common/text.h"

enum {
    RING_SLOTS = 1 << 17, /* 455 days; older events are counted, but not drawn */
    MAX_PLACES = 4096,
    TOP_SHOWN = 5,
};

enum company { ALONE, IN_BURST, COMPANIES };

struct slot {
    uint32_t number, events, nodes;
    /* Of those nodes: the first half's that the slot before did not have, and the second half's. */
    uint32_t early, late;
};

struct span {
    uint64_t events;
    int64_t first, last;
};

/* Whether a node had company is known only once its slot has passed; until then its events wait. */
struct count {
    uint64_t events[COMPANIES];
    struct span waiting;
};

struct counts {
    struct nameset set;
    VEC(struct count) each;
};

/* During an outage slurmctld names the same thousands of nodes in line after line. So the last host
 * list is kept with its nodes' positions, and its lines within one slot are counted together. */
struct last_list {
    char *text;
    VEC(uint32_t) positions;
    struct span lines;
};

struct tally {
    enum fault fault;
    struct counts nodes, places[PLACES];
    struct last_list list;
    struct span spans[COMPANIES];
    uint32_t newest_slot;
    bool overflowed;
    struct slot ring[RING_SLOTS];
};

struct tally *tally_new(enum fault fault)
{
    struct tally *tally = xcalloc(1, sizeof *tally);
    tally->fault = fault;
    return tally;
}

static void counts_free(struct counts *counts)
{
    nameset_free(&counts->set);
    free(counts->each.items);
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    counts_free(&tally->nodes);
    free(tally->list.text);
    free(tally->list.positions.items);
    for (enum place place = 0; place < PLACES; place++)
        counts_free(&tally->places[place]);
    free(tally);
}

static struct count *count_of(struct counts *counts, const char *name, size_t limit)
{
    ssize_t position = nameset_find(&counts->set, name);
    if (position < 0 && counts->each.count < limit) {
        position = (ssize_t)nameset_add(&counts->set, name);
        vec_push(&counts->each, (struct count){0});
    }
    return position < 0 ? NULL : &counts->each.items[position];
}

static void span_add(struct span *span, const struct span *more)
{
    span->events += more->events;
    if (more->first && (!span->first || more->first < span->first))
        span->first = more->first;
    span->last = MAX(span->last, more->last);
}

static uint32_t slot_number(int64_t time)
{
    return (uint32_t)(time / SLOT);
}

static struct slot slot_at(const struct tally *tally, uint32_t number)
{
    struct slot slot = tally->ring[number % RING_SLOTS];
    return slot.number == number ? slot : (struct slot){0};
}

/* The most nodes in the slot, or in as long a time that lies across its start. */
static uint32_t crowd_at(const struct tally *tally, uint32_t number)
{
    struct slot slot = slot_at(tally, number);
    return MAX(slot.nodes, slot_at(tally, number - 1).late + slot.early);
}

/* A burst's first and last few failures may fall into the slots beside it. */
static enum company company_at(const struct tally *tally, uint32_t number)
{
    for (uint32_t near = number - 1; tally->fault == FAULT_NODE_FAILURES && near <= number + 1;
         near++)
        if (crowd_at(tally, near) >= BURST_NODES)
            return IN_BURST;
    return ALONE;
}

static void settle(struct tally *tally, struct count *node)
{
    enum company company = company_at(tally, slot_number(node->waiting.last));
    node->events[company] += node->waiting.events;
    span_add(&tally->spans[company], &node->waiting);
    node->waiting = (struct span){0};
}

/* The events lie within one slot. count is NULL if their node is not known. */
static void add_events(struct tally *tally, struct count *count, const struct span *span)
{
    uint32_t number = slot_number(span->first);
    uint32_t last_seen = count ? slot_number(count->waiting.last) : number;
    if (last_seen != number)
        settle(tally, count);

    struct slot *slot = &tally->ring[number % RING_SLOTS];
    if (slot->number < number)
        *slot = (struct slot){number};
    if (number && slot->number == number) {
        slot->events = (uint32_t)MIN(slot->events + span->events, UINT32_MAX);
        bool is_new = last_seen != number, is_late = span->first % SLOT >= SLOT / 2;
        slot->nodes += is_new;
        slot->late += is_new && is_late;
        slot->early += is_new && !is_late && last_seen != number - 1;
    }
    tally->newest_slot = MAX(tally->newest_slot, number);
    span_add(count ? &count->waiting : &tally->spans[ALONE], span);
}

static struct count *node_count(struct tally *tally, const char *node)
{
    struct count *count = count_of(&tally->nodes, node, TALLY_MAX_NAMES);
    tally->overflowed |= !count;
    return count;
}

static void flush_list(struct tally *tally)
{
    if (!tally->list.lines.events)
        return;
    vec_each (at, &tally->list.positions)
        add_events(tally, *at < TALLY_MAX_NAMES ? &tally->nodes.each.items[*at] : NULL,
                   &tally->list.lines);
    tally->list.lines = (struct span){0};
}

void tally_event(struct tally *tally, const char *node, int64_t time)
{
    flush_list(tally);
    add_events(tally, node ? node_count(tally, node) : NULL, &(struct span){1, time, time});
}

/* Lists are sorted, so a name most likely follows the one that it followed before. */
static void add_position(const char *node, void *data)
{
    struct tally *tally = data;
    struct last_list *list = &tally->list;
    uint32_t at = list->positions.count ? list->positions.items[list->positions.count - 1] + 1 : 0;
    if (at >= tally->nodes.each.count || strcmp(tally->nodes.set.names.items[at], node) != 0) {
        const struct count *count = node_count(tally, node);
        at = count ? (uint32_t)(count - tally->nodes.each.items) : TALLY_MAX_NAMES;
    }
    vec_push(&list->positions, at);
}

void tally_events(struct tally *tally, const char *nodes, int64_t time)
{
    struct last_list *list = &tally->list;
    bool is_same = text_is(nodes, list->text);
    if (!is_same || slot_number(time) != slot_number(list->lines.first))
        flush_list(tally);
    if (!is_same) {
        struct err ignored;
        ssize_t count = hostlist_count(nodes, &ignored);
        if (count <= 0 || count > TALLY_MAX_NAMES) {
            tally_event(tally, NULL, time);
            return;
        }
        xreplace(&list->text, nodes);
        list->positions.count = 0;
        hostlist_each(nodes, add_position, tally);
    }
    span_add(&list->lines, &(struct span){1, time, time});
}

void tally_place(struct tally *tally, enum place place, const char *name)
{
    struct count *count = count_of(&tally->places[place], name, MAX_PLACES);
    if (count)
        count->events[ALONE]++;
}

/* "LABEL: n7 (40), n2 (3)" */
static void note_most_frequent(struct finding *finding, const char *label,
                               const struct counts *counts, enum company company)
{
    char list[400] = "";
    AUTO_FREE bool *shown = xcalloc(counts->each.count, sizeof *shown);
    for (int place = 0; place < TOP_SHOWN; place++) {
        uint64_t most = 0;
        size_t best = 0;
        for (size_t i = 0; i < counts->each.count; i++)
            if (!shown[i] && counts->each.items[i].events[company] > most)
                most = counts->each.items[best = i].events[company];
        if (!most)
            break;
        shown[best] = true;
        text_append(list, sizeof list, "%s%s (%" PRIu64 ")", place ? ", " : "",
                    counts->set.names.items[best], most);
    }
    if (*list)
        finding_note(finding, "%s: %s", label, list);
}

static void fill_timeline(const struct tally *tally, enum company company, struct finding *finding)
{
    uint32_t newest = tally->newest_slot;
    uint32_t oldest = MAX(slot_number(finding->first), newest - MIN(newest, RING_SLOTS - 1));
    for (uint32_t number = oldest; number <= newest; number++) {
        struct slot slot = slot_at(tally, number);
        if (slot.events && company_at(tally, number) == company)
            vec_push(&finding->timeline, (struct moment){number * SLOT, slot.events});
    }
}

static void note_bursts(const struct tally *tally, struct finding *finding)
{
    size_t bursts = 0;
    uint32_t widest = 0;
    uint64_t in_hour = 0, worst_hour = 0;
    const struct moment *hour_start = finding->timeline.items;
    vec_each (moment, &finding->timeline) {
        bursts += moment == finding->timeline.items || moment->time - moment[-1].time > SLOT;
        widest = MAX(widest, crowd_at(tally, slot_number(moment->time)));
        for (in_hour += moment->events; hour_start->time <= moment->time - HOUR; hour_start++)
            in_hour -= hour_start->events;
        worst_hour = MAX(worst_hour, in_hour);
    }
    finding_note(finding,
                 "%" PRIu64 " failures in %zu burst%s: up to %" PRIu32
                 " nodes in five minutes, and %" PRIu64 " failures in an hour",
                 finding->events, bursts, text_plural(bursts), widest, worst_hour);
}

static void add_finding(const struct tally *tally, enum company company, struct report *report)
{
    struct finding *finding = report_add(report, company == IN_BURST ? FAULT_BURSTS : tally->fault);
    finding->events = tally->spans[company].events;
    finding->first = tally->spans[company].first;
    finding->last = tally->spans[company].last;
    for (size_t i = 0; i < tally->nodes.each.count; i++)
        if (tally->nodes.each.items[i].events[company])
            nameset_add(&finding->nodes, tally->nodes.set.names.items[i]);
    fill_timeline(tally, company, finding);

    size_t listed = finding->nodes.names.count;
    if (company == IN_BURST)
        note_bursts(tally, finding);
    else if (finding->events > listed && (listed > 1 || tally->fault == FAULT_NODE_FAILURES))
        note_most_frequent(finding, "most often", &tally->nodes, company);
    note_most_frequent(finding, "directories", &tally->places[PLACE_DIRECTORY], company);
    if (tally->places[PLACE_LOG].each.count > 1)
        note_most_frequent(finding, "logs", &tally->places[PLACE_LOG], company);
    if (tally->overflowed)
        finding_note(finding, "only the first %d nodes are listed", TALLY_MAX_NAMES);
}

void tally_report(struct tally *tally, struct report *report)
{
    flush_list(tally);
    vec_each (node, &tally->nodes.each)
        settle(tally, node);
    for (enum company company = 0; company < COMPANIES; company++)
        if (tally->spans[company].events)
            add_finding(tally, company, report);
}
