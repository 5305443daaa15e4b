/* shealth why: one node on one screen. */
#include "cli/diff.h"
#include "cli/history.h"
#include "cli/jobs.h"
#include "cli/overview.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"

enum { LABEL_WIDTH = 10 };

static struct short_text duration_field(const json_t *object, const char *key)
{
    const json_t *seconds = json_object_get(object, key);
    return seconds ? units_duration((int64_t)(json_number_value(seconds) * SECOND))
                   : (struct short_text){"never"};
}

static void print_contact(const json_t *reply)
{
    const char *absence = text_field(reply, "detail");
    if (*absence)
        output_paragraph(LABEL_WIDTH, "Contact", "%s", absence);
    if (!number_field(reply, "heard_at"))
        return;
    output_paragraph(
        LABEL_WIDTH, *absence ? "" : "Contact", "%s at %s, last heard %s ago; it reports every %s",
        flag_field(reply, "hook_only") ? "hook, with no agent," : "agent",
        text_field(reply, "address"), overview_age(reply, number_field(reply, "heard_at")).text,
        duration_field(json_object_get(reply, "limits"), "interval").text);
}

static void print_checks(const json_t *reply)
{
    AUTO_STRINGS struct strings passed = {0};
    const char *label = *text_field(reply, "detail") ? "Last seen" : "Checks";
    EACH_ITEM (check, reply, "checks") {
        if (text_is(text_field(check, "status"), "ok")) {
            strings_add(&passed, text_field(check, "name"));
            continue;
        }
        char limits[128] = "";
        if (json_object_get(check, "grace"))
            text_format(limits, sizeof limits, "; Grace %s, Timeout %s",
                        duration_field(check, "grace").text, duration_field(check, "timeout").text);
        output_paragraph(LABEL_WIDTH, label, "%s %s for %s: %s (%s)%s%s%s",
                         text_field(check, "name"), text_field(check, "status"),
                         overview_age(reply, number_field(check, "since")).text,
                         text_field(check, "summary"), text_field(check, "detail"), limits,
                         flag_field(check, "consequence") ? "; follows from another failure" : "",
                         flag_field(check, "muted") ? "; muted" : "");
        label = "";
    }
    AUTO_FREE char *names = strings_join(&passed, ", ");
    if (passed.count)
        output_paragraph(LABEL_WIDTH, label, "ok: %s", names);
}

static void print_slurm(const json_t *reply)
{
    const json_t *slurm = json_object_get(reply, "slurm");
    const char *owner = text_field(slurm, "drained_by");
    if (!number_field(slurm, "read_at")) {
        output_paragraph(LABEL_WIDTH, "Slurm", "not read yet");
        return;
    }
    output_paragraph(LABEL_WIDTH, "Slurm", "%s, read %s ago%s%s", text_field(slurm, "state"),
                     overview_age(reply, number_field(slurm, "read_at")).text,
                     *owner ? "; drained by " : "",
                     text_is(owner, "other") ? "someone else" : owner);
    if (*text_field(slurm, "reason"))
        output_paragraph(LABEL_WIDTH, "", "%s", text_field(slurm, "reason"));
}

static void print_limits(const json_t *reply)
{
    const json_t *limits = json_object_get(reply, "limits"),
                 *budget = json_object_get(limits, "budget");
    char used[256] = "";
    if (budget)
        text_format(used, sizeof used, ", MaxDrained %d of %d used in partition %s",
                    (int)number_field(budget, "used"), (int)number_field(budget, "max"),
                    text_field(budget, "partition"));
    output_paragraph(LABEL_WIDTH, "Limits", "Mode %s, ResumeDelay %s%s",
                     text_field(json_object_get(limits, "mode") ? limits : reply, "mode"),
                     duration_field(limits, "resume_delay").text, used);
}

int command_why(const struct invocation *invocation)
{
    if (!invocation->job == !invocation->argument_count) {
        log_error("usage: shealth why [OPTIONS] NODE, or shealth why --job ID");
        return EXIT_ERROR;
    }
    if (invocation->job)
        return command_why_job(invocation);
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    request.command = "why";
    AUTO_JSON json_t *reply = query_command(invocation, &request, 0);
    if (!reply)
        return EXIT_ERROR;
    if (invocation->json) {
        output_json(reply);
        return 0;
    }
    const json_t *action = json_object_get(reply, "action");
    const char *status = text_field(reply, "status"), *summary = text_field(action, "summary");
    printf("%s: %s%s%s%s%s\n", text_field(reply, "node"), output_colour(status), status,
           output_colour_end(), *summary ? ", " : "", summary);
    output_paragraph(LABEL_WIDTH, "Why", "%s", text_field(action, "why"));
    output_paragraph(LABEL_WIDTH, "Next", "%s", text_field(action, "next"));
    print_checks(reply);
    EACH_ITEM (event, reply, "at_onset")
        output_paragraph(LABEL_WIDTH,
                         text_is(text_field(event, "event"), "jobs") ? "Jobs" : "Files", "%s",
                         text_field(event, "text"));
    diff_print_node(reply, LABEL_WIDTH);
    print_contact(reply);
    print_slurm(reply);
    print_limits(reply);
    EACH_ITEM (notice, reply, "notices")
        output_paragraph(LABEL_WIDTH, "Also", "%s (%s)", text_field(notice, "summary"),
                         text_field(notice, "detail"));
    if (json_array_size(json_object_get(reply, "events")))
        putchar('\n');
    history_print(reply);
    return 0;
}
