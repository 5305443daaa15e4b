#include "aggregator/api/request.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/server/server.h"
#include "common/text.h"

enum { MAX_UNREAD_BYTES = 32 << 20, MAX_USER_NAME = 64 };
enum { SPARE_NAMES = 1024 }; /* in a selection, beyond twice the cluster: repeats and mistakes */

static const struct handler {
    const char *command;
    request_handler *serve;
    bool for_admins, reads_store;
} handlers[] = {
    {"status", query_status},
    {"why", query_why, .reads_store = true},
    {"log", query_log, .reads_store = true},
    {"top", query_top, .reads_store = true},
    {"diff", query_diff},
    {"jobs", query_jobs, .reads_store = true},
    {"why-job", query_why_job, .reads_store = true},
    {"recheck", admin_recheck, true},
    {"report", query_report, .reads_store = true},
    {"overview", query_overview},
    {"map", query_map},
    {"drain", admin_drain, true},
    {"resume", admin_resume, true},
    {"mute", admin_mute, true},
    {"unmute", admin_unmute, true},
    {"pause", admin_pause, true},
    {"unpause", admin_unpause, true},
};

static int by_name(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static int select_nodes(struct request *request, struct err *err)
{
    const Shealth__Request *fields = request->fields;
    AUTO_STRINGS struct strings names = {0}, unknown = {0};
    request->selected = fields->has_nodes;
    if (!request->selected) {
        vec_each (node, &request->fleet->nodes)
            if (node_exists(*node))
                vec_push(&request->nodes, *node);
        return 0;
    }
    /* A few bytes can name enough hosts to cost a second and 100 MiB. */
    ssize_t count = hostlist_count(fields->nodes, err);
    if (count > (ssize_t)(2 * request->fleet->nodes.count + SPARE_NAMES))
        return err_set(err, "that names %zd nodes, far more than Slurm has", count);
    if (hostlist_expand(fields->nodes, &names, err) < 0)
        return -1;
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, by_name);
    vec_each (name, &names) {
        struct node *node = fleet_find(request->fleet, *name);
        if (!node)
            strings_add(&unknown, *name);
        else if (name == names.items || !text_is(name[-1], *name))
            vec_push(&request->nodes, node);
    }
    AUTO_FREE char *list = hostlist_fold(&unknown);
    return unknown.count ? err_set(err, "Slurm has no node named %.200s", list) : 0;
}

bool request_hides_outages(const struct request *request)
{
    return !request->admin && slurm_conf_hides(&request->context->setup->slurm, "event");
}

static int authorise(struct request *request, const struct handler *handler, struct err *err)
{
    if (request->admin)
        return 0;
    if (handler->for_admins)
        return err_set(err, "uid %u may not %s: that takes root, SlurmUser or one of AdminUsers",
                       request->caller.uid, handler->command);
    if (slurm_conf_hides(&request->context->setup->slurm, "node"))
        return err_set(err, "PrivateData in slurm.conf hides the nodes from uid %u",
                       request->caller.uid);
    request->try_again =
        !admission_may_query(WORKER_LOOP, request->now) ||
        (handler->reads_store && !admission_may_query(WORKER_STORE, request->now)) ||
        server_unread_bytes() > MAX_UNREAD_BYTES;
    return request->try_again ? err_set(err, "the aggregator is busy with other queries; try again")
                              : 0;
}

static int dispatch(struct request *request, struct err *err)
{
    const struct handler *handler = handlers;
    while (handler < handlers + LENGTH(handlers) &&
           !text_is(handler->command, request->fields->command))
        handler++;
    if (handler == handlers + LENGTH(handlers))
        return err_set(err, "this aggregator (version " VERSION ") has no command '%.40s'",
                       request->fields->command);
    if (authorise(request, handler, err) < 0 || select_nodes(request, err) < 0)
        return -1;
    if (strlen(request->fields->text) > MAX_MESSAGE ||
        strlen(request->fields->check) >= CHECK_NAME_SIZE)
        return err_set(err, "a message may have %d bytes at most, and a check's name %d",
                       MAX_MESSAGE, CHECK_NAME_SIZE - 1);
    request->context->review(); /* a decision is good only until the fleet next changes */
    return handler->serve(request, err);
}

/* Only the account is verified, so it stays in the name. */
static char *name_of_admin(const char *account, const char *person)
{
    if (!account)
        return NULL;
    if (!*person || text_is(person, account) || strlen(person) > MAX_USER_NAME)
        return xstrdup(account);
    return text_clean(xformat("%s as %s", person, account));
}

void request_serve(struct context *context, const struct caller *caller,
                   const Shealth__Request *fields)
{
    AUTO_FREE char *admin = name_of_admin(site_admin(context->site, caller->uid), fields->person);
    struct request request = {context, context->fleet, *caller,
                              fields,  admin,          .now = clock_steady()};
    struct err err;
    if (dispatch(&request, &err) < 0)
        caller->refuse(caller->owner, err.text, request.try_again);
    if (!request.admin)
        admission_charge_query(WORKER_LOOP, request.now, clock_steady());
    free(request.nodes.items);
    context->wake();
}
