#include "aggregator/outputs/web_response.h"

#include <jansson.h>
#include <string.h>

#include "common/text.h"

static const char *const headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
    {"Allow", "GET, HEAD"},
};

struct MHD_Response *web_response(const char *type, const char *body, size_t size)
{
    struct MHD_Response *response = http_response(type, body, size);
    for (size_t i = 0; i < LENGTH(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    return response;
}

struct MHD_Response *web_refusal(const char *cause)
{
    AUTO_FREE char *clean = text_clean(xstrdup(cause));
    CLEANUP(json_decrefp) json_t *document = json_pack("{ss}", "error", clean);
    AUTO_FREE char *text = must(json_dumps(document, JSON_COMPACT));
    return web_response(WEB_JSON, text, strlen(text));
}

static http_result send_once(struct MHD_Connection *connection, unsigned status,
                             struct MHD_Response *response)
{
    http_result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

http_result web_send(struct MHD_Connection *connection, unsigned status, const char *type,
                     const char *text)
{
    return send_once(connection, status, web_response(type, text, strlen(text)));
}

http_result web_refuse(struct MHD_Connection *connection, unsigned status, const char *cause)
{
    return send_once(connection, status, web_refusal(cause));
}
