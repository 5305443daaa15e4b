/* Asking the aggregator, and reading its JSON. */
#pragma once

#include "cli/command.h"
#include "cli/output.h"
#include "common/config/setup.h"
#include "proto/shealth.pb-c.h"

struct query_failure {
    enum { QUERY_UNANSWERED, QUERY_REFUSED, QUERY_IMPOSTOR } cause;
    struct err err;
};

/* Tries the local socket, then TCP. Returns a new reference, or NULL. */
json_t *query(const struct setup *setup, Shealth__Request *request, int64_t timeout,
              struct query_failure *failure);

/* For a command: fills the request in from the command line, whose arguments from first_node on
 * are host lists, and asks. Logs any error, and then returns NULL. */
json_t *query_command(const struct invocation *invocation, Shealth__Request *request,
                      size_t first_node);

/* A field of an object; "", 0 or false if either is missing. */
const char *text_field(const json_t *object, const char *key);
int64_t number_field(const json_t *object, const char *key);
bool flag_field(const json_t *object, const char *key);
/* The items of an array that is a field. */
#define EACH_ITEM(item, object, key)                                                               \
    for (size_t item##_at = 0; item##_at < json_array_size(json_object_get(object, key));          \
         item##_at++)                                                                              \
        for (const json_t *(item) = json_array_get(json_object_get(object, key), item##_at); item; \
             (item) = NULL)
