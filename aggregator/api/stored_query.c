#include "aggregator/api/stored_query.h"

#include <stdlib.h>

#include "aggregator/server/admission.h"

struct query {
    struct caller caller;
    struct history_filter filter;
    stored_answer *answer;
    json_t *document;
    char *text;
    bool rationed;
    int64_t began_at, ended_at;
};

static int work(struct sql *sql, void *owner, struct err *err)
{
    struct query *query = owner;
    query->began_at = clock_steady();
    int status = query->answer(sql, &query->filter, query->document, err);
    query->text = status < 0 ? NULL : must(json_dumps(query->document, JSON_COMPACT));
    json_object_clear(query->document); /* a long one takes a while to free */
    query->ended_at = clock_steady();
    return status;
}

static void done(const char *error, void *owner)
{
    AUTO_FREE struct query *query = owner;
    if (query->rationed)
        admission_charge_query(WORKER_STORE, query->began_at, query->ended_at);
    if (error)
        query->caller.refuse(query->caller.owner, error, false);
    else
        reply_with_text(&query->caller, query->text);
    json_decref(query->document);
    free(query->filter.nodes_json);
    free(query->filter.check);
    free(query->text);
}

static char *nodes_as_json(const struct nodes *nodes)
{
    CLEANUP(json_decrefp) json_t *names = json_array();
    vec_each (node, nodes)
        json_array_append_new(names, json_string((*node)->name));
    return must(json_dumps(names, JSON_COMPACT));
}

void stored_query(const struct request *request, int64_t limit, json_t *document,
                  stored_answer *answer)
{
    const Shealth__Request *fields = request->fields;
    const struct history_filter filter = {
        .nodes_json = request->selected ? nodes_as_json(&request->nodes) : NULL,
        .check = *fields->check ? xstrdup(fields->check) : NULL,
        .incident = fields->incident,
        .since = fields->since
                     ?: fields->duration > 0 ? clock_wall() - fields->duration
                                             : 0,
        .until = fields->until,
        .limit = limit,
        .hides_jobs = request_hides_jobs(request),
        .would = fields->would,
        .hides_outages = request_hides_outages(request),
    };
    struct query *query = xcalloc(1, sizeof *query);
    *query = (struct query){request->caller, filter, answer, document, .rationed = !request->admin};
    store_read(request->context->store, work, done, query);
}
