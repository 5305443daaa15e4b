/* shealth why --job: was it the node? */
#include "cli/history.h"
#include "cli/jobs.h"
#include "cli/overview.h"
#include "common/clock.h"
#include "common/log.h"

enum { LABEL_WIDTH = 10, SHOWN_EVENTS = 12 };

static void print_events(const json_t *attempt)
{
    AUTO_JSON json_t *shown = json_pack("{s[]}", "events");
    size_t count = 0;
    EACH_ITEM (event, attempt, "events")
        if (count++ < SHOWN_EVENTS)
            json_array_append(json_object_get(shown, "events"), (json_t *)event);
    if (count)
        putchar('\n');
    history_print(shown);
    if (count > SHOWN_EVENTS)
        printf("...and more: shealth log %s\n", text_field(attempt, "nodes"));
}

static void print_attempt(const json_t *attempt)
{
    const json_t *elsewhere = json_object_get(attempt, "elsewhere");
    long long completed = number_field(elsewhere, "completed"),
              failed = number_field(elsewhere, "failed");
    printf("Job %s of %s: %s\n", text_field(attempt, "id"), text_field(attempt, "user"),
           jobs_ending(attempt).text);
    if (*text_field(attempt, "name"))
        output_paragraph(LABEL_WIDTH, "Name", "%s", text_field(attempt, "name"));
    output_paragraph(LABEL_WIDTH, "Ran", "on %s, from %s to %s", text_field(attempt, "nodes"),
                     units_local_time(number_field(attempt, "start") * SECOND).text,
                     units_local_time(number_field(attempt, "end") * SECOND).text);
    output_paragraph(LABEL_WIDTH, "The node?", "%s", text_field(attempt, "why"));
    if (completed || failed)
        output_paragraph(LABEL_WIDTH, "Elsewhere",
                         "of this user's jobs on other nodes within an hour of it, %lld completed "
                         "and %lld failed",
                         completed, failed);
    print_events(attempt);
    putchar('\n');
}

int command_why_job(const struct invocation *invocation)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "why-job";
    struct invocation with_id = *invocation;
    with_id.message = invocation->job;
    AUTO_JSON json_t *reply = query_command(&with_id, &request, 0);
    if (!reply)
        return EXIT_ERROR;
    if (invocation->json) {
        output_json(reply);
        return 0;
    }
    EACH_ITEM (attempt, reply, "attempts")
        print_attempt(attempt);
    if (flag_field(reply, "truncated"))
        printf("Job %s has more parts than these; name one of them.\n\n", text_field(reply, "job"));
    if (json_array_size(json_object_get(reply, "nodes")))
        puts("Now:");
    overview_nodes(reply, false);
    return 0;
}
