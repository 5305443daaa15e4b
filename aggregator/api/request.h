/* A request from `shealth`: who may make it, which nodes it names, and which handler serves it. */
#pragma once

#include "aggregator/api/reply.h"
#include "aggregator/control/context.h"

enum { MAX_MESSAGE = 1000 }; /* bytes of a person's -m */

/* It lasts only until its handler returns: one that replies later keeps a copy of .caller. */
struct request {
    struct context *context;
    struct fleet *fleet;
    struct caller caller;
    const Shealth__Request *fields;
    const char *admin;  /* the caller's name, if the caller may make changes */
    struct nodes nodes; /* those named, each once; all if .selected is not set */
    bool selected;
    bool try_again; /* the refusal is only for now */
    int64_t now;
};

/* Whether the caller may see only its own jobs. */
static inline bool request_hides_jobs(const struct request *request)
{
    return !request->admin && request->fleet->jobs.hidden;
}

/* Whether the caller may not see the outages that Slurm records as events. */
bool request_hides_outages(const struct request *request);

void request_serve(struct context *context, const struct caller *caller,
                   const Shealth__Request *fields);
/* The same, for a caller on a socket. */
void request_serve_peer(struct peer *peer, const Shealth__Request *fields);

/* Keeps those of .nodes that its partition, status and check ask for. */
int request_filter(struct request *request, struct err *err);

/* Each replies, now or later, unless it fails. */
typedef int request_handler(struct request *request, struct err *err);
request_handler query_status, query_why, query_log, query_top, admin_recheck, admin_drain,
    admin_resume, admin_mute, admin_unmute, admin_pause, admin_unpause;

request_handler query_diff, query_report, query_overview, query_map, query_jobs, query_why_job;
