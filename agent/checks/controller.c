/* This node can reach slurmctld. If it cannot, slurmd still answers pings and takes jobs, but
 * cannot say that they have ended. The fault may well be the controller's, so it only warns. */
#include <errno.h>
#include <string.h>

#include "agent/checks/checks.h"
#include "common/clock.h"
#include "common/net.h"
#include "common/text.h"

/* A restart of slurmctld must not put a warning on every node. */
#define RESTART_TIME (5 * MINUTE)
enum { DEFAULT_SLURMCTLD_PORT = 6817 };

struct memory {
    int64_t failing_since;
};

struct attempt {
    int port, code; /* of the first controller whose name resolves */
    struct address_text address;
    const char *reached;
};

static void try_host(const char *host, int64_t timeout, struct attempt *attempt)
{
    union address address;
    if (attempt->reached || net_resolve(host, attempt->port, &address) != 0)
        return;
    AUTO_CLOSE int fd = net_probe_port(&address);
    int code = fd < 0 ? errno : net_await_connect(fd, timeout);
    if (code == 0) {
        attempt->reached = host;
    } else if (!attempt->code) {
        attempt->code = code;
        attempt->address = net_text(&address);
    }
}

static void set_unresolved(const struct probe *probe, int64_t waited, struct result *result)
{
    (void)probe, (void)waited;
    result_set(result, HEALTH_OK, "slurmctld not tried", "its name is the dns check's concern");
}

static void probe_controller(const struct probe *probe, struct result *result)
{
    const struct slurm_conf *slurm = &probe->setup->slurm;
    struct memory *memory = probe->memory;
    struct attempt attempt = {
        (int)slurm_conf_number(slurm, "SlurmctldPort", DEFAULT_SLURMCTLD_PORT)};
    const char *floating = slurm_conf_get(slurm, "SlurmctldAddr", NULL);
    int64_t began = clock_steady();
    int64_t timeout = probe->check->timeout / (int64_t)(slurm->controllers.count + 1);
    if (floating)
        try_host(floating, timeout, &attempt);
    else
        vec_each (controller, &slurm->controllers)
            try_host(controller->address, timeout, &attempt);

    bool failing = attempt.code && !attempt.reached, refused = attempt.code == ECONNREFUSED;
    memory->failing_since = failing ? memory->failing_since ?: began : 0;
    bool lasts = !probe->resident ||
                 began - memory->failing_since >= (refused ? RESTART_TIME : probe->check->grace);
    if (attempt.reached)
        result_set(result, HEALTH_OK, "slurmctld reachable", "%s, port %d", attempt.reached,
                   attempt.port);
    else if (failing)
        result_set(result, lasts ? HEALTH_WARN : HEALTH_OK,
                   lasts ? "cannot reach slurmctld" : "slurmctld missed", "%s, port %d: %s; %s",
                   attempt.address.text, attempt.port, strerror(attempt.code),
                   refused ? "it is down, or a firewall rejects this node"
                           : "check the firewall and the route");
    else
        set_unresolved(probe, 0, result);
}

const struct prober controller_prober = {
    .type = &check_controller,
    .probe = probe_controller,
    .timed_out = set_unresolved,
    .memory_size = sizeof(struct memory),
};
