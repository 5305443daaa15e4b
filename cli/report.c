/* shealth report: how available the nodes were, and what took them out. */
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/events.h"
#include "cli/query.h"
#include "cli/report_csv.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "common/units.h"

enum { LABEL_WIDTH = 14, BAR_WIDTH = 16, GAPS_SHOWN = 3 };

static double real_field(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static struct short_text figure(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    struct short_text out = {"-"};
    double number = json_number_value(value);
    if (json_is_integer(value))
        text_format(out.text, sizeof out.text, "%.0f", number);
    else if (json_is_real(value))
        text_format(out.text, sizeof out.text, "%.*f", number > 0 && number < 1 ? 2 : 1, number);
    return out;
}

static struct short_text length_field(const json_t *object, const char *key)
{
    struct short_text out = {"-"};
    double hours = real_field(object, key);
    if (hours >= 2)
        text_format(out.text, sizeof out.text, "%.1f h", hours);
    else if (json_is_real(json_object_get(object, key)))
        out = units_duration((int64_t)(hours * HOUR + 0.5));
    return out;
}

/* Nothing short of all is rounded up to 100%. */
static struct short_text percentage(const json_t *object)
{
    struct short_text out = {"-"};
    double share = real_field(object, "availability");
    if (json_is_real(json_object_get(object, "availability")))
        text_format(out.text, sizeof out.text, "%.3f%%",
                    share < 1 ? MIN(share * 100, 99.999) : 100);
    return out;
}

static struct short_text time_field(const json_t *object, const char *key)
{
    return units_local_time(number_field(object, key) * SECOND);
}

static void list_gaps(const json_t *report, struct strings *lines)
{
    const json_t *gaps = json_object_get(report, "no_data");
    size_t count = json_array_size(gaps);
    int64_t rest = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *gap = json_array_get(gaps, i);
        int64_t length = (number_field(gap, "until") - number_field(gap, "since")) * SECOND;
        if (i >= GAPS_SHOWN)
            rest += length;
        else
            vec_push(lines,
                     xformat("%s to %s (%s), which is left out", time_field(gap, "since").text,
                             time_field(gap, "until").text, units_duration(length).text));
    }
    if (count > GAPS_SHOWN)
        vec_push(lines, xformat("and %zu more, of %s in all; --json lists them", count - GAPS_SHOWN,
                                units_duration(rest).text));
}

/* Where data is missing. CSV has no place for it, so beside that it goes to standard error. */
static void print_caveats(const json_t *report, bool to_stderr)
{
    static const struct {
        const char *key, *label, *side, *meaning;
    } ends[] = {
        {"first_event", "No events", "before", ", which is counted as time in service"},
        {"last_event", "No events", "after", ", which is counted as time in service"},
        {"only_ours_until", "Incomplete", "before", " only shealth's own drains are known"},
        {"partial_until", "Incomplete", "before",
         " outages may be missing; give --since the date of sacctmgr's start="},
    };
    AUTO_STRINGS struct strings gaps = {0};
    list_gaps(report, &gaps);
    vec_each (gap, &gaps)
        if (to_stderr)
            log_warning("No data: %s", *gap);
        else
            output_paragraph(LABEL_WIDTH, gap == gaps.items ? "No data" : "", "%s", *gap);
    for (size_t i = 0; i < LENGTH(ends); i++) {
        if (!number_field(report, ends[i].key))
            continue;
        AUTO_FREE char *text =
            xformat("%s %s%s", ends[i].side, time_field(report, ends[i].key).text, ends[i].meaning);
        if (to_stderr)
            log_warning("%s: %s", ends[i].label, text);
        else
            output_paragraph(LABEL_WIDTH, ends[i].label, "%s", text);
    }
}

static void print_totals(const json_t *report)
{
    size_t nodes = (size_t)number_field(report, "nodes");
    AUTO_FREE char *subject = *text_field(report, "node")
                                  ? xstrdup(text_field(report, "node"))
                                  : xformat("%zu node%s", nodes, text_plural(nodes));
    printf("%s, %s to %s (%s)\n", text_clean(subject), time_field(report, "since").text,
           time_field(report, "until").text,
           units_duration((number_field(report, "until") - number_field(report, "since")) * SECOND)
               .text);
    print_caveats(report, false);
    if (real_field(report, "hours") <= 0)
        return;
    output_paragraph(LABEL_WIDTH, "Availability", "%s; %s node-hours lost", percentage(report).text,
                     figure(report, "node_hours_lost").text);
    output_paragraph(LABEL_WIDTH, "Outages", "%s began; %s open at the end",
                     figure(report, "outages").text, figure(report, "open").text);
    if (number_field(report, "relapses"))
        output_paragraph(LABEL_WIDTH, "Relapses", "%s, within a day of the node's return",
                         figure(report, "relapses").text);
    if (json_is_real(json_object_get(report, "mtbf_hours")))
        output_paragraph(LABEL_WIDTH, "MTBF", "%s in service for each outage",
                         length_field(report, "mtbf_hours").text);
    if (json_is_real(json_object_get(report, "median_repair_hours")))
        output_paragraph(LABEL_WIDTH, "Repair", "%s (median)",
                         length_field(report, "median_repair_hours").text);
    if (real_field(report, "planned_node_hours") > 0)
        output_paragraph(LABEL_WIDTH, "Planned",
                         "%s node-hours of maintenance, not counted as lost",
                         figure(report, "planned_node_hours").text);
}

struct bar {
    char text[BAR_WIDTH * sizeof "█"];
};

static struct bar bar(double value, double largest)
{
    static const char *const eighths[] = {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    bool blocks = setlocale(LC_CTYPE, "") && text_is(nl_langinfo(CODESET), "UTF-8");
    struct bar out = {""};
    for (int left = value > 0 ? MAX((int)(value / largest * BAR_WIDTH * 8), 1) : 0; left > 0;
         left -= 8)
        text_append(out.text, sizeof out.text, "%s", blocks ? eighths[MIN(left, 8) - 1] : "=");
    return out;
}

/* The bars show what the rows are sorted by. A cause is long, so it comes last. */
static void print_groups(const json_t *report, const char *key, const char *by)
{
    bool causes = text_is(by, "cause"), nodes = text_is(by, "node");
    const char *measure = nodes ? "outages" : "node_hours_lost";
    char title[16];
    double largest = 0;
    text_copy(title, sizeof title, by);
    for (char *at = title; *at; at++)
        *at = (char)(*at - 'a' + 'A');
    EACH_ITEM (group, report, key)
        largest = MAX(largest, real_field(group, measure));
    struct libscols_table *table =
        causes  ? table_new("HOURS LOST", "", "OUTAGES", "NODES", "REPAIR", title, NULL)
        : nodes ? table_new(title, "OUTAGES", "", "RELAPSES", "HOURS LOST", "MOSTLY", NULL)
                : table_new(title, "AVAILABILITY", "HOURS LOST", "", "OUTAGES", "RELAPSES",
                            "REPAIR", NULL);
    table_align_right(table, "HOURS LOST", "OUTAGES", "NODES", "REPAIR", "RELAPSES", "AVAILABILITY",
                      NULL);
    EACH_ITEM (group, report, key) {
        const char *name = text_field(group, "name");
        struct short_text lost = figure(group, "node_hours_lost"), count = figure(group, "outages"),
                          relapses = figure(group, "relapses"),
                          repair = length_field(group, "median_repair_hours");
        struct bar picture = bar(real_field(group, measure), largest);
        if (causes)
            table_add(table, lost.text, picture.text, count.text, figure(group, "nodes").text,
                      repair.text, name);
        else if (nodes)
            table_add(table, name, count.text, picture.text, relapses.text, lost.text,
                      text_field(group, "cause"));
        else
            table_add(table, name, percentage(group).text, lost.text, picture.text, count.text,
                      relapses.text, repair.text);
    }
    if (json_array_size(json_object_get(report, key)))
        putchar('\n');
    table_print(table);
}

static void print_outage(const json_t *outage, const json_t *report)
{
    bool open = !json_object_get(outage, "ended");
    printf("\n%s to %s (%s%s%s%s)\n", time_field(outage, "began").text,
           open ? time_field(report, "until").text : time_field(outage, "ended").text,
           length_field(outage, "hours").text, open ? ", and still out" : "",
           flag_field(outage, "planned") ? ", planned" : "",
           flag_field(outage, "relapse") ? ", a relapse" : "");
    EACH_ITEM (reason, outage, "reasons")
        output_paragraph(LABEL_WIDTH, reason_at ? "  Then" : "  Reason", "%s",
                         json_string_value(reason));
    if (*text_field(outage, "by"))
        output_paragraph(LABEL_WIDTH, "  By", "%s", text_field(outage, "by"));
    if (*text_field(outage, "evidence"))
        output_paragraph(LABEL_WIDTH, "  Evidence", "%s", text_field(outage, "evidence"));
}

/* For the vendor. */
static void print_ticket(const json_t *report)
{
    EACH_ITEM (fact, report, "facts")
        output_paragraph(LABEL_WIDTH, fact_at ? "" : "Facts", "%s: %s", text_field(fact, "name"),
                         text_field(fact, "value"));
    const char *label = "Measures odd";
    EACH_ITEM (reading, report, "measurements") {
        char device[32] = "";
        if (!flag_field(reading, "odd"))
            continue;
        if (json_object_get(reading, "device"))
            text_format(device, sizeof device, ":%d", (int)number_field(reading, "device"));
        output_paragraph(LABEL_WIDTH, label, "%s%s is %g%s; the usual of %d alike nodes is %g",
                         text_field(reading, "name"), device, real_field(reading, "value"),
                         text_field(reading, "unit"), (int)number_field(reading, "peers"),
                         real_field(reading, "usual"));
        label = "";
    }
    EACH_ITEM (outage, report, "outage_list")
        print_outage(outage, report);
}

static json_t *ask(const struct invocation *invocation)
{
    struct err err;
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "report";
    request.by = (char *)invocation->by ?: "";
    if (invocation->json && invocation->csv) {
        log_error("give --json or --csv, not both");
        return NULL;
    }
    if (!invocation->events && invocation->nodes) {
        log_error("--nodes is the size of the cluster, for --events; name nodes without it");
        return NULL;
    }
    if (!invocation->events)
        return query_command(invocation, &request, 0);
    json_t *report = events_report(invocation, &err);
    if (!report)
        log_error("%s", err.text);
    return report;
}

int command_report(const struct invocation *invocation)
{
    AUTO_JSON json_t *report = ask(invocation);
    if (!report)
        return EXIT_ERROR;
    bool ticket = json_object_get(report, "outage_list") && !invocation->by;
    if (invocation->json) {
        output_json(report);
        return 0;
    }
    if (invocation->csv) {
        print_caveats(report, true);
        report_csv(report, ticket);
        return 0;
    }
    print_totals(report);
    if (ticket) {
        print_ticket(report);
    } else if (invocation->by) {
        print_groups(report, "groups", text_field(report, "by"));
    } else {
        print_groups(report, "worst_causes", "cause");
        print_groups(report, "worst_nodes", "node");
    }
    return 0;
}
