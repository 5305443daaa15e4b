/* HTTP calls through libcurl. Each runs on a thread, since it may wait for the resolver, for CaFile
 * or for the file with its secret. A URL may be a secret, so no error holds it. */
#pragma once

#include <jansson.h>

#include "aggregator/control/context.h"

/* One user of HTTP. Its calls wait for no other's. */
struct http_client {
    unsigned max_running;
    size_t max_reply;
    bool cuts_reply; /* at max_reply; otherwise a longer one is an error */
    bool direct;     /* never through a proxy */
    /* On the thread: puts the one line of a call's secret_file into its URL or its headers. */
    int (*use_secret)(const char *secret, char **url, struct strings *headers, struct err *err);

    unsigned running;
    VEC(void *) idle; /* libcurl's handles, which keep their connections open */
};

struct http_reply {
    long status;       /* 0 if there was no answer */
    const char *error; /* NULL for a 2xx */
    const char *body;  /* cleaned: one Reason in Latin-1 would make all of the JSON invalid */
    size_t size;
    int64_t retry_after; /* how long the server asks to be left alone, or 0 */
};

struct http_call {
    struct http_client *client;
    const char *url;
    const char *unix_socket, *secret_file, *header; /* each may be NULL */
    const json_t *body;                             /* POST this; with NULL, GET */
    int64_t timeout;                                /* from now; nothing is sent later than that */
    bool changes_slurm; /* so it is not started while context_doubt() objects */
    /* Always called, once, and never from within http_send(). */
    void (*done)(const struct http_reply *reply, void *owner);
    void *owner;
};

void http_send(const struct context *context, const struct http_call *call);
/* Ends every call that changes Slurm with this error. One that has been sent may still arrive. */
void http_give_up_changes(const char *cause);
/* Ends every call with an error. */
void http_stop(void);
