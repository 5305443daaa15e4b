/* shealth status and shealth recheck. */
#include "cli/overview.h"
#include "cli/watch.h"
#include "common/log.h"
#include "common/text.h"

static void print_hostlist(const json_t *reply, bool all)
{
    AUTO_STRINGS struct strings names = {0};
    EACH_ITEM (node, reply, "nodes")
        if (all || !text_list_has("ok,off", text_field(node, "status")))
            strings_add(&names, text_field(node, "node"));
    AUTO_FREE char *list = hostlist_fold(&names);
    puts(text_clean(list));
}

static int show_status(const struct invocation *invocation)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "status";
    request.all_checks = (invocation->all || invocation->json) && !invocation->hostlist;
    request.all_nodes = invocation->all || invocation->json || invocation->argument_count;
    AUTO_JSON json_t *reply = query_command(invocation, &request, 0);
    if (!reply)
        return EXIT_ERROR;
    if (invocation->hostlist) {
        print_hostlist(reply, invocation->all);
    } else if (invocation->json) {
        output_json(reply);
    } else {
        overview_summary(reply);
        overview_cluster(reply);
        overview_nodes(reply, invocation->all);
    }
    return 0;
}

int command_status(const struct invocation *invocation)
{
    return watch_or_show(invocation, show_status);
}

int command_recheck(const struct invocation *invocation)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "recheck";
    AUTO_JSON json_t *reply = query_command(invocation, &request, 0);
    if (!reply)
        return EXIT_ERROR;
    AUTO_STRINGS struct strings missing = {0};
    EACH_ITEM (node, reply, "nodes")
        if (!flag_field(node, "answered"))
            strings_add(&missing, text_field(node, "node"));
    if (invocation->json)
        output_json(reply);
    else
        overview_nodes(reply, false);
    AUTO_FREE char *list = hostlist_fold(&missing);
    fflush(stdout);
    if (missing.count)
        log_warning("no full answer from %s: no agent, or a check is still running", list);
    return missing.count ? EXIT_PARTLY : 0;
}
