/* A Prolog whose check has failed asks whether its node is drained. Only a yes makes it fail, so
 * a yes must be sure: were the node not drained, Slurm would drain it as "Prolog error". */
#pragma once

#include "aggregator/core/fleet.h"

enum gate_verdict { GATE_UNDECIDED, GATE_OPEN, GATE_CLOSED };

/* Call after a review. A read of the node must have been wanted at asked_at. */
enum gate_verdict gate_verdict(const struct fleet *fleet, const struct node *node, int64_t asked_at,
                               int64_t now);
