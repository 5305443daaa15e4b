/* slurmd's port accepts on the node's address. A broken resolver is the dns check's finding, so
 * the address is remembered, and never blamed on the port. */
#include <errno.h>
#include <string.h>

#include "agent/checks/checks.h"
#include "agent/checks/slurmd_log.h"
#include "agent/sys/listener.h"
#include "common/net.h"
#include "common/text.h"

struct memory {
    union address working;     /* where the port last accepted */
    char name[HOST_NAME_SIZE]; /* the NodeAddr that gave it */
    bool resolving;
};

static bool is_local(union address address)
{
    AUTO_CLOSE int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    net_set_port(&address, 0);
    return fd < 0 || bind(fd, &address.any, net_length(&address)) == 0 || errno != EADDRNOTAVAIL;
}

static bool find_own_address(const struct slurm_node *node, struct memory *memory,
                             union address *address)
{
    *address = memory->working;
    net_set_port(address, node->port);
    if (text_is(memory->name, node->address) && is_local(*address))
        return true;
    bool hung_last_time = memory->resolving;
    memory->resolving = true;
    bool found = !hung_last_time && net_resolve(node->address, node->port, address) == 0;
    memory->resolving = false;
    return found;
}

static void set_unresolved(const struct slurm_node *node, struct result *result)
{
    result_set(result, HEALTH_UNKNOWN, SUMMARY("port %d not tried", node->port),
               "the resolver gave no address for %s", node->address);
}

static void probe_port(const struct probe *probe, struct result *result)
{
    const struct slurm_node *node = &probe->setup->node;
    struct memory *memory = probe->memory;
    union address address;
    bool guessed = !find_own_address(node, memory, &address);
    if (guessed)
        net_resolve("127.0.0.1", node->port, &address);
    struct address_text shown = net_text(&address);
    if (!is_local(address)) {
        result_set(result, HEALTH_WARN, "NodeAddr is not this host",
                   "%s is %s, which no interface here has", node->address, shown.text);
        return;
    }
    AUTO_CLOSE int fd = net_probe_port(&address);
    int code = fd < 0 ? errno : net_await_connect(fd, probe->check->timeout / 2);
    close_at(&fd);
    if (code == 0) {
        result_set(result, HEALTH_OK, SUMMARY("port %d accepts", node->port), "on %s", shown.text);
        memory->working = address;
        text_copy(memory->name, sizeof memory->name,
                  net_is_loopback(&address) ? "" : node->address);
    } else if (guessed && listener_on(node->port).found) { /* perhaps on its own address alone */
        set_unresolved(node, result);
    } else if (code == ECONNREFUSED || code == ETIMEDOUT || code == EHOSTUNREACH || code == EPERM) {
        result_set(result, HEALTH_FAIL,
                   SUMMARY("port %d %s", node->port, code == ECONNREFUSED ? "closed" : "blocked"),
                   "from this node to %s: %s", shown.text, strerror(code));
        if (code == ECONNREFUSED && !listener_on(node->port).found)
            slurmd_log_explain(probe, result);
    } else {
        result_set(result, HEALTH_UNKNOWN, SUMMARY("port %d not tried", node->port), "%s: %s",
                   shown.text, strerror(code));
    }
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    (void)waited;
    set_unresolved(&probe->setup->node, result);
}

const struct prober port_prober = {
    .type = &check_port,
    .probe = probe_port,
    .timed_out = timed_out,
    .memory_size = sizeof(struct memory),
    .follows = "slurmd",
};
