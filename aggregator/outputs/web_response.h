/* The page's responses, which all carry its security policy. */
#pragma once

#include "aggregator/outputs/http_server.h"

#define WEB_JSON "application/json"

/* Copies the body. */
struct MHD_Response *web_response(const char *type, const char *body, size_t size);
/* {"error": cause} */
struct MHD_Response *web_refusal(const char *cause);

http_result web_send(struct MHD_Connection *connection, unsigned status, const char *type,
                     const char *text);
http_result web_refuse(struct MHD_Connection *connection, unsigned status, const char *cause);
