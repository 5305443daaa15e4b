/* api/NAME: passes a page's request to the handler that serves the command, as a caller with no
 * rights. Pages that ask the same share one answer, so twenty cost little more than one. */
#pragma once

#include "aggregator/outputs/http_server.h"
#include "aggregator/outputs/web_response.h"

/* These two are an http_service's answer and forget. */
http_result web_api_answer(struct context *context, struct http_server *server,
                           struct MHD_Connection *connection, const char *name, void **state);
void web_api_forget(void *state);
/* Resumes every connection that waits. */
void web_api_stop(void);
