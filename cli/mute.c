/* shealth mute, unmute, pause and unpause. Each prints what is in force afterwards. */
#include "cli/overview.h"
#include "common/log.h"

static int change(const struct invocation *invocation, char *verb, bool takes_check)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = verb;
    request.check = takes_check ? invocation->arguments[0] : "";
    AUTO_JSON json_t *reply = query_command(invocation, &request, takes_check);
    if (!reply)
        return EXIT_ERROR;
    (invocation->json ? output_json : overview_mutes)(reply);
    if (!invocation->json && !json_object_get(reply, "paused") &&
        !json_array_size(json_object_get(reply, "mutes")))
        puts("Nothing is muted or paused.");
    if (flag_field(reply, "saved"))
        return 0;
    log_warning("this is in force, but a restart would undo it: the journal cannot be written");
    return EXIT_PARTLY;
}

int command_mute(const struct invocation *invocation)
{
    return change(invocation, "mute", true);
}

int command_unmute(const struct invocation *invocation)
{
    return change(invocation, "unmute", true);
}

int command_pause(const struct invocation *invocation)
{
    return change(invocation, "pause", false);
}

int command_unpause(const struct invocation *invocation)
{
    return change(invocation, "unpause", false);
}
