/* A request from `shealth`, and its reply: one JSON document, sent in pieces. The documents are
 * what `--json` prints, so their fields are public. */
#pragma once

#include <jansson.h>

#include "aggregator/server.h"

enum { MAX_MESSAGE = 1000 }; /* bytes of a person's -m */

struct request {
    struct peer *peer;
    const Shealth__Request *fields;
    const char *admin;  /* the caller's name, if the caller may make changes */
    struct nodes nodes; /* those named, each once; all if .selected is not set */
    bool selected;
    int64_t now;
};

void request_serve(struct peer *peer, const Shealth__Request *fields);

/* Each replies, now or later, unless it fails. */
typedef int request_handler(struct request *request, struct err *err);
request_handler query_status, query_why, query_log, query_top, order_recheck, order_drain,
    order_resume, order_mute, order_unmute, order_pause, order_unpause;

/* A long list goes out item by item, so that no more than its text is ever in memory. */
struct reply {
    struct peer *peer;
    char *text;
    size_t length, items;
};
struct reply reply_begin(struct peer *peer, const char *list_name);
/* These take the JSON over. rest is an object, not empty, with the document's other fields. */
void reply_add(struct reply *reply, json_t *item);
void reply_end(struct reply *reply, json_t *rest);
