/* A finished report as text, with a chart of its events over time, or as JSON. */
#include <inttypes.h>
#include <langinfo.h>
#include <string.h>
#include <sys/param.h>

#include "cli/doctor/report.h"
#include "cli/output.h"
#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"

enum { INDENT = 13, MAX_LIST = 240, CHART_LABEL = 27, CHART_PEAK = 12 };
enum { MIN_COLUMNS = 36, MAX_COLUMNS = 96 };

static char *folded_nodes(const struct finding *finding)
{
    return text_clean(hostlist_fold(&finding->nodes.names));
}

static size_t number_of(const struct report *report, const struct finding *finding)
{
    size_t position = 0;
    while (report->findings.items[position] != finding)
        position++;
    return position + 1;
}

static void print_nodes(const struct finding *finding)
{
    size_t count = finding->nodes.names.count;
    AUTO_FREE char *list = folded_nodes(finding);
    if (strlen(list) > MAX_LIST)
        output_paragraph(INDENT, "   nodes", "%.*s... (%zu; --json has all)", MAX_LIST, list,
                         count);
    else if (count)
        output_paragraph(INDENT, "   nodes", count > 1 ? "%s (%zu)" : "%s", list, count);
}

static void print_span(const struct finding *finding)
{
    if (finding->first != finding->last)
        output_paragraph(INDENT, "   when", "%s to %s", units_local_time(finding->first).text,
                         units_local_time(finding->last).text);
    else if (finding->first)
        output_paragraph(INDENT, "   when", "%s", units_local_time(finding->first).text);
}

static void print_finding(const struct report *report, const struct finding *finding)
{
    const char *status = health_name(finding->status);
    printf("\n%zu. %s%s%s: %s\n", number_of(report, finding), output_colour(status), status,
           output_colour_end(), finding->summary);
    if (finding->cause)
        output_paragraph(INDENT, "   cause", "probably %zu: %s", number_of(report, finding->cause),
                         finding->cause->summary);
    print_nodes(finding);
    print_span(finding);
    vec_each (line, &finding->evidence)
        output_paragraph(INDENT, line == finding->evidence.items ? "   evidence" : "", "%s", *line);
    output_paragraph(INDENT, "   effect", "%s", faults[finding->fault].effect);
    if (finding->cause)
        output_paragraph(INDENT, "   fix", "Deal with %zu first. If this remains: %s",
                         number_of(report, finding->cause), faults[finding->fault].fix);
    else
        output_paragraph(INDENT, "   fix", "%s", faults[finding->fault].fix);
}

struct axis {
    int64_t start, step, columns;
};

static void print_chart_row(const struct report *report, const struct finding *finding,
                            const struct axis *axis)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {" ", ".", ":", "-", "=", "+", "*", "%", "#"};
    const char *const *marks = text_is(nl_langinfo(CODESET), "UTF-8") ? blocks : plain;
    uint64_t columns[MAX_COLUMNS] = {0}, peak = 1;
    vec_each (moment, &finding->timeline) {
        uint64_t *column = &columns[(moment->time - axis->start) / axis->step];
        *column += moment->events;
        peak = MAX(peak, *column);
    }
    printf("%2zu %-*s|%s", number_of(report, finding), CHART_LABEL - 4, faults[finding->fault].id,
           output_colour(health_name(finding->status)));
    for (int64_t i = 0; i < axis->columns; i++)
        fputs(marks[(columns[i] * (LENGTH(blocks) - 1) + peak - 1) / peak], stdout);
    printf("%s| peak %" PRIu64 "\n", output_colour_end(), peak);
}

/* One row for each finding on a shared axis, so that what happens together lines up. */
static void print_chart(const struct report *report)
{
    int64_t start = FOREVER, end = 0;
    vec_each (finding, &report->findings)
        vec_each (moment, &(*finding)->timeline) {
            start = MIN(start, moment->time);
            end = MAX(end, moment->time);
        }
    if (end <= start)
        return;
    int64_t room = (int64_t)output_width() - CHART_LABEL - CHART_PEAK - 1;
    struct axis axis = {start, .columns = MIN(MAX(room, MIN_COLUMNS), MAX_COLUMNS)};
    axis.step = ((end - start) / SLOT / axis.columns + 1) * SLOT;
    axis.columns = MAX((end - start) / axis.step + 1, MIN_COLUMNS);
    printf("\nEvents over time; a column is %s\n", units_duration(axis.step).text);
    vec_each (finding, &report->findings)
        if ((*finding)->timeline.count)
            print_chart_row(report, *finding, &axis);
    printf("%*s%.16s%*.16s\n", CHART_LABEL, "", units_local_time(start).text,
           (int)axis.columns - 16, units_local_time(start + axis.columns * axis.step).text);
}

void report_print(const struct report *report)
{
    const char *status = health_name(report_status(report));
    size_t count = report->findings.count;
    printf("%s%s%s: ", output_colour(status), status, output_colour_end());
    if (count)
        printf("%zu finding%s\n", count, text_plural(count));
    else
        puts("no known fault found");
    vec_each (finding, &report->findings)
        print_finding(report, *finding);
    print_chart(report);
    if (count)
        putchar('\n');
    AUTO_FREE char *examined = strings_join(&report->examined, ", ");
    output_paragraph(INDENT, "examined", "%s", examined);
    vec_each (line, &report->skipped)
        output_paragraph(INDENT, line == report->skipped.items ? "skipped" : "", "%s", *line);
}

static json_t *json_strings(const struct strings *strings)
{
    json_t *array = json_array();
    vec_each (text, strings)
        json_array_append_new(array, json_string(*text));
    return array;
}

static json_t *json_time(int64_t time)
{
    return time ? json_integer(time / SECOND) : json_null();
}

static json_t *json_finding(const struct finding *finding)
{
    const struct fault_info *fault = &faults[finding->fault];
    AUTO_FREE char *nodes = folded_nodes(finding);
    json_t *object =
        json_pack("{ss ss ss ss sI so ss ss ss?}", "name", fault->id, "status",
                  health_name(finding->status), "summary", finding->summary, "nodes", nodes,
                  "node_count", (json_int_t)finding->nodes.names.count, "evidence",
                  json_strings(&finding->evidence), "effect", fault->effect, "fix", fault->fix,
                  "cause", finding->cause ? faults[finding->cause->fault].id : NULL);
    if (finding->events)
        json_object_update_new(object, json_pack("{sI so so}", "count", (json_int_t)finding->events,
                                                 "first", json_time(finding->first), "last",
                                                 json_time(finding->last)));
    return object;
}

void report_print_json(const struct report *report)
{
    json_t *findings = json_array();
    vec_each (finding, &report->findings)
        json_array_append_new(findings, json_finding(*finding));
    AUTO_JSON json_t *document = json_pack(
        "{ss so so so}", "status", health_name(report_status(report)), "findings", findings,
        "examined", json_strings(&report->examined), "skipped", json_strings(&report->skipped));
    output_json(document);
}
