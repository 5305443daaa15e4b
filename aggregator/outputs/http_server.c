#include "aggregator/outputs/http_server.h"

#include <stdlib.h>
#include <string.h>

#include "aggregator/server/port.h"
#include "common/daemon.h"
#include "common/log.h"
#include "common/text.h"

/* The library's own limit is higher, since it takes a moment to close those that we have cut. */
enum { MAX_CONNECTIONS = 64, LIBRARY_LIMIT = 4 * MAX_CONNECTIONS, IDLE_SECONDS = 10 };

struct visitor {
    struct MHD_Connection *connection;
    union address address;
    uint64_t host;      /* a hash of the address */
    uint64_t active_at; /* in the server's count of connections and requests */
    bool asking;
};

struct http_server {
    struct port port;
    const struct http_service *service;
    struct MHD_Daemon *daemon; /* NULL until the port is ours */
    uv_poll_t *poll;
    uv_timer_t timer;
    VEC(struct visitor) visitors;
    uint64_t count;
    struct log_ration ration;
};

struct MHD_Response *http_response(const char *type, const char *body, size_t size)
{
    struct MHD_Response *response =
        must(MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY));
    MHD_add_response_header(response, "Content-Type", type);
    return response;
}

/* NULL once it has been cut. */
static struct visitor *visitor_of(struct http_server *server,
                                  const struct MHD_Connection *connection)
{
    vec_each (visitor, &server->visitors)
        if (visitor->connection == connection)
            return visitor;
    return NULL;
}

static void remove_visitor(struct http_server *server, struct visitor *visitor)
{
    if (visitor)
        *visitor = server->visitors.items[--server->visitors.count];
}

/* Of the host that has the most connections, the one that has been idle longest. */
static struct visitor *least_deserving(struct http_server *server)
{
    struct visitor *worst = server->visitors.items;
    size_t worst_rank = 0;
    vec_each (visitor, &server->visitors) {
        size_t rank = !visitor->asking;
        vec_each (other, &server->visitors)
            rank += other->host == visitor->host ? 2 : 0;
        if (rank > worst_rank || (rank == worst_rank && visitor->active_at < worst->active_at)) {
            worst = visitor;
            worst_rank = rank;
        }
    }
    return worst;
}

static void make_room(struct http_server *server)
{
    struct visitor *visitor = least_deserving(server);
    if (log_ration_allows(&server->ration, clock_steady()))
        log_warning("%s: all %d connections are in use; closing one from %s", server->service->key,
                    MAX_CONNECTIONS, net_text(&visitor->address).text);
    shutdown(
        MHD_get_connection_info(visitor->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        SHUT_RDWR);
    remove_visitor(server, visitor);
}

static void on_connection(void *owner, struct MHD_Connection *connection, void **unused,
                          enum MHD_ConnectionNotificationCode code)
{
    (void)unused;
    struct http_server *server = owner;
    if (code != MHD_CONNECTION_NOTIFY_STARTED) {
        remove_visitor(server, visitor_of(server, connection));
        return;
    }
    if (server->visitors.count >= MAX_CONNECTIONS)
        make_room(server);
    struct visitor visitor = {connection, .active_at = ++server->count};
    memcpy(&visitor.address,
           MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
           net_length(&server->port.address));
    visitor.host = text_hash(0, net_text(&visitor.address).text);
    vec_push(&server->visitors, visitor);
}

static void note_activity(struct http_server *server, const struct MHD_Connection *connection,
                          bool asking)
{
    struct visitor *visitor = visitor_of(server, connection);
    if (visitor) {
        visitor->active_at = ++server->count;
        visitor->asking = asking;
    }
}

static bool has_body(struct MHD_Connection *connection)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length") ||
           MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding");
}

static http_result on_request(void *owner, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, /* NOLINT(readability-non-const-parameter) */
                              void **state)
{
    (void)version, (void)upload, (void)upload_size;
    struct http_server *server = owner;
    const struct visitor *visitor = visitor_of(server, connection);
    bool is_first_call = visitor && !visitor->asking;
    note_activity(server, connection, true);
    /* The library closes a connection that is answered in the first call, and reads no body. */
    if (is_first_call && !has_body(connection))
        return MHD_YES;
    return server->service->answer(connection, method, path, state);
}

static void on_request_end(void *owner, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode code)
{
    (void)code;
    struct http_server *server = owner;
    note_activity(server, connection, false);
    if (*state)
        server->service->forget(*state);
    *state = NULL;
}

static void run(uv_timer_t *timer)
{
    struct http_server *server = timer->data;
    MHD_UNSIGNED_LONG_LONG delay = 0;
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &delay) == MHD_YES)
        daemon_after(timer, (int64_t)delay ?: 1, run); /* with 0, libuv would do nothing else */
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    run(poll->data);
}

void http_server_wake(struct http_server *server)
{
    daemon_after(&server->timer, 0, run);
}

static void serve(struct port *port, int fd)
{
    struct http_server *server = (struct http_server *)port;
    server->daemon = must(MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, LIBRARY_LIMIT,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION, on_connection,
        server, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server, MHD_OPTION_END));
    server->poll = xcalloc(1, sizeof *server->poll);
    uv_poll_init(server->timer.loop, server->poll,
                 MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    server->poll->data = &server->timer;
    uv_poll_start(server->poll, UV_READABLE, on_readable);
    http_server_wake(server); /* its first run makes it watch the socket */
}

int http_server_start(struct context *context, const struct http_service *service,
                      struct http_server **started, struct err *err)
{
    const struct value *where = values_get(&context->setup->config.values, service->key);
    *started = NULL;
    if (!where->text)
        return 0;
    const char *colon = strrchr(where->text, ':'), *first = where->text + (*where->text == '[');
    AUTO_FREE char *host = colon && colon > first
                               ? xstrndup(first, (size_t)(colon - first) - (colon[-1] == ']'))
                               : xstrdup(service->default_host);
    union address address;
    if (net_resolve(host, (int)where->number, &address) != 0)
        return err_set(err, "%s: %s does not resolve", service->key, host);
    struct http_server *server = *started = xcalloc(1, sizeof *server);
    *server = (struct http_server){{service->key, address, HEALTH_WARN, serve}, service};
    daemon_timer(context->loop, &server->timer, server);
    return port_open(&server->port, context, err);
}

static void on_closed(uv_handle_t *timer)
{
    struct http_server *server = timer->data;
    free(server->visitors.items);
    free(server);
}

void http_server_stop(struct http_server *server)
{
    if (!server)
        return;
    port_close(&server->port);
    if (server->daemon) {
        uv_close((uv_handle_t *)server->poll, daemon_free_handle);
        MHD_run(server->daemon); /* takes back those that were just resumed */
        MHD_stop_daemon(server->daemon);
    }
    uv_close((uv_handle_t *)&server->timer, on_closed);
}
