#include "aggregator/outputs/web_api.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aggregator/api/request.h"
#include "common/text.h"

/* An answer is kept for this many times as long as it took, so it costs 1% of a core at most,
 * unless that would leave it too old. */
enum { LIFE_FACTOR = 100 };
enum { MAX_KEPT = 64, MAX_UNDER_WAY = 24, MAX_BYTES = 16 << 20 };
#define SHORTEST_LIFE SECOND
#define LARGEST_NUMBER UINT32_MAX

static const struct route {
    const char *command;
    int64_t longest_life;
    const char *private_data; /* the word that hides it, besides those that hide everything */
} routes[] = {
    {"overview", 3 * SECOND},     {"map", 3 * SECOND},   {"why", 3 * SECOND},
    {"log", 5 * SECOND, "event"}, {"diff", 30 * SECOND}, {"report", 2 * MINUTE, "event"},
    {"jobs", MINUTE, "job"},
};

struct answer {
    const struct route *route;
    void *key; /* the request, packed */
    size_t key_size;
    int64_t began_at, good_until;
    FILE *stream; /* while it is being written */
    char *text;
    size_t size;
    unsigned status;
    struct MHD_Response *response; /* NULL until it is whole */
    VEC(struct MHD_Connection *) waiting;
    unsigned users; /* the list, the handler, and each connection */
};

static struct {
    struct http_server *server;
    VEC(struct answer *) kept;
    size_t under_way, bytes;
    bool stopped;
} api;

void web_api_forget(void *state)
{
    struct answer *answer = state;
    if (--answer->users)
        return;
    api.bytes -= answer->size;
    MHD_destroy_response(answer->response);
    free(answer->waiting.items);
    free(answer->key);
    free(answer);
}

static void resume_waiting(struct answer *answer)
{
    vec_each (connection, &answer->waiting)
        MHD_resume_connection(*connection);
    if (answer->waiting.count)
        http_server_wake(api.server);
    answer->waiting.count = 0;
}

static void finish(struct answer *answer, unsigned status, const char *refusal)
{
    int64_t now = clock_steady();
    int64_t life = MAX((now - answer->began_at) * LIFE_FACTOR, SHORTEST_LIFE);
    fclose_at(&answer->stream);
    answer->status = status;
    answer->response =
        refusal ? web_refusal(refusal) : web_response(WEB_JSON, answer->text, answer->size);
    answer->good_until = refusal ? now : now + MIN(life, answer->route->longest_life);
    free(answer->text);
    api.bytes += answer->size;
    api.under_way--;
    resume_waiting(answer);
    web_api_forget(answer);
}

static void on_piece(void *owner, const char *json, size_t size, bool last)
{
    struct answer *answer = owner;
    fwrite(json, 1, size, answer->stream);
    if (last)
        finish(answer, MHD_HTTP_OK, NULL);
}

static void on_refusal(void *answer, const char *cause, bool try_again)
{
    finish(answer, try_again ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_BAD_REQUEST, cause);
}

/* Drops those that are too old and, while there are too many, the oldest of the others. */
static void tidy(int64_t now)
{
    size_t kept = 0, left = api.kept.count;
    vec_each (answer, &api.kept) {
        bool crowded = left >= MAX_KEPT || api.bytes > MAX_BYTES;
        if ((*answer)->response && (crowded || now >= (*answer)->good_until)) {
            web_api_forget(*answer);
            left--;
        } else {
            api.kept.items[kept++] = *answer;
        }
    }
    api.kept.count = kept;
}

/* Finds one, or begins it. NULL if too much is asked at once. */
static struct answer *answer_to(struct context *context, const struct route *route,
                                const Shealth__Request *fields)
{
    size_t key_size = shealth__request__get_packed_size(fields);
    AUTO_FREE uint8_t *key = xcalloc(key_size, 1);
    shealth__request__pack(fields, key);
    tidy(clock_steady());
    vec_each (answer, &api.kept)
        if ((*answer)->key_size == key_size && memcmp((*answer)->key, key, key_size) == 0)
            return *answer;
    if (api.under_way >= MAX_UNDER_WAY || api.bytes > MAX_BYTES)
        return NULL;
    struct answer *answer = vec_push(&api.kept, xcalloc(1, sizeof *answer));
    *answer = (struct answer){route, key, key_size, clock_steady(), .users = 2};
    key = NULL;
    answer->stream = must(open_memstream(&answer->text, &answer->size));
    api.under_way++;
    request_serve(context, &(struct caller){UID_ANYONE, answer, on_piece, on_refusal}, fields);
    return answer;
}

static char *text_argument(struct MHD_Connection *connection, const char *name)
{
    return (char *)(MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name) ?: "");
}

/* Times are in seconds. */
static int read_fields(struct MHD_Connection *connection, Shealth__Request *fields, struct err *err)
{
    enum { SINCE, UNTIL, AGE, INCIDENT, LIMIT };
    static const char *const names[] = {"since", "until", "age", "incident", "limit"};
    int64_t numbers[LENGTH(names)];
    for (size_t i = 0; i < LENGTH(names); i++) {
        char *text = text_argument(connection, names[i]), *end = NULL;
        numbers[i] = strtoll(text, &end, 10);
        if (*end || numbers[i] < 0 || numbers[i] > LARGEST_NUMBER)
            return err_set(err, "%s: '%.40s' is not a whole number in range", names[i], text);
    }
    fields->since = numbers[SINCE] * SECOND;
    fields->until = numbers[UNTIL] * SECOND;
    fields->duration = numbers[AGE] * SECOND;
    fields->incident = (uint32_t)numbers[INCIDENT];
    fields->limit = (uint32_t)numbers[LIMIT];
    fields->nodes = text_argument(connection, "nodes");
    fields->has_nodes = *fields->nodes != '\0';
    fields->check = text_argument(connection, "check");
    fields->by = text_argument(connection, "by");
    fields->partition = text_argument(connection, "partition");
    fields->status = text_argument(connection, "status");
    fields->all_nodes = *text_argument(connection, "all") != '\0';
    return 0;
}

static int check_privacy(const struct slurm_conf *slurm, const struct route *route, struct err *err)
{
    const char *words[] = {"node", "partition", route->private_data};
    for (size_t i = 0; i < LENGTH(words); i++)
        if (words[i] && slurm_conf_hides(slurm, words[i]))
            return err_set(err, "PrivateData in slurm.conf hides %ss, and the page has no logins",
                           words[i]);
    return 0;
}

static http_result send_answer(struct MHD_Connection *connection, const struct answer *answer)
{
    if (answer && answer->response)
        return MHD_queue_response(connection, answer->status, answer->response);
    return web_refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                      api.stopped ? "it is stopping" : "it is busy with other pages");
}

http_result web_api_answer(struct context *context, struct http_server *server,
                           struct MHD_Connection *connection, const char *name, void **state)
{
    if (*state || api.stopped)
        return send_answer(connection, *state);
    const struct route *route = routes;
    while (route < routes + LENGTH(routes) && !text_is(route->command, name))
        route++;
    if (route == routes + LENGTH(routes))
        return web_refuse(connection, MHD_HTTP_NOT_FOUND, "the page cannot ask for that");
    struct err err;
    Shealth__Request fields = SHEALTH__REQUEST__INIT;
    fields.command = (char *)route->command;
    if (check_privacy(&context->setup->slurm, route, &err) < 0)
        return web_refuse(connection, MHD_HTTP_FORBIDDEN, err.text);
    if (read_fields(connection, &fields, &err) < 0)
        return web_refuse(connection, MHD_HTTP_BAD_REQUEST, err.text);

    api.server = server;
    struct answer *answer = *state = answer_to(context, route, &fields);
    if (answer)
        answer->users++;
    if (!answer || answer->response)
        return send_answer(connection, answer);
    vec_push(&answer->waiting, connection);
    MHD_suspend_connection(connection);
    return MHD_YES;
}

void web_api_stop(void)
{
    api.stopped = true;
    vec_each (answer, &api.kept) {
        resume_waiting(*answer);
        web_api_forget(*answer);
    }
    free(api.kept.items);
    api.kept = (typeof(api.kept)){0};
}
