#include "aggregator/outputs/metrics.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "aggregator/outputs/http_server.h"
#include "aggregator/standby/standby.h"
#include "common/text.h"

#define PAGE_LIFE (SECOND / 2) /* anyone may ask, and each new page costs a review */

static struct context *context;
static const struct fleet *fleet;

static struct {
    struct http_server *http;
    struct MHD_Response *page, *not_found;
    int64_t page_made_at;
    double drains, resumes;
} server;

void metrics_count(const struct event *event)
{
    server.drains += text_is(event->kind, "drain") && text_is(event->by, "shealth");
    server.resumes += text_is(event->kind, "resume") && text_is(event->by, "shealth");
}

static void declare(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP shealth_%s %s\n# TYPE shealth_%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

static void single(FILE *out, const char *name, double value, const char *help)
{
    declare(out, name, help);
    fprintf(out, "shealth_%s %.15g\n", name, value);
}

static void add(json_t *counts, const char *key, json_int_t amount)
{
    json_object_set_new(counts, key,
                        json_integer(json_integer_value(json_object_get(counts, key)) + amount));
}

/* One series for each key. Takes the counts over. */
static void family(FILE *out, const char *name, const char *label, json_t *counts, const char *help)
{
    const char *key = NULL;
    json_t *count = NULL;
    declare(out, name, help);
    json_object_foreach (counts, key, count) {
        /* Cleaned text has only the two characters to escape that JSON has too. */
        CLEANUP(json_decrefp) json_t *text = json_string(key);
        AUTO_FREE char *quoted = must(json_dumps(text, JSON_ENCODE_ANY));
        fprintf(out, "shealth_%s{%s=%s} %lld\n", name, label, quoted, json_integer_value(count));
    }
    json_decref(counts);
}

static void write_nodes(FILE *out, int64_t now)
{
    json_int_t by_status[STATUS_COUNT] = {0}, automatic = 0, manual = 0, others = 0,
               observed_only = 0;
    int64_t oldest = now;
    vec_each (entry, &fleet->nodes) {
        const struct node *node = *entry;
        if (!node_exists(node))
            continue;
        by_status[node_status(node)]++;
        automatic += ownership_is_ours(node) && !node->claim->by;
        manual += ownership_is_ours(node) && node->claim->by;
        others += ownership_is_theirs(node);
        observed_only += node->claim && node->claim->observed_only;
        oldest = node->contact.live ? MIN(oldest, node->contact.heard_at) : oldest;
    }
    json_t *statuses = json_object();
    for (enum status status = 0; status < STATUS_COUNT; status++)
        add(statuses, status_name(status), by_status[status]);
    family(out, "nodes", "status", statuses, "Nodes by status.");
    family(out, "drained_nodes", "by",
           json_pack("{sI sI sI}", "shealth", automatic, "person", manual, "other", others),
           "Drained nodes: automatically, by shealth drain, or outside shealth.");
    single(out, "would_drain_nodes", (double)observed_only,
           "Nodes that Mode=enforce would have drained.");
    single(out, "oldest_report_age_seconds", (double)(now - oldest) / SECOND,
           "Longest time since a node that is not silent was heard.");
}

static void write_troubles(FILE *out, int64_t now)
{
    static const char *const holds[] = {
        "budget",   "incident",     "shared",   "muted",  "paused",   "spared",      "cloud",
        "flapping", "needs-resume", "conflict", "asleep", "no-proof", "test-failed", "cannot-test"};
    json_t *failing = json_object(), *warning = json_object(), *held = json_object();
    for (size_t i = 0; i < LENGTH(holds); i++)
        add(held, holds[i], 0);
    vec_each (node, &fleet->troubled) {
        struct explanation words;
        explain(fleet, *node, now, &words);
        if (json_object_get(held, words.code))
            add(held, words.code, 1);
        vec_each (finding, &(*node)->findings) {
            enum health health = (*node)->contact.live ? finding_health(finding) : HEALTH_OK;
            if (health == HEALTH_FAIL || health == HEALTH_WARN)
                add(health == HEALTH_FAIL ? failing : warning, finding->check->name, 1);
        }
    }
    family(out, "failing_nodes", "check", failing, "Nodes on which the check fails.");
    family(out, "warning_nodes", "check", warning, "Nodes on which the check warns.");
    family(out, "held_nodes", "why", held, "Nodes whose drain or resume is held back.");
}

static void write_cluster(FILE *out, int64_t now)
{
    json_t *incidents = json_object(), *notices = json_object();
    vec_each (incident, &fleet->incidents)
        add(incidents, (*incident)->check->name, (json_int_t)(*incident)->nodes.count);
    vec_each (notice, &fleet->notices)
        add(notices, notice->name, notice->result.status);
    single(out, "incidents", (double)fleet->incidents.count, "Open incidents.");
    family(out, "incident_nodes", "check", incidents, "Nodes that fail in each open incident.");
    family(out, "controller_status", "name", notices,
           "The controller and the aggregator: 0 ok, 1 warn, 2 fail.");
    single(out, "enforcing", fleet->settings.enforce, "1 with Mode=enforce, 0 with Mode=observe.");
    single(out, "paused", fleet->pause != NULL, "1 while shealth is paused.");
    single(out, "drains_total", server.drains, "Automatic drains.");
    single(out, "resumes_total", server.resumes, "Automatic resumes.");
    single(out, "slurm_errors_total", (double)context->slurm_errors, "Calls to Slurm that failed.");
    single(out, "slurm_data_age_seconds",
           (double)(now - (fleet->table_read_at ?: fleet->listening_since)) / SECOND,
           "Time since Slurm's node table was read.");
    family(out, "build_info", "version", json_pack("{si}", VERSION, 1),
           "The aggregator's version.");
}

static void write_aggregators(FILE *out)
{
    CLEANUP(json_decrefp) json_t *aggregators = standby_describe();
    json_t *ready = json_object(), *aggregator = NULL;
    size_t i = 0;
    json_array_foreach (aggregators, i, aggregator) {
        const char *state = json_string_value(json_object_get(aggregator, "state"));
        if (text_list_has("ready,unready", state))
            add(ready, json_string_value(json_object_get(aggregator, "host")),
                text_is(state, "ready"));
    }
    single(out, "active", !standby_refusal(), "1 on the active aggregator, 0 on a standby.");
    family(out, "standby_ready", "host", ready, "1 if the standby on that host could take over.");
}

static struct MHD_Response *response_of(const char *text)
{
    return http_response("text/plain; version=0.0.4; charset=utf-8", text, strlen(text));
}

static struct MHD_Response *current_page(void)
{
    int64_t now = clock_steady();
    if (now - server.page_made_at < PAGE_LIFE)
        return server.page;
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    write_aggregators(out);
    if (context->store) {
        context->review();
        write_nodes(out, now);
        write_troubles(out, now);
        write_cluster(out, now);
    }
    fclose_at(&out);
    MHD_destroy_response(server.page);
    server.page_made_at = clock_steady();
    return server.page = response_of(text);
}

static http_result answer(struct MHD_Connection *connection, const char *method, const char *path,
                          void **state)
{
    (void)state;
    if (text_is(path, "/metrics") && text_list_has("GET,HEAD", method))
        return MHD_queue_response(connection, MHD_HTTP_OK, current_page());
    server.not_found = server.not_found ?: response_of("shealth serves only GET /metrics\n");
    return MHD_queue_response(connection, MHD_HTTP_NOT_FOUND, server.not_found);
}

int metrics_start(struct context *shared, struct err *err)
{
    static const struct http_service service = {"MetricsListen", answer, .default_host = "0.0.0.0"};
    context = shared;
    fleet = shared->fleet;
    return http_server_start(context, &service, &server.http, err);
}

void metrics_stop(void)
{
    http_server_stop(server.http);
    MHD_destroy_response(server.page);
    MHD_destroy_response(server.not_found);
}
