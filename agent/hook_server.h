/* Serves shealth-hook: probes now, says what fails, and for a Prolog asks the aggregator whether
 * the node is drained. Only root and the agent's own user are heard. */
#pragma once

#include <sys/un.h>

#include "agent/uplink.h"
#include "common/clock.h"

/* How long probes may take, leaving the hook time to answer within its own limits. */
#define HOOK_JOB_PROBING (SECOND / 2)
#define HOOK_HEALTH_CHECK_LIMIT (9 * SECOND)
/* How long a health check may take in all: less than that if slurmd would kill it sooner. */
int64_t hook_health_check_limit(const struct slurm_conf *slurm);
/* The part of a health check's time that the probes get. The rest is for the report. */
#define HOOK_PROBING_OF(time) (2 * (time) / 3)

struct hook_server {
    struct uplink *uplink;
    uv_pipe_t *listener;
    struct sockaddr_un address;
    uv_timer_t timer;
    VEC(struct visitor *) visitors;
    uint64_t last_id;
};

void hook_server_init(struct hook_server *server, struct uplink *uplink, uv_loop_t *loop);
/* Call whenever the runner has a new setup. */
void hook_server_restart(struct hook_server *server);
void hook_server_probed(struct hook_server *server);
void hook_server_verdict(struct hook_server *server, const Shealth__Gate *verdict);
void hook_server_close(struct hook_server *server);
