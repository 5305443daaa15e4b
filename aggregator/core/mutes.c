#include "aggregator/core/mutes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/config/check.h"
#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"

enum { MAX_MUTES = 1000 };

static bool covers(const struct mute *mute, const char *check)
{
    return text_is(mute->check, "all") || check_name_matches(mute->check, check);
}

const struct mute *mutes_find_personal(const struct fleet *fleet, const struct node *node,
                                       const char *check)
{
    vec_each (mute, &node->mutes)
        if (covers(*mute, check))
            return *mute;
    vec_each (mute, &fleet->cluster_mutes)
        if (covers(*mute, check))
            return *mute;
    return NULL;
}

const struct mute *mutes_find(const struct fleet *fleet, const struct node *node, const char *check)
{
    static const struct mute maintenance = {"all", NULL, "Slurm", "maintenance reservation",
                                            FOREVER};
    return mutes_find_personal(fleet, node, check)
               ?: node->slurm.flags & SLURM_MAINTENANCE ? &maintenance
                                                        : NULL;
}

struct mute *mute_copy(const struct mute *mute)
{
    struct mute *copy = xcalloc(1, sizeof *copy);
    *copy = (struct mute){.by = xstrdup(mute->by), .why = xstrdup(mute->why), .until = mute->until};
    xreplace(&copy->check, mute->check);
    xreplace(&copy->nodes, mute->nodes);
    return copy;
}

void mute_free(struct mute *mute)
{
    free(mute->check);
    free(mute->nodes);
    free(mute->by);
    free(mute->why);
    free(mute);
}

/* The caller frees the items. */
static struct nodes nodes_named_by(struct fleet *fleet, const struct mute *mute)
{
    AUTO_STRINGS struct strings names = {0};
    struct nodes nodes = {0};
    struct err ignored;
    hostlist_expand(mute->nodes ?: "", &names, &ignored);
    vec_each (name, &names) {
        struct node *node = fleet_node(fleet, *name);
        if (node)
            vec_push(&nodes, node);
    }
    return nodes;
}

static void remove_mute(struct fleet *fleet, struct mute *mute)
{
    struct nodes nodes = nodes_named_by(fleet, mute);
    vec_each (node, &nodes)
        vec_remove(&(*node)->mutes, mute);
    free(nodes.items);
    vec_remove(&fleet->cluster_mutes, mute);
    vec_remove(&fleet->mutes, mute);
    fleet->pause = fleet->pause == mute ? NULL : fleet->pause;
    fleet->unsaved = true;
    mute_free(mute);
}

void mutes_add(struct fleet *fleet, const struct mute *mute)
{
    for (size_t i = fleet->mutes.count; i-- > 0;)
        if (text_is(fleet->mutes.items[i]->check, mute->check) &&
            text_is(fleet->mutes.items[i]->nodes, mute->nodes))
            remove_mute(fleet, fleet->mutes.items[i]);
    struct mute *added = mute_copy(mute);
    struct nodes nodes = nodes_named_by(fleet, added);
    vec_each (node, &nodes)
        vec_push(&(*node)->mutes, added);
    free(nodes.items);
    if (!added->check)
        fleet->pause = added;
    else if (!added->nodes)
        vec_push(&fleet->cluster_mutes, added);
    vec_push(&fleet->mutes, added);
    fleet->unsaved = true;
}

/* One line for each node that is named, so that it shows in the node's own history. */
static void record(struct fleet *fleet, const struct mute_command *command, const char *kind,
                   const char *text, int64_t now)
{
    struct event event = {now, kind, .check = (char *)command->check, .by = (char *)command->by};
    for (size_t i = 0; i < (command->nodes ? command->nodes->count : 1); i++) {
        event.node = command->nodes ? command->nodes->items[i]->name : NULL;
        fleet_record(fleet, event, "%s", text);
    }
}

int mutes_begin(struct fleet *fleet, const struct mute_command *command, int64_t now,
                struct err *err)
{
    const char *check = command->check;
    if (fleet->mutes.count >= MAX_MUTES && check)
        return err_set(err, "there are %d mutes already", MAX_MUTES);
    if (command->nodes && !command->nodes->count)
        return 0;
    AUTO_FREE char *nodes = command->nodes ? nodes_fold(command->nodes) : NULL;
    AUTO_FREE char *why = text_clean(xstrdup(*command->why ? command->why : "no reason given"));
    int64_t until = command->duration > 0 ? MIN(command->duration, FOREVER / 2) + now : FOREVER;
    mutes_add(fleet, &(struct mute){(char *)check, nodes, (char *)command->by, why, until});
    AUTO_FREE char *text = command->duration > 0
                               ? xformat("%s%sfor %s: %s", check ?: "", check ? " " : "",
                                         units_duration(command->duration).text, why)
                               : xstrdup(why);
    record(fleet, command, check ? "mute" : "pause", text, now);
    return 0;
}

/* Ends the mute for the nodes of the list. Returns whether it covered any of them. */
static bool narrow(struct fleet *fleet, struct mute *mute, const char *list)
{
    struct nodes named = nodes_named_by(fleet, mute), left = {0};
    const struct nodes *covered = mute->nodes ? &named : &fleet->nodes;
    vec_each (node, covered)
        if (hostlist_find(list, (*node)->name) < 0)
            vec_push(&left, *node);
    bool narrowed = left.count < covered->count;
    AUTO_FREE char *nodes = nodes_fold(&left);
    if (narrowed && left.count)
        mutes_add(fleet, &(struct mute){mute->check, nodes, mute->by, mute->why, mute->until});
    if (narrowed)
        remove_mute(fleet, mute);
    free(named.items);
    free(left.items);
    return narrowed;
}

int mutes_end(struct fleet *fleet, const struct mute_command *command, int64_t now, struct err *err)
{
    AUTO_FREE char *list = command->nodes ? nodes_fold(command->nodes) : NULL;
    bool any = false;
    for (size_t i = 0; i < fleet->mutes.count;) {
        struct mute *mute = fleet->mutes.items[i];
        bool ended = text_is(mute->check, command->check) && (!list || narrow(fleet, mute, list));
        if (ended && !list)
            remove_mute(fleet, mute);
        any |= ended;
        i = ended ? 0 : i + 1; /* the others have moved */
    }
    if (any)
        record(fleet, command, command->check ? "unmute" : "unpause",
               command->check ?: "shealth acts again", now);
    else if (command->check && (!list || *list))
        return err_set(err, "there is no mute of '%.100s'%s; 'shealth status' lists them",
                       command->check, list ? " on those nodes" : "");
    return 0;
}

void mutes_expire(struct fleet *fleet, int64_t now)
{
    for (size_t i = fleet->mutes.count; i-- > 0;) {
        struct mute *mute = fleet->mutes.items[i];
        if (now < mute->until)
            continue;
        fleet_record(fleet,
                     (struct event){now, mute->check ? "unmute" : "unpause", .check = mute->check},
                     "its time is up: %s", mute->why);
        remove_mute(fleet, mute);
    }
}

void mutes_free(struct fleet *fleet)
{
    vec_each (mute, &fleet->mutes)
        mute_free(*mute);
    free(fleet->mutes.items);
    free(fleet->cluster_mutes.items);
}
