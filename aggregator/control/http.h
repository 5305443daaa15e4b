/* HTTP calls through libcurl, on the event loop. A URL may be a secret, so no error holds it. */
#pragma once

#include <jansson.h>

#include "aggregator/control/context.h"

struct http_reply {
    long status;       /* 0 if there was no answer */
    const char *error; /* NULL for a 2xx */
    const char *body;  /* cleaned: one Reason in Latin-1 would make all of the JSON invalid */
    size_t size;
};

struct http_call {
    const char *url, *unix_socket;
    const struct strings *headers; /* may be NULL */
    const json_t *body;            /* POST this; with NULL, GET */
    int64_t timeout;
    bool direct; /* never through a proxy */
    /* Always called, once, and never from within http_send(). */
    void (*done)(const struct http_reply *reply, void *owner);
    void *owner;
};

void http_send(const struct context *context, const struct http_call *call);
/* Ends every call with an error. */
void http_stop(void);

/* The one line of a file that holds a URL or a token, which the caller frees. */
char *http_read_secret(const char *path, struct err *err);
