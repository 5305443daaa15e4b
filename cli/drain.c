/* shealth drain and shealth resume. */
#include "cli/folding.h"
#include "cli/query.h"
#include "common/text.h"

static void print_outcomes(const json_t *reply)
{
    AUTO_FOLDING struct folding folding = {0};
    EACH_ITEM (node, reply, "nodes")
        folding_add(
            &folding, text_field(node, "node"), "",
            (const char *[FOLD_COLUMNS]){text_field(node, "outcome"), text_field(node, "why")});
    vec_each (fold, &folding.folds) {
        AUTO_FREE char *nodes = hostlist_fold(&fold->nodes);
        output_paragraph(0, "", "%s %s%s%s", fold->cells[0], nodes, *fold->cells[1] ? ": " : "",
                         fold->cells[1]);
    }
    if (!folding.folds.count)
        puts("No nodes were named, so nothing was changed.");
    if (flag_field(reply, "needs_yes"))
        puts("That is a large change, so nothing was done. Add --yes to go ahead.");
}

static int change(const struct invocation *invocation, char *verb)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = verb;
    AUTO_JSON json_t *reply = query_command(invocation, &request, 0);
    if (!reply)
        return EXIT_ERROR;
    (invocation->json ? output_json : print_outcomes)(reply);
    bool failed = false, skipped = flag_field(reply, "needs_yes"), forceable = false;
    EACH_ITEM (node, reply, "nodes") {

        failed |= text_is(text_field(node, "outcome"), "failed");
        skipped |= text_is(text_field(node, "outcome"), "skipped");
        forceable |= flag_field(node, "forceable");
    }
    if (forceable && !invocation->json)
        puts(text_is(verb, "drain")
                 ? "--force takes their drains over."
                 : "--force also resumes nodes that still fail or are someone else's.");
    return failed ? EXIT_ERROR : skipped ? EXIT_PARTLY : 0;
}

int command_drain(const struct invocation *invocation)
{
    return change(invocation, "drain");
}

int command_resume(const struct invocation *invocation)
{
    return change(invocation, "resume");
}
