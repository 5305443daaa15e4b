/* What doctor found. Steps add findings in any order; report_finish() links each symptom to its
 * cause and puts the causes first. */
#pragma once

#include "cli/doctor/faults.h"
#include "cli/doctor/nameset.h"
#include "common/clock.h"

/* Logs are counted in slots of this length. */
#define SLOT (5 * MINUTE)
/* This many nodes that fail within a slot have something in common. */
enum { BURST_NODES = 5 };

struct moment {
    int64_t time; /* a multiple of SLOT */
    uint64_t events;
};

struct finding {
    enum fault fault;
    enum health status;
    char summary[SUMMARY_SIZE];
    struct strings evidence;
    struct nameset nodes;
    const struct finding *cause;
    /* From logs only. The times are 0 if no line had one. */
    uint64_t events;
    int64_t first, last;
    VEC(struct moment) timeline; /* in order, without empty slots */
};

struct report {
    VEC(struct finding *) findings;
    struct strings examined, skipped; /* phrases, for the end of the output */
};

#define AUTO_REPORT CLEANUP(report_free)

/* A new finding, with the fault's own status and summary. */
struct finding *report_add(struct report *report, enum fault fault);
/* The first finding of this fault, or NULL. */
struct finding *report_find(const struct report *report, enum fault fault);
/* Adds evidence to the first finding of this fault, which is made if there is none. */
struct finding *report_note(struct report *report, enum fault fault, const char *format, ...)
    PRINTF(3, 4);
/* Records what was left out for a good reason; it does not change the status. */
void report_skip(struct report *report, const char *format, ...) PRINTF(2, 3);

/* A host list that is short enough for a line of evidence. The caller frees it. */
char *report_list(const struct strings *names);

/* Only the first few pieces of evidence are kept. */
void finding_note(struct finding *finding, const char *format, ...) PRINTF(2, 3);
void finding_add_nodes(struct finding *finding, const struct strings *nodes);
void finding_summarize(struct finding *finding, const char *format, ...) PRINTF(2, 3);

void report_finish(struct report *report);
enum health report_status(const struct report *report);
void report_print(const struct report *report);
void report_print_json(const struct report *report);
void report_free(struct report *report);
