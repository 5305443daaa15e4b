/* The Slurm back end that calls slurmrestd. No API version spans all releases, so the newest that
 * answers a ping is used. */
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "aggregator/control/context.h"
#include "aggregator/control/http.h"
#include "aggregator/control/slurm.h"
#include "common/log.h"
#include "common/text.h"

enum {
    NEWEST_API = 45,
    FIRST_API_WITH_FLAGS = 40,
    OLDEST_API = 39,
    READ_ONLY_API = 38,
    FIRST_RELEASE_WITH_BATCHES = 2411
};
enum { MAX_SINGLE_READS = 64 }; /* beyond that, the whole table is cheaper */
enum { MAX_REQUESTS = 8, MAX_REPLY = 512 << 20 };
enum { HTTP_UNAUTHORIZED = 401, HTTP_NOT_FOUND = 404 };
/* From slurm_errno.h. The HTTP status of these differs from release to release. */
enum { SLURM_NOT_AUTHENTICATED = 1007, SLURM_NOT_AUTHORISED = 2010, SLURM_NO_SUCH_NODE = 2018 };

struct call {
    struct strings names; /* none for the whole table */
    json_t *update;       /* NULL for a read */
    slurm_read_done *read_done;
    slurm_update_done *update_done;
    void *owner;
    size_t open_requests;
    json_t *nodes;
    struct err error;
};

static struct context *context; /* of the last call */
static struct {
    int version, trying; /* version is 0 until it is known */
    bool batches;
    VEC(struct call *) waiting;
} api;

/* The file is read for each request, since tokens expire and are replaced. */
static int add_token(const char *token, char **url, struct strings *headers, struct err *err)
{
    (void)url, (void)err;
    vec_push(headers, xformat("X-SLURM-USER-TOKEN: %s", text_after(token, "SLURM_JWT=") ?: token));
    return 0;
}

static struct http_client client = {MAX_REQUESTS, MAX_REPLY, .direct = true,
                                    .use_secret = add_token};

static void request(int version, const char *resource, const char *name, struct http_call call)
{
    const char *base = config_text(&context->setup->config, "SlurmRestUrl") ?: "";
    call.unix_socket = text_after(base, "unix:");
    base = call.unix_socket ? "http://localhost" : base;
    char *escaped = must(curl_easy_escape(NULL, name, 0));
    int length = (int)strlen(base) - (*base && base[strlen(base) - 1] == '/');
    /* Without this, FUTURE nodes are left out: a node becomes one if its name does not resolve. */
    bool with_flags = !call.body && version >= FIRST_API_WITH_FLAGS && text_after(resource, "node");
    AUTO_FREE char *url =
        xformat("%.*s/slurm/v0.0.%d/%s%s%s", length, base, version, resource, escaped,
                with_flags ? "?flags=ALL&flags=DETAIL&flags=MIXED&flags=FUTURE" : "");
    curl_free(escaped);
    AUTO_FREE char *user = xformat("X-SLURM-USER-NAME: %s",
                                   slurm_conf_get(&context->setup->slurm, "SlurmUser", "root"));
    call.client = &client;
    call.url = url;
    call.secret_file = config_text(&context->setup->config, "SlurmRestTokenFile");
    call.header = call.secret_file ? user : NULL;
    call.timeout = call.timeout ?: SLURM_TIMEOUT;
    http_send(context, &call);
}

static json_int_t error_number_of(const json_t *document)
{
    return json_integer_value(
        json_object_get(json_array_get(json_object_get(document, "errors"), 0), "error_number"));
}

static void explain_failure(const struct http_reply *reply, const json_t *document, struct err *err)
{
    const json_t *first = json_array_get(json_object_get(document, "errors"), 0);
    json_int_t number = error_number_of(document);
    if (number == SLURM_NOT_AUTHORISED)
        err_set(err, SLURM_NO_RIGHT ": only a token of SlurmUser or root may change nodes");
    else if (number == SLURM_NOT_AUTHENTICATED || reply->status == HTTP_UNAUTHORIZED)
        err_set(err, "the token is refused; is SlurmRestTokenFile set, and its token still valid?");
    else if (number)
        err_set(err, "%.200s (error %d)", json_string_value(json_object_get(first, "error")) ?: "",
                (int)number);
    else
        err_set(err, "%s", reply->error ?: "the answer is not what we expect");
    err_wrap(err, "slurmrestd");
}

/* Kept in the node's object, so that it lasts as long as the row. */
static const char *joined(json_t *node, const char *key, const char *separator)
{
    AUTO_STRINGS struct strings words = {0};
    const json_t *list = json_object_get(node, key);
    for (size_t i = 0; i < json_array_size(list); i++)
        strings_add(&words, json_string_value(json_array_get(list, i)) ?: "?");
    AUTO_FREE char *text = strings_join(&words, separator);
    json_object_set_new(node, key, json_string(text));
    return json_string_value(json_object_get(node, key));
}

/* From v0.0.40 on, a number that may be unset is an object. */
static int64_t time_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return (int64_t)(uint32_t)json_integer_value(json_object_get(value, "number") ?: value) *
           SECOND;
}

static struct slurm_row row_of(json_t *node)
{
    AUTO_FREE char *reason = xstrdup(json_string_value(json_object_get(node, "reason")) ?: "");
    json_object_set_new(node, "reason", json_string(slurm_reason_in_one_line(reason)));
    return (struct slurm_row){
        .name = json_string_value(json_object_get(node, "name")) ?: "",
        .state = joined(node, "state", "+") ?: "",
        .reason = json_string_value(json_object_get(node, "reason")) ?: "",
        .reason_user = json_string_value(json_object_get(node, "reason_set_by_user")),
        .reason_time = time_of(node, "reason_changed_at"),
        .partitions = joined(node, "partitions", ","),
        .address = json_string_value(json_object_get(node, "address")),
        .port = (uint16_t)json_integer_value(json_object_get(node, "port")),
    };
}

static void conclude(struct call *call)
{
    const char *error = *call->error.text ? call->error.text : NULL;
    struct slurm_rows rows = {0};
    for (size_t i = 0; !error && i < json_array_size(call->nodes); i++)
        vec_push(&rows, row_of(json_array_get(call->nodes, i)));
    if (call->update)
        call->update_done(error, call->owner);
    else
        call->read_done(&rows, !call->names.count, error, call->owner);
    free(rows.items);
    strings_free(&call->names);
    json_decref(call->update);
    json_decref(call->nodes);
    free(call);
}

static void on_reply(const struct http_reply *reply, void *owner)
{
    struct call *call = owner;
    json_t *document = json_loadb(reply->body, reply->size, 0, NULL);
    json_t *nodes = json_object_get(document, "nodes");
    json_int_t number = error_number_of(document);
    bool merely_absent = !call->update && number == SLURM_NO_SUCH_NODE;
    if ((reply->error || number || !(call->update ? document : nodes)) && !merely_absent &&
        !*call->error.text)
        explain_failure(reply, document, &call->error);
    if (reply->status == HTTP_NOT_FOUND || !reply->status) /* Slurm may have been upgraded */
        api.version = 0;
    json_array_extend(call->nodes, nodes);
    json_decref(document);
    if (--call->open_requests == 0)
        conclude(call);
}

static void send_requests(struct call *call)
{
    struct http_call http = {.body = call->update,
                             .changes_slurm = call->update != NULL,
                             .done = on_reply,
                             .owner = call};
    bool as_one = !call->names.count || (call->update && api.batches);
    call->open_requests = as_one ? 1 : call->names.count;
    if (!as_one) {
        vec_each (name, &call->names)
            request(api.version, "node/", *name, http);
        return;
    }
    if (call->update) {
        json_t *names = json_array();
        vec_each (name, &call->names)
            json_array_append_new(names, json_string(*name));
        json_object_set_new(call->update, "name", names);
    }
    http.timeout = call->update ? SLURM_TIMEOUT : SLURM_TABLE_TIMEOUT;
    request(api.version, "nodes", "", http);
}

static void end_discovery(const struct err *failure)
{
    __auto_type waiting = api.waiting;
    memset(&api.waiting, 0, sizeof api.waiting);
    api.trying = 0;
    vec_each (call, &waiting) {
        (*call)->error = *failure;
        (*failure->text ? conclude : send_requests)(*call);
    }
    free(waiting.items);
}

static void ping(int version);

static void on_ping(const struct http_reply *reply, void *owner)
{
    (void)owner;
    if (reply->status == HTTP_NOT_FOUND && api.trying > READ_ONLY_API) {
        ping(api.trying - 1);
        return;
    }
    CLEANUP(json_decrefp) json_t *document = json_loadb(reply->body, reply->size, 0, NULL);
    const json_t *meta = json_object_get(document, "meta");
    const char *release = json_string_value(json_object_get(
        json_object_get(meta, "slurm") ?: json_object_get(meta, "Slurm"), "release"));
    struct err failure = {0};
    if (reply->status == HTTP_NOT_FOUND) {
        err_set(&failure,
                "slurmrestd offers no API version from v0.0.%d to v0.0.%d at SlurmRestUrl",
                OLDEST_API, NEWEST_API);
    } else if (!release) {
        explain_failure(reply, document, &failure);
    } else if (api.trying < OLDEST_API) {
        err_set(
            &failure,
            "slurmrestd %.20s cannot update nodes; remove SlurmRestUrl, so that scontrol is used",
            release);
    } else {
        char *month = NULL;
        long year = strtol(release, &month, 10);
        api.batches = *month && year % 100 * 100 + strtol(month + 1, NULL, 10) % 100 >=
                                    FIRST_RELEASE_WITH_BATCHES;
        api.version = api.trying;
        log_info("slurmrestd %.20s, API v0.0.%d", release, api.version);
    }
    end_discovery(&failure);
}

static void ping(int version)
{
    api.trying = version;
    request(version, "ping", "", (struct http_call){.done = on_ping});
}

static void begin(struct context *shared, struct call settings, const struct nodes *nodes)
{
    context = shared;
    struct call *call = xcalloc(1, sizeof *call);
    *call = settings;
    call->nodes = json_array();
    for (size_t i = 0; nodes && i < nodes->count; i++)
        strings_add(&call->names, nodes->items[i]->name);
    if (api.version) {
        send_requests(call);
        return;
    }
    vec_push(&api.waiting, call);
    if (!api.trying)
        ping(NEWEST_API);
}

static void read_nodes(struct context *shared, const struct nodes *nodes, slurm_read_done *done,
                       void *owner)
{
    begin(shared, (struct call){.read_done = done, .owner = owner},
          nodes && nodes->count <= MAX_SINGLE_READS ? nodes : NULL);
}

static void update_nodes(struct context *shared, const struct nodes *nodes, const char *state,
                         const char *reason, slurm_update_done *done, void *owner)
{
    json_t *update = must(
        json_pack("{so* ss*}", "state", state ? json_pack("[s]", state) : NULL, "reason", reason));
    begin(shared, (struct call){.update = update, .update_done = done, .owner = owner}, nodes);
}

static slurm_start_done *start_done;

static void on_statistics(const struct http_reply *reply, void *owner)
{
    (void)owner;
    CLEANUP(json_decrefp) json_t *document = json_loadb(reply->body, reply->size, 0, NULL);
    start_done(time_of(json_object_get(document, "statistics"), "req_time_start"));
}

static void ask_start(struct context *shared, slurm_start_done *done)
{
    context = shared;
    start_done = done;
    request(api.version ?: NEWEST_API, "diag", "", (struct http_call){.done = on_statistics});
}

const struct slurm_backend slurm_rest = {read_nodes, update_nodes, ask_start};
