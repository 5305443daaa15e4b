/* A person's mute, unmute, pause and unpause. They take effect even if the journal cannot be
 * written: someone who pauses shealth at that moment needs it to stop. */
#include <stdlib.h>

#include "aggregator/api/describe.h"
#include "aggregator/api/request.h"
#include "aggregator/core/mutes.h"
#include "common/text.h"

struct saving {
    struct caller caller;
    const struct fleet *fleet;
};

static void on_saved(const char *error, void *owner)
{
    AUTO_FREE struct saving *saving = owner;
    const struct mute *pause = saving->fleet->pause;
    struct reply reply = reply_begin(&saving->caller, "mutes");
    vec_each (mute, &saving->fleet->mutes)
        if (*mute != pause)
            reply_add(&reply, describe_mute(*mute));
    reply_end(&reply, json_pack("{so* sb}", "paused", pause ? describe_mute(pause) : NULL, "saved",
                                !error));
}

typedef int mute_change(struct fleet *, const struct mute_command *, int64_t, struct err *);

static int carry_out(struct request *request, mute_change *change, const char *check,
                     struct err *err)
{
    const struct mute_command command = {check, request->selected ? &request->nodes : NULL,
                                         request->admin, request->fields->text,
                                         request->fields->duration};
    if (!check && request->selected)
        return err_set(err, "a pause is for all nodes");
    if (change(request->fleet, &command, request->now, err) < 0)
        return -1;
    struct saving *saving = xcalloc(1, sizeof *saving);
    *saving = (struct saving){request->caller, request->fleet};
    store_save(request->context->store, on_saved, saving);
    return 0;
}

/* A mistyped name would mute nothing, and its owner would learn that from a drain. */
static int require_known_check(const struct fleet *fleet, const char *check, struct err *err)
{
    struct spelling spelling = {.typed = check};
    spelling_offer(&spelling, "all");
    for (const struct check_type *const *type = check_types; *type; type++)
        spelling_offer(&spelling, (*type)->name);
    vec_each (known, &fleet->checks)
        spelling_offer(&spelling, (*known)->name);
    return text_is(spelling.best, check)
               ? 0
               : err_set(err, "no node runs a check named '%.100s'; did you mean %s?", check,
                         spelling.best);
}

int admin_mute(struct request *request, struct err *err)
{
    if (request->fields->duration <= 0 || !*request->fields->text)
        return err_set(err, "say for how long and why: --for 4h -m TEXT");
    if (require_known_check(request->fleet, request->fields->check, err) < 0)
        return -1;
    return carry_out(request, mutes_begin, request->fields->check, err);
}

int admin_unmute(struct request *request, struct err *err)
{
    return carry_out(request, mutes_end, request->fields->check, err);
}

int admin_pause(struct request *request, struct err *err)
{
    return carry_out(request, mutes_begin, NULL, err);
}

int admin_unpause(struct request *request, struct err *err)
{
    return carry_out(request, mutes_end, NULL, err);
}
