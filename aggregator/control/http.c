#include "aggregator/control/http.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "common/daemon.h"
#include "common/file.h"
#include "common/text.h"

enum { MAX_BODY = 512 << 20, MAX_SECRET = 65536, CONNECTIONS_TO_A_HOST = 8 };

struct transfer {
    CURL *easy;
    struct curl_slist *headers;
    FILE *stream;
    char *body;
    size_t size;
    void (*done)(const struct http_reply *reply, void *owner);
    void *owner;
};

static CURLM *multi;
static uv_timer_t timer;
static VEC(struct transfer *) transfers;

static void conclude(struct transfer *transfer, CURLcode code)
{
    struct http_reply reply = {.error = code ? curl_easy_strerror(code) : NULL};
    char status[32];
    if (!code)
        curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &reply.status);
    text_format(status, sizeof status, "HTTP status %ld", reply.status);
    if (!code && reply.status / 100 != 2)
        reply.error = status;
    vec_remove(&transfers, transfer);
    curl_multi_remove_handle(multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    fclose_at(&transfer->stream);
    reply.body = text_clean(transfer->body);
    reply.size = transfer->size;
    transfer->done(&reply, transfer->owner);
    free(transfer->body);
    free(transfer);
}

static void advance(curl_socket_t fd, int events)
{
    int count = 0;
    curl_multi_socket_action(multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
        struct transfer *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&transfer);
        conclude(transfer, message->data.result);
    }
}

static void on_timer(uv_timer_t *unused)
{
    (void)unused;
    advance(CURL_SOCKET_TIMEOUT, 0);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    int fd = -1;
    uv_fileno((uv_handle_t *)poll, &fd);
    advance(fd, status < 0 ? CURL_CSELECT_ERR
                           : (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                                 (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy, curl_socket_t fd, int wanted, void *unused, void *kept)
{
    (void)easy, (void)unused;
    uv_poll_t *poll = kept;
    if (wanted == CURL_POLL_REMOVE) {
        if (poll)
            uv_close((uv_handle_t *)poll, daemon_free_handle);
        return 0;
    }
    if (!poll) {
        poll = xcalloc(1, sizeof *poll);
        uv_poll_init(timer.loop, poll, fd);
        curl_multi_assign(multi, fd, poll);
    }
    uv_poll_start(poll,
                  (wanted & CURL_POLL_IN ? UV_READABLE : 0) |
                      (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0),
                  on_ready);
    return 0;
}

static int set_timer(CURLM *unused, long delay, void *also_unused)
{
    (void)unused, (void)also_unused;
    if (delay < 0)
        uv_timer_stop(&timer);
    else
        daemon_after(&timer, delay, on_timer);
    return 0;
}

static size_t on_bytes(char *bytes, size_t size, size_t count, void *owner)
{
    struct transfer *transfer = owner;
    return ftell(transfer->stream) > MAX_BODY ? 0 : fwrite(bytes, size, count, transfer->stream);
}

/* Not before it is needed: setting up TLS costs megabytes. */
static void start(uv_loop_t *loop)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    multi = must(curl_multi_init());
    daemon_timer(loop, &timer, NULL);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_MAX_HOST_CONNECTIONS, (long)CONNECTIONS_TO_A_HOST);
}

static void set_body(struct transfer *transfer, const json_t *body)
{
    AUTO_FREE char *text = must(json_dumps(body, JSON_COMPACT));
    transfer->headers =
        must(curl_slist_append(transfer->headers, "Content-Type: application/json"));
    transfer->headers = must(curl_slist_append(transfer->headers, "Expect:"));
    curl_easy_setopt(transfer->easy, CURLOPT_COPYPOSTFIELDS, text);
}

void http_send(const struct context *context, const struct http_call *call)
{
    if (!multi)
        start(context->loop);
    struct transfer *transfer = xcalloc(1, sizeof *transfer);
    CURL *easy = must(curl_easy_init());
    *transfer = (struct transfer){easy, .done = call->done, .owner = call->owner};
    transfer->stream = must(open_memstream(&transfer->body, &transfer->size));
    for (size_t i = 0; call->headers && i < call->headers->count; i++)
        transfer->headers = must(curl_slist_append(transfer->headers, call->headers->items[i]));
    if (call->body)
        set_body(transfer, call->body);
    const char *authorities = config_text(&context->setup->config, "CaFile");
    if (authorities) /* the system's directory stays: Slack's certificate is not the site's */
        curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Otherwise a call that times out in the resolver blocks the loop until that gives up too. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    curl_easy_setopt(easy, CURLOPT_URL, call->url);
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, call->unix_socket);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, call->direct ? "*" : NULL);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "shealth/" VERSION);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)call->timeout);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    vec_push(&transfers, transfer);
    curl_multi_add_handle(multi, easy);
}

void http_stop(void)
{
    if (!multi)
        return;
    while (transfers.count)
        conclude(transfers.items[0], CURLE_ABORTED_BY_CALLBACK);
    curl_multi_cleanup(multi);
    uv_close((uv_handle_t *)&timer, NULL);
}

char *http_read_secret(const char *path, struct err *err)
{
    AUTO_FREE char *text = file_read(path, MAX_SECRET, NULL, err);
    if (!text)
        return NULL;
    const char *secret = text_trim((char *)text_after(text, "\xef\xbb\xbf") ?: text);
    bool plain = *secret;
    for (const char *at = secret; *at; at++)
        plain &= *at > ' ' && *at <= '~';
    if (!plain)
        err_set(err, "%s must hold one line of plain text, with no blanks in it", path);
    return plain ? xstrdup(secret) : NULL;
}
