/* The answer to a request: one JSON document, sent in pieces, or a refusal. The documents are what
 * `--json` prints, so their fields are public. */
#pragma once

#include <jansson.h>

#include "common/base.h"

#define UID_ANYONE ((uid_t)-1) /* a visitor of the page */

/* Who asked, by whatever way. The last piece, or the refusal, is the last call. */
struct caller {
    uid_t uid;
    void *owner;
    void (*write)(void *owner, const char *json, size_t size, bool last);
    void (*refuse)(void *owner, const char *cause, bool try_again);
    /* Only for an administrator's commands: says what a long one waits for. False if the caller
     * has gone. */
    bool (*progress)(void *owner, const char *text);
};

/* A long list goes out item by item, so that no more than its text is ever in memory. */
struct reply {
    const struct caller *caller;
    char *text;
    size_t length, items;
};
struct reply reply_begin(const struct caller *caller, const char *list_name);
/* These take the JSON over. rest is an object, not empty, with the document's other fields. */
void reply_add(struct reply *reply, json_t *item);
void reply_end(struct reply *reply, json_t *rest);

/* A whole document at once. */
void reply_with_text(const struct caller *caller, const char *json);
