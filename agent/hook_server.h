/* Serves shealth-hook: probes now, says what fails, and for a Prolog asks the aggregator whether
 * the node is drained. Only root and the agent's own user are heard. */
#pragma once

#include <sys/un.h>

#include "agent/uplink.h"
#include "common/clock.h"

/* How long probes may take, leaving the hook time to answer within its own limits. */
#define HOOK_HEALTH_CHECK_PROBING (6 * SECOND)
#define HOOK_JOB_PROBING (SECOND / 2)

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
