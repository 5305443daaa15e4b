/* A person's mute, unmute, pause and unpause. They take effect even if the journal cannot be
 * written: someone who pauses shealth at that moment needs it to stop. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/aggregator.h"
#include "aggregator/describe.h"
#include "aggregator/request.h"
#include "common/text.h"
#include "common/units.h"

enum { MAX_MUTES = 1000 };

static struct fleet *const fleet = &aggregator.fleet;

static int conclude(struct request *request)
{
    struct err err;
    fleet->unsaved = true;
    bool saved = aggregator_save(&err) == 0;
    struct reply reply = reply_begin(request->peer, "mutes");
    vec_each (mute, &fleet->mutes)
        if (mute->check)
            reply_add(&reply, describe_mute(mute));
    const struct mute *pause = fleet_pause(fleet);
    reply_end(&reply,
              json_pack("{so* sb}", "paused", pause ? describe_mute(pause) : NULL, "saved", saved));
    return 0;
}

static void remove_mute(struct mute *mute)
{
    mute_free(mute);
    *mute = fleet->mutes.items[--fleet->mutes.count];
}

/* One line for each node that is named, so that it shows in the node's own history. */
static void record(const struct request *request, const char *kind, const char *text)
{
    struct event event = {request->now, kind, .by = (char *)request->admin,
                          .check = *request->fields->check ? request->fields->check : NULL};
    for (size_t i = 0; i < (request->selected ? request->nodes.count : 1); i++) {
        event.node = request->selected ? request->nodes.items[i]->name : NULL;
        fleet_record(fleet, event, "%s", text);
    }
}

static int add_mute(struct request *request, const char *check, struct err *err)
{
    const Shealth__Request *fields = request->fields;
    if (fleet->mutes.count >= MAX_MUTES && check)
        return err_set(err, "there are %d mutes already", MAX_MUTES);
    struct mute added = {
        .check = check ? xstrdup(check) : NULL,
        .nodes = request->selected ? nodes_fold(&request->nodes) : NULL,
        .by = xstrdup(request->admin),
        .why = text_clean(xstrdup(*fields->text ? fields->text : "no reason given")),
        .until = fields->duration > 0 ? MIN(fields->duration, FOREVER / 2) + request->now : FOREVER,
    };
    for (size_t i = fleet->mutes.count; i-- > 0;)
        if (text_is(fleet->mutes.items[i].check, check) &&
            text_is(fleet->mutes.items[i].nodes, added.nodes))
            remove_mute(&fleet->mutes.items[i]);
    vec_push(&fleet->mutes, added);
    AUTO_FREE char *text = fields->duration > 0
                               ? xformat("%s%sfor %s: %s", check ?: "", check ? " " : "",
                                         units_duration(fields->duration).text, added.why)
                               : xstrdup(added.why);
    record(request, check ? "mute" : "pause", text);
    return conclude(request);
}

/* A mistyped name would mute nothing, and its owner would learn that from a drain. */
static int require_known_check(const char *check, struct err *err)
{
    struct spelling spelling = {.typed = check};
    spelling_offer(&spelling, "all");
    for (const struct check_type *const *type = check_types; *type; type++)
        spelling_offer(&spelling, (*type)->name);
    vec_each (topic, &fleet->topics)
        spelling_offer(&spelling, (*topic)->name);
    return text_is(spelling.best, check)
               ? 0
               : err_set(err, "no node runs a check named '%.100s'; did you mean %s?", check,
                         spelling.best);
}

int order_mute(struct request *request, struct err *err)
{
    if (request->fields->duration <= 0 || !*request->fields->text)
        return err_set(err, "say for how long and why: --for 4h -m TEXT");
    if (require_known_check(request->fields->check, err) < 0)
        return -1;
    return request->selected && !request->nodes.count
               ? conclude(request)
               : add_mute(request, request->fields->check, err);
}

/* Returns whether it covered any of the nodes. */
static bool narrow(struct mute *mute, const char *list)
{
    struct nodes left = {0};
    bool covered = false;
    vec_each (node, &fleet->nodes) {
        if (mute->nodes && hostlist_find(mute->nodes, (*node)->name) < 0)
            continue;
        if (hostlist_find(list, (*node)->name) >= 0)
            covered = true;
        else
            vec_push(&left, *node);
    }
    if (covered) {
        free(mute->nodes);
        mute->nodes = nodes_fold(&left);
    }
    free(left.items);
    return covered;
}

int order_unmute(struct request *request, struct err *err)
{
    AUTO_FREE char *list = nodes_fold(&request->nodes);
    bool any = false;
    for (size_t i = fleet->mutes.count; i-- > 0;) {
        struct mute *mute = &fleet->mutes.items[i];
        if (!text_is(mute->check, request->fields->check) ||
            (request->selected && !narrow(mute, list)))
            continue;
        any = true;
        if (!request->selected || !*mute->nodes)
            remove_mute(mute);
    }
    if (!any && (!request->selected || request->nodes.count))
        return err_set(err, "there is no mute of '%.100s'%s; 'shealth status' lists them",
                       request->fields->check, request->selected ? " on those nodes" : "");
    record(request, "unmute", request->fields->check);
    return conclude(request);
}

int order_pause(struct request *request, struct err *err)
{
    return request->selected ? err_set(err, "a pause is for all nodes")
                             : add_mute(request, NULL, err);
}

int order_unpause(struct request *request, struct err *err)
{
    (void)err;
    struct mute *pause = (struct mute *)fleet_pause(fleet);
    if (pause) {
        record(request, "unpause", "shealth acts again");
        remove_mute(pause);
    }
    return conclude(request);
}
