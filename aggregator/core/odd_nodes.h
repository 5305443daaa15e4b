/* From a node's measurements to its findings outlier:NAME.
 *
 * A failure is confirmed, and so may drain, only when the node has measured an odd value again and
 * a peer has meanwhile measured a usual one. The peers' values may be days old, and a new driver or
 * a busy file server slows every node that measures now. */
#pragma once

#include "aggregator/core/fleet.h"

void odd_nodes_judge(struct fleet *fleet, struct node *node, int64_t now);
/* Asks the node, and a few of its peers, for what would confirm its failure. */
void odd_nodes_ask(struct fleet *fleet, struct node *node, int64_t now);
