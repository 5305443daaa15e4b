#include "cli/doctor/report.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/text.h"

enum { MAX_EVIDENCE = 20, EVIDENCE_SIZE = 512, MAX_LIST = 120 };
/* A symptom follows its cause by as much as a long ResumeTimeout. It may also be logged first. */
#define SYMPTOM_AFTER HOUR
#define SYMPTOM_BEFORE (2 * SLOT)

struct finding *report_add(struct report *report, enum fault fault)
{
    struct finding *finding = xcalloc(1, sizeof *finding);
    finding->fault = fault;
    finding->status = faults[fault].status;
    text_copy(finding->summary, sizeof finding->summary, faults[fault].summary);
    vec_push(&report->findings, finding);
    return finding;
}

struct finding *report_find(const struct report *report, enum fault fault)
{
    vec_each (finding, &report->findings)
        if ((*finding)->fault == fault)
            return *finding;
    return NULL;
}

static void PRINTF(2, 0) add_line(struct strings *lines, const char *format, va_list args)
{
    char line[EVIDENCE_SIZE];
    vsnprintf(line, sizeof line, format, args);
    if (lines->count < MAX_EVIDENCE)
        strings_add(lines, text_clean(line));
    else if (lines->count == MAX_EVIDENCE)
        strings_add(lines, "and more");
}

struct finding *report_note(struct report *report, enum fault fault, const char *format, ...)
{
    struct finding *finding = report_find(report, fault) ?: report_add(report, fault);
    va_list args;
    va_start(args, format);
    add_line(&finding->evidence, format, args);
    va_end(args);
    return finding;
}

void report_skip(struct report *report, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(&report->skipped, format, args);
    va_end(args);
}

char *report_list(const struct strings *names)
{
    AUTO_FREE char *list = hostlist_fold(names);
    return strlen(list) > MAX_LIST ? xformat("%.*s... (%zu)", MAX_LIST, list, names->count)
                                   : xstrdup(list);
}

void finding_add_nodes(struct finding *finding, const struct strings *nodes)
{
    vec_each (node, nodes)
        nameset_add(&finding->nodes, *node);
}

void finding_note(struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(&finding->evidence, format, args);
    va_end(args);
}

void finding_summarize(struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(finding->summary, sizeof finding->summary, format, args);
    va_end(args);
    text_clean(finding->summary);
}

/* A cause must account for a third of the symptom, so that one coincidence links nothing. */
static bool is_enough(uint64_t part, uint64_t whole)
{
    return 3 * part >= whole;
}

static bool agree_on_nodes(const struct finding *cause, const struct finding *symptom)
{
    /* Faults of forwarding hurt other nodes than those that they name. */
    bool spreads = cause->fault == FAULT_UNRESOLVED || cause->fault == FAULT_CONF_DIFFERS ||
                   cause->fault == FAULT_TOPOLOGY_UNKNOWN;
    /* A cloud's refusal is recorded on some nodes, and holds for all that are asked for. */
    bool from_cloud = cause->fault == FAULT_CLOUD_CAPACITY || cause->fault == FAULT_CLOUD_QUOTA;
    bool is_power_up =
        symptom->fault == FAULT_RESUME_TIMEOUT || symptom->fault == FAULT_POWERING_UP;
    if (!cause->nodes.names.count || (from_cloud && (cause->events || is_power_up)) ||
        (spreads && symptom->fault == FAULT_BURSTS))
        return true;
    size_t shared = 0;
    vec_each (name, &symptom->nodes.names)
        shared += nameset_find(&cause->nodes, *name) >= 0;
    return is_enough(shared, symptom->nodes.names.count);
}

static bool agree_on_times(const struct finding *cause, const struct finding *symptom)
{
    if (faults[cause->fault].lasting || !cause->timeline.count)
        return true;
    const struct moment *near = cause->timeline.items, *last = near + cause->timeline.count - 1;
    uint64_t explained = 0, all = 0;
    vec_each (moment, &symptom->timeline) {
        while (near < last && near->time < moment->time - SYMPTOM_AFTER)
            near++;
        int64_t delay = moment->time - near->time;
        explained += delay >= -SYMPTOM_BEFORE && delay <= SYMPTOM_AFTER ? moment->events : 0;
        all += moment->events;
    }
    return is_enough(explained, all);
}

static const struct finding *find_cause(const struct report *report, const struct finding *symptom)
{
    const enum fault *causes = faults[symptom->fault].causes;
    for (size_t i = 0; i < MAX_CAUSES && causes[i]; i++)
        vec_each (cause, &report->findings)
            if ((*cause)->fault == causes[i] && agree_on_nodes(*cause, symptom) &&
                agree_on_times(*cause, symptom))
                return *cause;
    return NULL;
}

/* A cause is as bad as the worst that it leads to. */
static void raise_causes(struct report *report)
{
    for (size_t i = report->findings.count; i-- > 0;) {
        const struct finding *symptom = report->findings.items[i];
        vec_each (cause, &report->findings)
            if (*cause == symptom->cause)
                (*cause)->status = health_worse((*cause)->status, symptom->status);
    }
}

static void append_with_symptoms(const struct report *report, struct finding *finding,
                                 struct report *ordered)
{
    vec_push(&ordered->findings, finding);
    vec_each (symptom, &report->findings)
        if ((*symptom)->cause == finding)
            append_with_symptoms(report, *symptom, ordered);
}

static void take_order(struct report *report, struct report *ordered)
{
    free(report->findings.items);
    report->findings = ordered->findings;
    *ordered = (struct report){0};
}

void report_finish(struct report *report)
{
    struct report ordered = {0};
    for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
        vec_each (finding, &report->findings)
            if ((*finding)->fault == fault)
                vec_push(&ordered.findings, *finding);
    take_order(report, &ordered);

    vec_each (finding, &report->findings)
        (*finding)->cause = (*finding)->cause ?: find_cause(report, *finding);
    raise_causes(report);

    static const enum health worst_first[] = {HEALTH_FAIL, HEALTH_WARN, HEALTH_UNKNOWN, HEALTH_OK};
    for (size_t i = 0; i < LENGTH(worst_first); i++)
        vec_each (finding, &report->findings)
            if (!(*finding)->cause && (*finding)->status == worst_first[i])
                append_with_symptoms(report, *finding, &ordered);
    take_order(report, &ordered);
}

enum health report_status(const struct report *report)
{
    enum health status = HEALTH_OK;
    vec_each (finding, &report->findings)
        status = health_worse(status, (*finding)->status);
    return status;
}

void report_free(struct report *report)
{
    vec_each (finding, &report->findings) {
        strings_free(&(*finding)->evidence);
        nameset_free(&(*finding)->nodes);
        free((*finding)->timeline.items);
        free(*finding);
    }
    free(report->findings.items);
    strings_free(&report->examined);
    strings_free(&report->skipped);
    *report = (struct report){0};
}
