/* A query that is answered from the journal, on one of the store's threads. */
#pragma once

#include "aggregator/api/request.h"

/* Adds to the document. It runs on that thread, so it must not touch the fleet. */
typedef int stored_answer(struct sql *sql, const struct history_filter *filter, json_t *document,
                          struct err *err);

/* The filter is the request's nodes, check, incident and period. Takes the document over, and
 * replies with it. */
void stored_query(const struct request *request, int64_t limit, json_t *document,
                  stored_answer *answer);
