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

static void keep_only_check(json_t *reply, const char *name_or_type)
{
    EACH_ITEM (node, reply, "nodes") {
        json_t *checks = json_object_get(node, "checks");
        for (size_t i = json_array_size(checks); i-- > 0;) {
            const char *rest =
                text_after(text_field(json_array_get(checks, i), "name"), name_or_type);
            if (!rest || (*rest && *rest != ':'))
                json_array_remove(checks, i);
        }
    }
}

static int show_status(const struct invocation *invocation)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "status";
    request.all_checks = (invocation->all || invocation->json) && !invocation->hostlist;
    bool picked = invocation->all || invocation->status || invocation->check;
    request.all_nodes = picked || invocation->json || invocation->argument_count;
    request.partition = (char *)invocation->partition ?: "";
    request.status = (char *)invocation->status
                         ?: invocation->check && !invocation->all ? "warn,fail,unknown"
                                                                  : "";
    const char *filters[] = {invocation->check, invocation->partition, invocation->status};
    bool filtered = false;
    for (size_t i = 0; i < LENGTH(filters); i++) {
        filtered |= filters[i] != NULL;
        if (text_is(filters[i], "")) { /* a script's unset variable must not pick every node */
            log_error("--check, --partition and --status each need a name");
            return EXIT_ERROR;
        }
    }
    AUTO_JSON json_t *reply = query_command(invocation, &request, 0);
    if (!reply)
        return EXIT_ERROR;
    if (filtered && !json_object_get(reply, "out")) {
        log_error("the aggregator is too old for --check, --partition and --status");
        return EXIT_ERROR;
    }
    if (invocation->check)
        keep_only_check(reply, invocation->check);
    if (invocation->hostlist) {
        print_hostlist(reply, picked);
    } else if (invocation->json) {
        output_json(reply);
    } else {
        overview_summary(reply);
        overview_cluster(reply);
        overview_nodes(reply, invocation->all || (invocation->check && invocation->status));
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
