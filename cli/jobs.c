/* shealth jobs: each node's jobs beside its peers', suspects first. */
#include "cli/jobs.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "common/units.h"

enum { SHOWN_NODES = 20, SHOWN_IDS = 6 };

static struct short_text count_field(const json_t *object, const char *key)
{
    struct short_text out;
    text_format(out.text, sizeof out.text, "%lld", (long long)number_field(object, key));
    return out;
}

static struct short_text time_field(const json_t *object, const char *key)
{
    int64_t seconds = number_field(object, key);
    return seconds ? units_local_time(seconds * SECOND) : (struct short_text){"-"};
}

struct job_ending jobs_ending(const json_t *job)
{
    struct job_ending out;
    const char *code = text_field(job, "exit_code");
    bool tells = *code && !text_is(code, "0:0");
    text_format(out.text, sizeof out.text, "%s%s%s", text_field(job, "state"), tells ? " " : "",
                tells ? code : "");
    if (number_field(job, "start"))
        text_append(
            out.text, sizeof out.text, " after %s",
            units_duration((number_field(job, "end") - number_field(job, "start")) * SECOND).text);
    return out;
}

static void print_suspects(const json_t *document, bool from_file)
{
    struct libscols_table *table =
        from_file
            ? table_new("SUSPECT", "STATUS", "FAILED", "USERS", "SINCE", "JOBS", "CLEARED", NULL)
            : table_new("SUSPECT", "STATUS", "FAILED", "USERS", "SINCE", "JOBS", NULL);
    table_align_right(table, "FAILED", "USERS", NULL);
    EACH_ITEM (suspect, document, "suspects") {
        char ids[256] = "";
        size_t shown = 0;
        EACH_ITEM (id, suspect, "job_ids")
            if (shown < SHOWN_IDS)
                text_append(ids, sizeof ids, "%s%s", shown++ ? "," : "", json_string_value(id));
        if (shown && (int64_t)shown < number_field(suspect, "failed"))
            text_append(ids, sizeof ids, ",...");
        table_add(table, text_field(suspect, "node"), text_field(suspect, "status"),
                  count_field(suspect, "failed").text, count_field(suspect, "users").text,
                  time_field(suspect, "since").text, shown ? ids : "-",
                  time_field(suspect, "cleared_at").text);
    }
    table_print(table);
}

static void print_headline(const json_t *document)
{
    size_t jobs = (size_t)number_field(document, "jobs");
    size_t suspects = json_array_size(json_object_get(document, "suspects"));
    printf("%zu job%s%s", jobs, text_plural(jobs),
           flag_field(document, "own_jobs_only") ? " of yours" : "");
    if (number_field(document, "since"))
        printf(" from %s to %s", time_field(document, "since").text,
               time_field(document, "until").text);
    if (suspects)
        printf(": %zu node%s failed jobs whose users succeeded elsewhere.\n\n", suspects,
               text_plural(suspects));
    else
        puts(": no node is suspect.");
}

static struct short_text share_failed(const json_t *tally)
{
    struct short_text out = {"-"};
    double failed = (double)number_field(tally, "failed");
    double all = failed + (double)number_field(tally, "completed");
    if (all > 0)
        text_format(out.text, sizeof out.text, "%.0f%%", 100 * failed / all);
    return out;
}

static void print_nodes(const json_t *reply, bool all)
{
    struct libscols_table *table = table_new("NODE", "STATUS", "JOBS", "COMPLETED", "FAILED",
                                             "QUICKLY", "FAILED%", "PEERS%", NULL);
    table_align_right(table, "JOBS", "COMPLETED", "FAILED", "QUICKLY", "FAILED%", "PEERS%", NULL);
    size_t count = 0;
    EACH_ITEM (node, reply, "nodes")
        if (count++ < SHOWN_NODES || all)
            table_add(table, text_field(node, "node"), text_field(node, "status"),
                      count_field(node, "jobs").text, count_field(node, "completed").text,
                      count_field(node, "failed").text, count_field(node, "failed_quickly").text,
                      share_failed(node).text, share_failed(json_object_get(node, "peers")).text);
    if (count)
        putchar('\n');
    table_print(table);
    if (count > SHOWN_NODES && !all)
        printf("...and %zu more, which fail less; --all shows them.\n", count - SHOWN_NODES);
}

static void print_recent(const json_t *reply)
{
    struct libscols_table *table = table_new("JOB", "USER", "NODES", "ENDED", "HOW", "NAME", NULL);
    EACH_ITEM (job, reply, "recent")
        table_add(table, text_field(job, "id"), text_field(job, "user"), text_field(job, "nodes"),
                  time_field(job, "end").text, jobs_ending(job).text, text_field(job, "name"));
    if (json_array_size(json_object_get(reply, "recent")))
        putchar('\n');
    table_print(table);
}

static json_t *judge_file(const struct invocation *invocation)
{
    struct period period;
    struct err err;
    json_t *document = NULL;
    if (invocation->argument_count)
        err_set(&err, "--sacct judges all the nodes of one file; join files with cat");
    else if (period_read(invocation, clock_wall(), &period, &err) == 0)
        document = jobs_judge_file(invocation->sacct, &period, &err);
    if (!document)
        log_error("%s", err.text);
    return document;
}

static json_t *ask_aggregator(const struct invocation *invocation)
{
    Shealth__Request request = SHEALTH__REQUEST__INIT;
    struct period period;
    struct err err;
    if (period_read(invocation, clock_wall(), &period, &err) < 0) {
        log_error("%s", err.text);
        return NULL;
    }
    request.command = "jobs";
    request.since = period.since;
    request.until = period.until;
    struct invocation rest = *invocation;
    rest.since = NULL;
    return query_command(&rest, &request, 0);
}

int command_jobs(const struct invocation *invocation)
{
    AUTO_JSON json_t *reply =
        invocation->sacct ? judge_file(invocation) : ask_aggregator(invocation);
    if (!reply)
        return EXIT_ERROR;
    if (invocation->json) {
        output_json(reply);
        return 0;
    }
    print_headline(reply);
    print_suspects(reply, invocation->sacct);
    print_nodes(reply, invocation->all || invocation->argument_count);
    print_recent(reply);
    if (flag_field(reply, "off"))
        puts("Check=jobs Action=off is set, so no jobs are recorded.");
    else if (!invocation->sacct && !json_array_size(json_object_get(reply, "sources")))
        puts("Nothing has told shealth how jobs end; 'shealth doctor' checks how that is set up.");
    return 0;
}
