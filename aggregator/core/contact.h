/* For evidence.c. The rest of contact.c is declared in evidence.h. */
#pragma once

#include "aggregator/core/fleet.h"

/* A report has come, so the node's findings are current. */
void contact_reported(struct fleet *fleet, struct node *node, int64_t now);
