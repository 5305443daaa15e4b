#include "aggregator/core/port_evidence.h"

#include <errno.h>
#include <sys/param.h>

#include "aggregator/core/evidence.h"
#include "common/text.h"

#define SUSPECT_PERIOD (3 * SECOND)
/* A large cluster gets one probe every PACE_MS, and so a longer period than Interval. */
enum { PACE_MS = 10 };

bool port_evidence_is_due(const struct node *node, int64_t now)
{
    return now >= node->port_probe.due_at && !node->port_probe.busy && node->contact.heard_at &&
           node->slurm.listed && node_status(node) != STATUS_OFF;
}

void port_evidence_begin(struct node *node)
{
    node->port_probe.busy = true;
}

void port_evidence_resolved(struct node *node, const union address *address, int64_t now)
{
    if (address)
        node->port_probe.address = *address;
    node->port_probe.resolved_at = now;
}

static bool is_own_address(const struct node *node)
{
    return !node->contact.addresses || net_is_loopback(&node->port_probe.address) ||
           text_list_has(node->contact.addresses, net_text(&node->port_probe.address).text);
}

static void compare_address(struct fleet *fleet, struct node *node, int64_t now)
{
    struct result result = {0};
    if (!node->port_probe.address.any.sa_family)
        result_set(&result, HEALTH_WARN, "address unknown", "the controller cannot resolve %s",
                   node->slurm.address);
    else if (!is_own_address(node))
        result_set(&result, HEALTH_WARN, "address differs",
                   "to the controller %s is %s, which this node does not have", node->slurm.address,
                   net_text(&node->port_probe.address).text);
    if (result.status == HEALTH_OK)
        evidence_withdraw(fleet, node, CHECK_ADDRESS, now);
    else
        evidence_from_controller(fleet, node, CHECK_ADDRESS, &result, now, now);
}

/* A cut cable or a dying slurmd looks the same from here. So the port is blocked only if the node,
 * asked after the probe failed, still answers that its port accepts. */
static const struct fleet_check *judge_port(struct fleet *fleet, struct node *node,
                                            const struct port_answer *answer, int64_t now)
{
    struct port_state *state = &node->port_probe;
    const struct finding *local = node_finding_named(node, "port");
    int port = answer->port, code = answer->code;
    struct result result = {0};
    if (!local || !is_own_address(node) || (code && local->status != HEALTH_OK)) {
        state->failing_since = 0;
        evidence_withdraw(fleet, node, CHECK_OUTSIDE, now);
        return NULL;
    }
    state->failing_since = code ? state->failing_since ?: now : 0;
    if (!code) {
        result_set(&result, HEALTH_OK, SUMMARY("port %d reachable", port), "from the controller");
    } else {
        result_set(&result, HEALTH_FAIL, SUMMARY("port %d blocked", port),
                   "answers locally, %s from the controller",
                   code == ETIMEDOUT      ? "times out"
                   : code == ECONNREFUSED ? "refused"
                                          : "unreachable");
        result.certain = local->asked_at >= state->failing_since + fleet->settings.grace;
    }
    const struct fleet_check *to_ask = code && !result.certain ? local->check : NULL;
    if (!code || local->asked_at >= state->failing_since)
        evidence_from_controller(fleet, node, CHECK_OUTSIDE, &result, answer->began_at, now);
    return to_ask;
}

const struct fleet_check *port_evidence_enter(struct fleet *fleet, struct node *node,
                                              const struct port_answer *answer, int64_t now)
{
    struct port_state *state = &node->port_probe;
    const struct fleet_check *to_ask = NULL;
    int code = answer->code;
    /* Any other error is the controller's own, such as too many open files. */
    bool telling = !code || code == ETIMEDOUT || code == ECONNREFUSED || code == EHOSTUNREACH ||
                   code == ENETUNREACH;
    if (node->contact.live)
        compare_address(fleet, node, now);
    if (telling && !node->contact.live)
        node->contact.reach = !code                  ? REACH_SLURMD
                              : code == ECONNREFUSED ? REACH_HOST
                                                     : REACH_NOTHING;
    else if (telling && node->contact.resident)
        to_ask = judge_port(fleet, node, answer, now);
    state->busy = false;
    state->due_at = now + (state->failing_since ? MIN(fleet->settings.interval, SUSPECT_PERIOD)
                                                : MAX(fleet->settings.interval,
                                                      (int64_t)fleet->nodes.count * PACE_MS));
    if (code || !is_own_address(node))
        state->resolved_at = 0;
    return to_ask;
}
