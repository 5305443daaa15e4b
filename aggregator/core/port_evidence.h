/* What it means when the controller tries a node's slurmd port: a firewall in between, a wrong
 * address, or how much is left of a silent node. control/port_probe.c does the trying. */
#pragma once

#include "aggregator/core/fleet.h"

bool port_evidence_is_due(const struct node *node, int64_t now);
void port_evidence_begin(struct node *node);
/* With NULL, the resolver failed, and the last address serves, as it does in slurmctld. */
void port_evidence_resolved(struct node *node, const union address *address, int64_t now);

struct port_answer {
    int port;
    int code; /* 0 if it accepted, else an errno value */
    int64_t began_at;
};
/* Returns the check that the node must now be asked to run, or NULL. */
const struct fleet_check *port_evidence_enter(struct fleet *fleet, struct node *node,
                                              const struct port_answer *answer, int64_t now);
