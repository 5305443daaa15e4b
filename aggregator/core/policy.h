/* What to do about each node, and why: a function of the fleet, its settings and the time.
 * No I/O. docs/policy.md tells the same story in words.
 *
 *   blame.c      moves a finding to the end where the fault is
 *   incidents.c  sees that many nodes share a fault
 *   opinion.c    asks other nodes before a drain for what may be shared
 *   policy.c     decides for each node
 *   by_hand.c    decides what a person's command may do
 *   explain.c    says why */
#pragma once

#include "aggregator/core/mutes.h"

#define SPARE_PERIOD (10 * MINUTE) /* after a person resumes a node that still fails */

/* Sets .decision for each node in fleet->troubled, and lists fleet->questions to be put now. */
void policy_review(struct fleet *fleet, int64_t now);
/* The failure that would keep the node from being resumed, or NULL. */
const struct finding *policy_failure(const struct node *node);
/* Whether a finding counts against its node: it fails, for its own reason, and is not muted. */
bool policy_counts(const struct fleet *fleet, const struct node *node,
                   const struct finding *finding);
/* Puts a question, unless it was put at `since` or later and may still be answered. */
void policy_ask(struct fleet *fleet, struct node *node, struct finding *finding, int64_t since,
                int64_t now);

void blame_review(struct fleet *fleet, int64_t now);

void incidents_review(struct fleet *fleet, int64_t now);
/* Opens one, with no line in the history. */
struct incident *incidents_add(struct fleet *fleet, unsigned id, const char *check,
                               const char *summary, int64_t opened_at);
/* Appends what its nodes share: "file server nas1", "partition gpu", "switch s3". */
void incidents_in_common(const struct fleet *fleet, const struct incident *incident,
                         struct strings *common);

/* STANDING_DRAINING if the failure is this node's own, else STANDING_OPINION or _SHARED. */
enum standing opinion_on(struct fleet *fleet, struct node *node, struct finding *finding,
                         int64_t now);

struct ruling {
    enum verb verb;
    bool forceable;      /* --force would go ahead */
    const char *outcome; /* with VERB_NONE: "skipped" or "unchanged", and why */
    char why[400];
};
/* Both need a fresh read of the node. */
struct ruling by_hand_drain(const struct fleet *fleet, const struct node *node);
struct ruling by_hand_resume(const struct node *node, bool force);

struct explanation {
    const char *code; /* stable, for scripts */
    char brief[64];   /* for a table; the same for nodes in the same position */
    char why[400], next[400];
};
void explain(const struct fleet *fleet, const struct node *node, int64_t now,
             struct explanation *out);
