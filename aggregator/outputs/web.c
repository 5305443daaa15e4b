/* Whom the page's listener answers, and with which file. Only the end of a path counts, so that a
 * proxy may put any prefix before it. */
#include "aggregator/outputs/web.h"

#include <arpa/inet.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "aggregator/outputs/web_api.h"
#include "aggregator/standby/standby.h"
#include "common/text.h"
#include "web/files.h"

static struct context *context;
static struct http_server *server;

/* Cuts the port from HOST[:PORT] or [ADDRESS][:PORT], and a final dot. */
static char *bare_host(char *host)
{
    if (*host == '[') {
        *strchrnul(host, ']') = '\0';
        return host + 1;
    }
    char *end = strchrnul(host, ':');
    end[end > host && end[-1] == '.' ? -1 : 0] = '\0';
    return host;
}

/* Another site can point a name of its own at this address, and so read the page through a
 * visitor's browser. It cannot do that with an address, or with a name of ours. */
static bool is_our_name(const char *header)
{
    const struct config *config = &context->setup->config;
    AUTO_FREE char *asked = xstrdup(header), *listen = xstrdup(config_text(config, "WebListen"));
    const char *host = bare_host(asked);
    struct in6_addr address;
    if (inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1)
        return true;
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own - 1);
    AUTO_STRINGS struct strings names = {0};
    strings_split(&names, config_text(config, "WebHosts") ?: "", ", ");
    strings_add(&names, "localhost");
    strings_add(&names, listen);
    strings_add(&names, own);
    *strchrnul(own, '.') = '\0';
    strings_add(&names, own);
    vec_each (name, &names)
        if (*host && strcasecmp(host, bare_host(*name)) == 0)
            return true;
    return false;
}

static const char *type_of(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return text_is(suffix, ".js")    ? "text/javascript; charset=utf-8"
           : text_is(suffix, ".css") ? "text/css; charset=utf-8"
           : text_is(suffix, ".svg") ? "image/svg+xml"
                                     : "text/html; charset=utf-8";
}

static http_result send_file(struct MHD_Connection *connection, const char *name)
{
    for (const struct web_file *file = web_files; file->name; file++)
        if (text_is(file->name, *name ? name : "index.html"))
            return web_send(connection, MHD_HTTP_OK, type_of(file->name), file->text);
    return web_refuse(connection, MHD_HTTP_NOT_FOUND, "no such file; the page's address ends in /");
}

static bool is_in_api(const char *path, const char *name)
{
    const size_t length = strlen("/api/");
    return (size_t)(name - path) >= length && text_after(name - length, "/api/");
}

static http_result answer(struct MHD_Connection *connection, const char *method, const char *path,
                          void **state)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!is_our_name(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host") ?: ""))
        return web_refuse(connection, MHD_HTTP_FORBIDDEN,
                          "to reach the page by this name, add it to WebHosts in shealth.conf");
    if (!text_list_has("GET,HEAD", method))
        return web_refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "the page changes nothing");
    if (!*name || !is_in_api(path, name))
        return send_file(connection, name);
    /* Another site's page could not read the answers, but could keep the aggregator busy. */
    if (text_is(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Sec-Fetch-Site"),
                "cross-site"))
        return web_refuse(connection, MHD_HTTP_FORBIDDEN, "another site's page may not ask this");
    if (!*state && standby_refusal())
        return web_refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, standby_refusal());
    return web_api_answer(context, server, connection, name, state);
}

int web_start(struct context *shared, struct err *err)
{
    static const struct http_service service = {"WebListen", answer, web_api_forget, "127.0.0.1"};
    context = shared;
    return http_server_start(context, &service, &server, err);
}

void web_stop(void)
{
    web_api_stop();
    http_server_stop(server);
}
