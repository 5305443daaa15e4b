/* How the tests of doctor look at a report. */
#pragma once

#include "tests/unit/support.h"

#include "cli/doctor/report.h"
#include "common/hostlist.h"
#include "common/text.h"

/* Finishes the report. Its findings, each with its cause, must read "a b<a". */
static inline void assert_findings(struct report *report, const char *want, const char *given)
{
    char got[1024] = "";
    report_finish(report);
    vec_each (finding, &report->findings)
        text_append(got, sizeof got, "%s%s%s%s", *got ? " " : "", faults[(*finding)->fault].id,
                    (*finding)->cause ? "<" : "",
                    (*finding)->cause ? faults[(*finding)->cause->fault].id : "");
    if (!text_is(got, want))
        fail_msg("got '%s', not '%s', from: %.300s", got, want, given);
}

/* "STATUS NODES: EVIDENCE; EVIDENCE" must contain the part. */
static inline void assert_says(const struct finding *finding, const char *part)
{
    AUTO_FREE char *nodes = hostlist_fold(&finding->nodes.names);
    AUTO_FREE char *evidence = strings_join(&finding->evidence, "; ");
    AUTO_FREE char *all = xformat("%s %s: %s", health_name(finding->status), nodes, evidence);
    assert_contains(all, part);
}
