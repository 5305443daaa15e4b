/* From decisions to requests to Slurm: which nodes are due, what is sent for them, and what is
 * noted when Slurm answers. control/actuator.c does the waiting in between. */
#pragma once

#include "aggregator/core/ownership.h"

/* The nodes that must be read now, to be changed or watched. The caller frees the items. */
struct nodes changes_due(const struct fleet *fleet, int64_t now);
/* Adds what the last review decided for those nodes that were read at read_at or later. */
void changes_by_policy(const struct nodes *nodes, int64_t read_at, struct changes *changes);
/* Carries out, in the history alone, what is decided for them but only observed. */
void changes_observe(struct fleet *fleet, const struct nodes *nodes, int64_t read_at, int64_t now);

/* Someone waits to know the node's state as it is from now on. */
void changes_want_read(struct node *node, int64_t now);
/* A Prolog asks whether its job may start. */
void changes_job_waits(struct node *node, int64_t now);
/* The node could not be read or changed, so it is left for a while. */
void changes_back_off(const struct fleet *fleet, struct node *node, int64_t now);
void changes_sent(struct change *change, int64_t now);
void changes_answered(struct fleet *fleet, struct change *change, bool accepted, int64_t now);

/* Whether the policy wants anything of Slurm. */
bool changes_outstanding(const struct fleet *fleet);
