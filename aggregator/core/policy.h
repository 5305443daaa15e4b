/* What to do about each node, and why: a function of the fleet, its settings and the time.
 * No I/O. docs/policy.md tells the same story in words. review.c goes through these steps:
 *
 *   blame.c        moves a finding to the end where the fault is
 *   faults.c       sorts the failures by their cause
 *   incidents.c    sees that many nodes share a fault
 *   drain_rules.c  decides for a node in service, with mode.c, budget.c and opinion.c
 *   lift_rules.c   decides for a node that we have drained, with repair.c and return_test.c
 *
 * by_hand.c decides what a person's command may do, and explain.c says why. */
#pragma once

#include "aggregator/core/mutes.h"
#include "proto/credential.h"

#define SPARE_PERIOD (10 * MINUTE) /* after a person resumes a node that still fails */

/* Sets .decision for each node in fleet->troubled, and lists fleet->questions to be put now. */
void policy_review(struct fleet *fleet, int64_t now);
/* The failure that would keep the node from being resumed, or NULL. */
const struct finding *policy_failure(const struct node *node);
/* Whether a finding counts against its node: it fails, for its own reason, and is not muted. */
bool policy_counts(const struct fleet *fleet, const struct node *node,
                   const struct finding *finding);
/* Whether failure would explain more than best, which may be NULL. */
bool policy_tells_more(const struct finding *failure, const struct finding *best);
/* Puts a question, unless it was put at `since` or later and may still be answered. */
void policy_ask(struct fleet *fleet, struct node *node, struct finding *finding, int64_t since,
                int64_t now);

static inline struct decision stay(enum standing standing, const struct finding *cause,
                                   int64_t until)
{
    return (struct decision){standing, VERB_NONE, cause ? cause->check : NULL, until};
}

static inline struct decision act(enum standing standing, enum verb verb,
                                  const struct finding *cause, bool observed_only)
{
    return (struct decision){standing, verb, cause ? cause->check : NULL, 0, observed_only};
}

static inline bool is_in_table(const struct node *node)
{
    return node->slurm.mentions && node->slurm.partitions.count;
}

void blame_review(struct fleet *fleet, int64_t now);

/* Gives each new failure its fault, and each fault its list of nodes. */
void faults_review(struct fleet *fleet);
/* Whether two failures, or a failure and a pass, can be about the same server. */
bool faults_may_share(const char *relies_on, const char *other);

void incidents_review(struct fleet *fleet, int64_t now);
/* Opens one, with no line in the history. */
struct incident *incidents_add(struct fleet *fleet, unsigned id, const char *check,
                               const char *summary, int64_t opened_at);
/* NULL if it is not open. */
struct incident *incidents_find(const struct fleet *fleet, unsigned id);
/* Appends what its nodes share: "file server nas1", "partition gpu", "switch s3". */
void incidents_in_common(const struct fleet *fleet, const struct incident *incident,
                         struct strings *common);

/* Whether Slurm is changed for this check on this node. finding may be NULL. */
bool mode_enforces(const struct fleet *fleet, const struct node *node,
                   const struct finding *finding);
/* The setting that keeps it from being enforced: "Mode=observe for partition gpu". */
void mode_name_observer(const struct fleet *fleet, const struct node *node,
                        const struct finding *finding, char *text, size_t size);

struct budget_cost {
    bool observed_only, for_space;
};
void budget_spend(const struct node *node, struct budget_cost cost);
/* A partition that has no room for the drain, or NULL. */
const struct partition *budget_lacking(const struct node *node, struct budget_cost cost);
/* How much of the budget may go to want of space. */
size_t budget_for_space(const struct partition *partition);

/* STANDING_DRAINING if the failure is this node's own, else STANDING_OPINION or _SHARED. */
enum standing opinion_on(struct fleet *fleet, struct node *node, struct finding *finding,
                         int64_t now);

struct decision drain_rules_decide(struct fleet *fleet, struct node *node, int64_t now);
/* Whether a failure that is enforced, and no longer in doubt, counts against the node. */
bool drain_rules_has_real_cause(const struct fleet *fleet, const struct node *node);
struct decision lift_rules_decide(struct fleet *fleet, struct node *node, int64_t now);
/* How long the node must be healthy. */
int64_t lift_rules_delay(const struct fleet *fleet, const struct claim *claim);

bool repair_is_under_way(const struct node *node, int64_t now);
/* A decision with STANDING_FINE if no reboot is to come for the cause of the drain. */
struct decision repair_decide(struct fleet *fleet, struct node *node, int64_t now);
/* Why a failure with Repair=reboot gets none, or NULL. */
const char *repair_refusal(const struct fleet *fleet, const struct node *node,
                           const struct finding *failure, int64_t now);

bool return_test_applies(const struct fleet *fleet, const struct node *node);
/* Enters what a report says about the node's tests. */
void return_test_take(struct fleet *fleet, struct node *node, const Shealth__Report *report,
                      int64_t now);
/* STANDING_FINE if no test stands in the way of a resume. */
enum standing return_test_standing(const struct fleet *fleet, const struct node *node);
/* The same, and asks for a run if one is due. */
enum standing return_test_pursue(struct fleet *fleet, struct node *node, int64_t now);
/* Stops a run that no drain of ours is waiting for. */
void return_test_stop_stray(struct fleet *fleet, struct node *node);
/* A pass, or a run under way, no longer counts. */
void return_test_void(struct node *node);
/* `shealth resume` begins or ends its wait. It may have a test run again that has failed. */
void return_test_want(struct node *node, bool wanted);

/* A person's command. */
struct order {
    const char *by;
    unsigned incident;
    bool force;
    int64_t given_at; /* it may have waited long since; 0 if not */
};
struct ruling {
    enum verb verb;
    bool forceable;      /* --force would go ahead */
    bool awaits_test;    /* nothing else is in the way */
    const char *outcome; /* with VERB_NONE: "skipped" or "unchanged", and why */
    char why[400];
};
/* Both need a fresh read of the node. */
struct ruling by_hand_drain(const struct fleet *fleet, const struct node *node,
                            const struct order *order);
struct ruling by_hand_resume(const struct fleet *fleet, const struct node *node,
                             const struct order *order);

struct explanation {
    const char *code; /* stable, for scripts */
    char brief[64];   /* for a table; the same for nodes in the same position */
    char why[600], next[400];
};
void explain(const struct fleet *fleet, const struct node *node, int64_t now,
             struct explanation *out);
