/* A Prolog whose check has failed asks whether its node is drained. Only a yes makes it fail, so
 * a yes must be sure: were the node not drained, Slurm would drain it as "Prolog error". */
#pragma once

#include "aggregator/server.h"

void gate_ask(struct peer *peer, uint64_t id);
/* Call after a review: answers those that can be answered. */
void gate_review(void);
void gate_stop(void);
