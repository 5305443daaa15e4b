/* Telling people. A webhook gets what has happened, and Alertmanager what is the case. Both are
 * fed from the tick, so neither can delay a drain. */
#pragma once

#include <jansson.h>

#include "aggregator/control/http.h"

/* A place to post to. Its URL is a secret: it is read from a file for each post, and never shown.
 */
struct outlet {
    const char *name, *key; /* of its notice, and of the setting that names the file */
    const char *path;       /* follows the URL */
    void (*delivered)(void);
    void (*refused)(void); /* if set, what the server will never take is not posted again */

    const struct context *context;
    struct http_client client;
    bool posting;
    unsigned failures;
    int64_t retry_at;
};

void outlet_start(struct outlet *outlet, const struct context *context);
bool outlet_is_configured(const struct outlet *outlet);
/* False while a post is under way, or while it backs off after a failure. */
bool outlet_is_ready(const struct outlet *outlet, int64_t now);
void outlet_post(struct outlet *outlet, const json_t *body);

void webhook_start(const struct context *context);
void webhook_note(const struct event *event);
void webhook_tick(int64_t now);

void alerts_start(const struct context *context);
/* Call after a review. */
void alerts_tick(int64_t now);
