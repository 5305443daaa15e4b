/* The Prologs that wait to hear whether their node is drained. core/gate_verdict.c decides. */
#pragma once

#include "aggregator/server/server.h"

void gate_ask(struct peer *peer, uint64_t id);
/* Call after a review: answers those that can be answered. */
void gate_review(void);
void gate_stop(void);
