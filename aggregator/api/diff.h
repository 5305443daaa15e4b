/* Nodes beside their peers, as JSON. */
#pragma once

#include <jansson.h>

#include "aggregator/core/fleet.h"

/* Adds "facts" and "measurements" to a node's document. */
void diff_describe_node(const struct fleet *fleet, const struct node *node, json_t *document);
