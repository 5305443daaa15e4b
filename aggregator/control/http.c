#include "aggregator/control/http.h"

#include <curl/curl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "common/background.h"
#include "common/daemon.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

#define LEEWAY (SECOND / 2) /* for libcurl to time out by itself, and say more */
enum { MAX_SECRET = 65536 };

struct transfer {
    uv_timer_t timer;
    TAILQ_ENTRY(transfer) entry; /* until its caller has been answered */
    struct http_client *client;
    void (*done)(const struct http_reply *reply, void *owner);
    void *owner;
    int64_t deadline;
    char *secret_file;
    const struct context *context;
    bool changes_slurm, running;
    atomic_bool has_secret, answered;

    /* The thread's, while it runs. */
    CURL *easy;
    char *url, *unix_socket, *authorities, *request_body;
    struct strings headers;
    FILE *stream;
    char *body;
    bool too_long;
    struct http_reply reply;
    struct err err;
};

static TAILQ_HEAD(, transfer) transfers = TAILQ_HEAD_INITIALIZER(transfers); /* oldest first */

static int add_secret(struct transfer *transfer, struct err *err)
{
    const char *path = transfer->secret_file;
    AUTO_FREE char *text = file_read(path, MAX_SECRET, NULL, err);
    if (!text)
        return -1;
    const char *secret = text_trim((char *)text_after(text, "\xef\xbb\xbf") ?: text);
    bool plain = *secret;
    for (const char *at = secret; *at; at++)
        plain &= *at > ' ' && *at <= '~';
    if (!plain)
        return err_set(err, "%s must hold one line of plain text, with no blanks in it", path);
    if (transfer->client->use_secret(secret, &transfer->url, &transfer->headers, err) < 0)
        return err_wrap(err, "%s", path);
    return 0;
}

/* Retry-After is seconds or a date. libcurl itself reads it only from 7.66 on. */
static size_t on_header(char *bytes, size_t size, size_t count, void *owner)
{
    static const char name[] = "Retry-After:";
    struct transfer *transfer = owner;
    AUTO_FREE char *line = xstrndup(bytes, size * count);
    if (strncasecmp(line, name, strlen(name)) == 0) {
        char *value = text_trim(line + strlen(name)), *end = NULL;
        int64_t seconds = strtoll(value, &end, 10);
        seconds = *end ? curl_getdate(value, NULL) - clock_wall() / SECOND : seconds;
        transfer->reply.retry_after = MIN(MAX(seconds, 0), DAY / SECOND) * SECOND;
    }
    return size * count;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *owner)
{
    struct transfer *transfer = owner;
    size_t room = transfer->client->max_reply - (size_t)ftell(transfer->stream);
    transfer->too_long = size * count > room;
    return fwrite(bytes, 1, MIN(size * count, room), transfer->stream);
}

static int is_abandoned(void *owner, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return ((struct transfer *)owner)->answered;
}

static CURLcode perform(struct transfer *transfer, int64_t timeout)
{
    CURL *easy = transfer->easy;
    struct curl_slist *headers = NULL;
    vec_each (header, &transfer->headers)
        headers = must(curl_slist_append(headers, *header));
    curl_easy_reset(easy);
    if (transfer->request_body)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, transfer->request_body);
    if (transfer->authorities) /* the system's stay: Slack's certificate is not the site's */
        curl_easy_setopt(easy, CURLOPT_CAINFO, transfer->authorities);
    curl_easy_setopt(easy, CURLOPT_URL, transfer->url);
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, transfer->unix_socket);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, transfer->client->direct ? "*" : NULL);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "shealth/" VERSION);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)timeout);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, is_abandoned);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(easy);
    curl_slist_free_all(headers);
    return code;
}

static int call_server(struct transfer *transfer, struct err *err)
{
    if (*err->text || (transfer->secret_file && add_secret(transfer, err) < 0))
        return -1;
    transfer->has_secret = true;
    int64_t left = transfer->deadline - clock_steady();
    CURLcode code =
        left > 0 && !transfer->answered ? perform(transfer, left) : CURLE_OPERATION_TIMEDOUT;
    if (transfer->too_long && !transfer->client->cuts_reply)
        return err_set(err, "the answer is longer than the limit of %s",
                       units_bytes((double)transfer->client->max_reply).text);
    if (code && !transfer->too_long)
        return err_set(err, "%s", curl_easy_strerror(code));
    long *status = &transfer->reply.status;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, status);
    return *status / 100 == 2 ? 0 : err_set(err, "HTTP status %ld", *status);
}

static void run_on_thread(void *data)
{
    struct transfer *transfer = data;
    transfer->stream = must(open_memstream(&transfer->body, &transfer->reply.size));
    if (call_server(transfer, &transfer->err) < 0)
        transfer->reply.error = transfer->err.text;
    fclose_at(&transfer->stream);
    transfer->reply.body = text_clean(transfer->body);
}

static void release(struct transfer *transfer)
{
    free(transfer->url);
    free(transfer->unix_socket);
    free(transfer->authorities);
    free(transfer->request_body);
    free(transfer->secret_file);
    free(transfer->body);
    strings_free(&transfer->headers);
    uv_close((uv_handle_t *)&transfer->timer, daemon_free_handle);
}

static void answer(struct transfer *transfer, const struct http_reply *reply)
{
    transfer->answered = true;
    TAILQ_REMOVE(&transfers, transfer, entry);
    uv_timer_stop(&transfer->timer);
    transfer->done(reply, transfer->owner);
}

/* A thread cannot be cancelled. It keeps its place among the client's until it ends. */
static void give_up(struct transfer *transfer, const char *cause)
{
    answer(transfer, &(struct http_reply){.error = cause, .body = ""});
    if (!transfer->running)
        release(transfer);
}

static void on_deadline(uv_timer_t *timer)
{
    struct transfer *transfer = timer->data;
    struct err err;
    if (transfer->has_secret)
        err_set(&err, "no answer in time: is the resolver down, or CaFile on a hung mount?");
    else if (transfer->running && transfer->secret_file)
        err_set(&err, "cannot read %s in time: is it on a hung mount?", transfer->secret_file);
    else
        err_set(&err, "earlier calls still wait for the server, the resolver or %s",
                transfer->secret_file ?: "a file");
    give_up(transfer, err.text);
}

static void start_next(struct http_client *client);

static void on_finished(void *data)
{
    struct transfer *transfer = data;
    struct http_client *client = transfer->client;
    client->running--;
    vec_push(&client->idle, transfer->easy);
    if (!transfer->answered)
        answer(transfer, &transfer->reply);
    release(transfer);
    start_next(client);
}

static void start_next(struct http_client *client)
{
    struct transfer *transfer = TAILQ_FIRST(&transfers);
    for (; transfer && client->running < client->max_running;
         transfer = TAILQ_NEXT(transfer, entry)) {
        if (transfer->client != client || transfer->running)
            continue;
        const char *doubt = transfer->changes_slurm ? context_doubt(transfer->context) : NULL;
        if (doubt) /* the thread then only hands the error back */
            err_set(&transfer->err, "not sent: %s", doubt);
        transfer->running = true;
        client->running++;
        /* The first one sets up TLS, which costs megabytes. */
        transfer->easy =
            client->idle.count ? client->idle.items[--client->idle.count] : must(curl_easy_init());
        background_run(transfer->timer.loop, run_on_thread, on_finished, transfer);
    }
}

void http_send(const struct context *context, const struct http_call *call)
{
    struct transfer *transfer = xcalloc(1, sizeof *transfer);
    *transfer = (struct transfer){.client = call->client,
                                  .done = call->done,
                                  .owner = call->owner,
                                  .context = context,
                                  .changes_slurm = call->changes_slurm,
                                  .deadline = clock_steady() + call->timeout,
                                  .url = xstrdup(call->url)};
    xreplace(&transfer->unix_socket, call->unix_socket);
    xreplace(&transfer->secret_file, call->secret_file);
    xreplace(&transfer->authorities, config_text(&context->setup->config, "CaFile"));
    if (call->header)
        strings_add(&transfer->headers, call->header);
    if (call->body) {
        transfer->request_body = must(json_dumps(call->body, JSON_COMPACT));
        strings_add(&transfer->headers, "Content-Type: application/json");
        strings_add(&transfer->headers, "Expect:");
    }
    daemon_timer(context->loop, &transfer->timer, transfer);
    daemon_after(&transfer->timer, call->timeout + LEEWAY, on_deadline);
    TAILQ_INSERT_TAIL(&transfers, transfer, entry);
    start_next(call->client);
}

void http_give_up_changes(const char *cause)
{
    for (struct transfer *transfer = TAILQ_FIRST(&transfers), *next = NULL; transfer;
         transfer = next) {
        next = TAILQ_NEXT(transfer, entry);
        if (transfer->changes_slurm)
            give_up(transfer, cause);
    }
}

void http_stop(void)
{
    while (!TAILQ_EMPTY(&transfers))
        give_up(TAILQ_FIRST(&transfers), "the aggregator is stopping");
}
