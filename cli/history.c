/* shealth log and shealth top. */
#include "cli/history.h"

#include "cli/folding.h"
#include "cli/query.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "common/units.h"

#define TOP_PERIOD (30 * DAY)

static void add_rows(struct libscols_table *table, struct folding *folding)
{
    vec_each (fold, &folding->folds) {
        AUTO_FREE char *nodes = hostlist_fold(&fold->nodes);
        table_add(table, fold->cells[0], *nodes ? nodes : "-", fold->cells[1],
                  *fold->cells[2] ? fold->cells[2] : "-", fold->cells[3]);
    }
    folding_free(folding);
}

/* Nodes fold into one row when the same thing happened to them in the same second, unless that
 * would change the order of any one node's events. */
void history_print(const json_t *reply)
{
    struct libscols_table *table = table_new("TIME", "NODES", "EVENT", "BY", "WHAT", NULL);
    AUTO_FOLDING struct folding folding = {0};
    AUTO_JSON json_t *folded = json_object();
    int64_t second = 0;
    EACH_ITEM (event, reply, "events") {
        const char *node = text_field(event, "node"), *kind = text_field(event, "event");
        if (number_field(event, "time") != second || json_object_get(folded, node)) {
            add_rows(table, &folding);
            json_object_clear(folded);
        }
        json_object_set_new(folded, node, json_true());
        second = number_field(event, "time");
        folding_add(&folding, node, "",
                    (const char *[FOLD_COLUMNS]){units_local_time(second * SECOND).text,
                                                 text_list_has("check,contact,controller", kind)
                                                     ? text_field(event, "status")
                                                     : kind,
                                                 text_field(event, "by"), text_field(event, "text"),
                                                 *node ? "node" : "cluster"});
    }
    add_rows(table, &folding);
    table_print(table);
}

int command_log(const struct invocation *invocation)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "log";
    AUTO_JSON json_t *reply = query_command(invocation, &request, 0);
    if (!reply)
        return EXIT_ERROR;
    size_t count = json_array_size(json_object_get(reply, "events"));
    if (invocation->json)
        output_json(reply);
    else if (count)
        history_print(reply);
    else
        puts("Nothing in the history matches.");
    fflush(stdout);
    if (flag_field(reply, "truncated"))
        log_warning("these are only the newest %zu events; name nodes, a check or an incident",
                    count);
    return 0;
}

int command_top(const struct invocation *invocation)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "top";
    request.duration = TOP_PERIOD;
    request.all_nodes = invocation->all != NULL;
    AUTO_JSON json_t *reply = query_command(invocation, &request, 0);
    if (!reply)
        return EXIT_ERROR;
    if (invocation->json) {
        output_json(reply);
        return 0;
    }
    struct libscols_table *table = table_new("NODE", "DRAINS", "FAILURES", "MOSTLY", "LAST", NULL);
    EACH_ITEM (node, reply, "nodes") {
        AUTO_FREE char *drains = xformat("%d", (int)number_field(node, "drains"));
        AUTO_FREE char *failures = xformat("%d", (int)number_field(node, "failures"));
        table_add(table, text_field(node, "node"), drains, failures, text_field(node, "check"),
                  units_local_time(number_field(node, "last") * SECOND).text);
    }
    table_print(table);
    if (json_array_size(json_object_get(reply, "nodes")))
        return 0;
    if (request.since || request.until)
        puts("No node failed in that period.");
    else
        printf("No node has failed in the last %s.\n", units_duration(request.duration).text);
    return 0;
}
