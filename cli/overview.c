#include "cli/overview.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "aggregator/core/ownership.h"
#include "cli/folding.h"
#include "common/clock.h"
#include "common/text.h"

enum { LABEL_WIDTH = 10, MAX_LIST_WIDTH = 40, MAX_REASON_WIDTH = 100 };

/* The worst first. */
static const char *const statuses[] = {"fail",        "unknown", "silent", "warn",
                                       "unmonitored", "off",     "ok"};

struct short_text overview_age(const json_t *reply, int64_t seconds)
{
    return units_duration(MAX(number_field(reply, "time") - seconds, 0) * SECOND);
}

char *overview_aggregators(const json_t *reply)
{
    AUTO_STRINGS struct strings parts = {0};
    EACH_ITEM (aggregator, reply, "aggregators")
        if (text_is(text_field(aggregator, "state"), "active"))
            vec_push(&parts, xformat("active on %s", text_field(aggregator, "host")));
    EACH_ITEM (aggregator, reply, "aggregators") {
        const char *state = text_field(aggregator, "state");
        if (!text_is(state, "active"))
            vec_push(&parts, xformat("%s on %s",
                                     text_is(state, "ready")     ? "standby ready"
                                     : text_is(state, "unready") ? "standby NOT ready"
                                     : text_is(state, "absent")  ? "no standby"
                                                                 : "standby not yet heard",
                                     text_field(aggregator, "host")));
    }
    return parts.count ? text_clean(strings_join(&parts, ", ")) : NULL;
}

static char *join_field(const json_t *reply, const char *key)
{
    AUTO_STRINGS struct strings texts = {0};
    EACH_ITEM (text, reply, key)
        strings_add(&texts, json_string_value(text) ?: "");
    return strings_join(&texts, ", ");
}

static void print_modes(const json_t *reply)
{
    AUTO_FREE char *enforced = join_field(reply, "enforced_for");
    AUTO_FREE char *observed = join_field(reply, "observed_for");
    bool observes = text_is(text_field(reply, "mode"), "observe");
    if (observes && !*enforced) {
        output_paragraph(LABEL_WIDTH, "observe",
                         "Nothing is changed in Slurm. To have shealth act, set Mode=enforce in "
                         "shealth.conf and reload the aggregator.");
        return;
    }
    if (observes)
        output_paragraph(LABEL_WIDTH, "enforce", "Only for %s.", enforced);
    if (*observed)
        output_paragraph(LABEL_WIDTH, "observe", "Nothing is changed in Slurm for %s.", observed);
}

void overview_summary(const json_t *reply)
{
    const json_t *counts = json_object_get(reply, "counts");
    size_t total = 0;
    for (size_t i = 0; i < LENGTH(statuses); i++)
        total += (size_t)number_field(counts, statuses[i]);
    printf("%zu node%s", total, text_plural(total));
    const char *separator = ": ";
    for (size_t i = 0; i < LENGTH(statuses); i++) {
        const char *status = statuses[(i + LENGTH(statuses) - 1) % LENGTH(statuses)]; /* ok first */
        if (!number_field(counts, status))
            continue;
        printf("%s%s%d %s%s", separator, output_colour(status), (int)number_field(counts, status),
               status, output_colour_end());
        separator = ", ";
    }
    if (number_field(reply, "drained"))
        printf("; %d drained by shealth", (int)number_field(reply, "drained"));
    if (number_field(reply, "out") > number_field(reply, "drained"))
        printf("; %d out %s", (int)(number_field(reply, "out") - number_field(reply, "drained")),
               number_field(reply, "drained") ? "otherwise" : "of service");
    if (number_field(reply, "would_drain"))
        printf("; %d would be drained", (int)number_field(reply, "would_drain"));
    putchar('\n');
    AUTO_FREE char *aggregators = overview_aggregators(reply);
    if (aggregators)
        printf("aggregator %s\n", aggregators);
    print_modes(reply);
}

static struct short_text until_text(const json_t *mute)
{
    return number_field(mute, "until") ? units_local_time(number_field(mute, "until") * SECOND)
                                       : (struct short_text){"'shealth unpause'"};
}

void overview_mutes(const json_t *reply)
{
    const json_t *pause = json_object_get(reply, "paused");
    if (pause)
        output_paragraph(LABEL_WIDTH, "paused",
                         "by %s until %s: %s. Nothing is drained or resumed.",
                         text_field(pause, "by"), until_text(pause).text, text_field(pause, "why"));
    EACH_ITEM (mute, reply, "mutes")
        output_paragraph(LABEL_WIDTH, "muted", "%s on %s, by %s until %s: %s",
                         text_field(mute, "check"),
                         *text_field(mute, "nodes") ? text_field(mute, "nodes") : "all nodes",
                         text_field(mute, "by"), until_text(mute).text, text_field(mute, "why"));
}

static void print_incident(const json_t *reply, const json_t *incident)
{
    int id = (int)number_field(incident, "id"), failing = (int)number_field(incident, "failing");
    char common[512] = "";
    EACH_ITEM (shared, incident, "common")
        text_append(common, sizeof common, "%s%s",
                    *common ? ", " : " In common: ", json_string_value(shared));
    if (!failing) {
        output_paragraph(LABEL_WIDTH, "incident", "%d: %s. No node reports it now.", id,
                         text_field(incident, "summary"));
        return;
    }
    output_paragraph(LABEL_WIDTH, "incident", "%d: %s on %s (%d of %d nodes) for %s.%s%s", id,
                     text_field(incident, "summary"), text_field(incident, "nodes"), failing,
                     (int)number_field(incident, "of"),
                     overview_age(reply, number_field(incident, "since")).text, common,
                     *common ? "." : "");
    if (flag_field(incident, "held"))
        output_paragraph(LABEL_WIDTH, "",
                         "shealth drains none for it, so jobs still start there. To stop "
                         "that: shealth drain --incident %d -m TEXT",
                         id);
}

void overview_cluster(const json_t *reply)
{
    int64_t read_at = number_field(reply, "slurm_read_at");
    EACH_ITEM (notice, reply, "notices") {
        output_paragraph(LABEL_WIDTH, text_field(notice, "status"), "%s (%s)",
                         text_field(notice, "summary"), text_field(notice, "detail"));
        if (text_is(text_field(notice, "name"), "slurmctld") && read_at)
            output_paragraph(LABEL_WIDTH, "", "What is shown of Slurm is %s old.",
                             overview_age(reply, read_at).text);
    }
    overview_mutes(reply);
    EACH_ITEM (incident, reply, "incidents")
        print_incident(reply, incident);
}

static const char *action_of(const json_t *node)
{
    return text_field(json_object_get(node, "action"), "summary");
}

/* The Reason of our own drain, unless the node's row has it as a finding. */
static const char *our_reason(const json_t *node)
{
    const char *cause = text_field(json_object_get(node, "out"), "cause");
    cause = text_after(cause, REASON_PREFIX) ?: cause;
    EACH_ITEM (check, node, "checks")
        if (!*text_field(node, "detail") && !text_is(text_field(check, "status"), "ok") &&
            text_is(text_field(check, "summary"), cause))
            return "";
    return cause;
}

/* What is done about the node and, if it is out of service, its Reason. */
static char *slurm_words(const json_t *node)
{
    const json_t *slurm = json_object_get(node, "slurm");
    const char *action = action_of(node), *owner = text_field(slurm, "drained_by");
    const char *how = text_field(json_object_get(node, "out"), "how");
    const char *reason =
        *owner && !text_is(owner, "other") ? our_reason(node) : text_field(slurm, "reason");
    bool untold = *how && !text_after(action, how) && !(*owner && text_is(how, "drained"));
    return xformat("%s%s%s%s%s%.*s", action, untold ? "; " : "", untold ? how : "",
                   untold ? " in Slurm" : "", *reason ? ": " : "", MAX_REASON_WIDTH, reason);
}

static void fold_node(struct folding *folding, const json_t *node, bool with_passed_checks)
{
    const char *name = text_field(node, "node"), *status = text_field(node, "status");
    AUTO_FREE char *action = slurm_words(node);
    bool shown = *text_field(node, "detail");
    if (shown) { /* its checks are only the last that we heard */
        folding_add(folding, name, "",
                    (const char *[FOLD_COLUMNS]){status, text_field(node, "detail"), action});
        return;
    }
    EACH_ITEM (check, node, "checks") {
        const char *verdict = text_field(check, "status");
        if (!with_passed_checks && (text_is(verdict, "ok") || flag_field(check, "consequence")))
            continue;
        shown |= text_is(verdict, status) && !text_is(verdict, "ok");
        folding_add(folding, name, text_field(check, "detail"),
                    (const char *[FOLD_COLUMNS]){
                        verdict, text_field(check, "summary"),
                        flag_field(check, "muted") && !json_object_get(node, "out") ? "muted"
                        : text_is(verdict, status) && !text_is(verdict, "ok")       ? action
                                                                                    : ""});
    }
    if (!shown && (*action || !with_passed_checks))
        folding_add(
            folding, name, "",
            (const char *[FOLD_COLUMNS]){
                status, text_is(status, "ok") ? "all checks pass" : "see 'shealth why'", action});
}

/* One long list would push every row off the screen. --hostlist has them all. */
static char *list_for_row(const struct fold *fold)
{
    char *nodes = hostlist_fold(&fold->nodes);
    if (isatty(STDOUT_FILENO) && strlen(nodes) > MAX_LIST_WIDTH)
        text_format(nodes + MAX_LIST_WIDTH - 12, 13, "... (%zu)", fold->nodes.count);
    return nodes;
}

static void add_row(struct libscols_table *table, const struct fold *fold)
{
    AUTO_FREE char *nodes = list_for_row(fold);
    AUTO_FREE char *finding =
        xformat(fold->detail && *fold->detail ? "%s (%s)" : "%s", fold->cells[1], fold->detail);
    table_add(table, nodes, fold->cells[0], finding, fold->cells[2]);
}

void overview_nodes(const json_t *reply, bool with_passed_checks)
{
    AUTO_FOLDING struct folding folding = {0};
    EACH_ITEM (node, reply, "nodes")
        fold_node(&folding, node, with_passed_checks);
    struct libscols_table *table = table_new("NODES", "STATUS", "FINDING", "ACTION", NULL);
    for (size_t i = 0; i < LENGTH(statuses); i++)
        vec_each (fold, &folding.folds)
            if (text_is(fold->cells[0], statuses[i]))
                add_row(table, fold);
    table_print(table);
}

void overview_reasons(const json_t *reply)
{
    AUTO_FOLDING struct folding folding = {0};
    EACH_ITEM (node, reply, "nodes") {
        const json_t *out = json_object_get(node, "out");
        if (out)
            folding_add(
                &folding, text_field(node, "node"),
                text_field(json_object_get(node, "slurm"), "reason"),
                (const char *[FOLD_COLUMNS]){text_field(out, "how"), text_field(out, "cause")});
    }
    struct libscols_table *table = table_new("NODES", "OUT", "REASON", NULL);
    vec_each (fold, &folding.folds) {
        AUTO_FREE char *nodes = list_for_row(fold);
        table_add(table, nodes, fold->cells[0], fold->detail ?: fold->cells[1]);
    }
    table_print(table);
}
