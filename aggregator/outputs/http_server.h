/* An HTTP listener on the event loop, for anyone to call. When it is full, a new connection takes
 * the place of an idle one, so that no number of those shuts a caller out. */
#pragma once

#include <microhttpd.h>

#include "aggregator/control/context.h"

#if MHD_VERSION < 0x00097002 /* EL8 has 0.9.59 */
typedef int http_result;
#else
typedef enum MHD_Result http_result;
#endif

struct http_service {
    const char *key; /* of shealth.conf: [ADDRESS:]PORT */
    /* Queues a response, or suspends the connection, and is then called again once it is resumed.
     * *state is NULL at first; if it is set, forget gets it when the request ends. */
    http_result (*answer)(struct MHD_Connection *connection, const char *method, const char *path,
                          void **state);
    void (*forget)(void *state);
    const char *default_host; /* for a port alone */
};

struct http_server;

/* *server is NULL if the key is not set. Call http_server_stop() even if this fails. */
int http_server_start(struct context *context, const struct http_service *service,
                      struct http_server **started, struct err *err);
/* Call after resuming connections. */
void http_server_wake(struct http_server *server);
/* No connection may be suspended. Accepts NULL. */
void http_server_stop(struct http_server *server);

/* Copies the body. */
struct MHD_Response *http_response(const char *type, const char *body, size_t size);
