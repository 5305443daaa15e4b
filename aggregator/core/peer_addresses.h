/* Compares the addresses that a node has for its peers with the controller's. With a stale
 * /etc/hosts it cannot forward Slurm's messages to them, and Slurm blames the peers.
 *
 * A node sends a few peers at a time. It is told to keep sending one that is wrong, so that the
 * warning holds still, and ends with the repair. */
#pragma once

#include "aggregator/core/fleet.h"

/* resolved is a Heartbeat's. Afterwards node->disputed is the peer to keep, if any. */
void peer_addresses_compare(struct fleet *fleet, struct node *node, const char *resolved,
                            int64_t now);
