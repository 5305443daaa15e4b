/* What nodes say, and what the aggregator sees of them, entered into the fleet. No I/O.
 * Text from a node is cut to size and cleaned here, once. */
#pragma once

#include "aggregator/core/fleet.h"
#include "proto/credential.h"

#define SKEW_WARNING (30 * SECOND)

/* What the controller has, for comparison. */
struct reference {
    uint64_t slurm_conf_digest;
    uid_t slurm_uid;
    uint64_t shealth_conf_digest;
    bool has_checks;
};

/* An authenticated caller at host says who it is. False if another host holds the name. */
bool evidence_identity(struct fleet *fleet, struct node *node, const char *host,
                       const Shealth__Identity *identity, const struct reference *reference,
                       int64_t now);
/* An agent's session begins, or with NULL, ends. Either way, its findings are no longer current. */
void evidence_session(struct node *node, struct peer *peer);
void evidence_heartbeat(struct node *node, int64_t now);
void evidence_goodbye(struct node *node);
void evidence_report(struct fleet *fleet, struct node *node, const Shealth__Report *report,
                     int64_t now);
/* Whose files fill the disk of one of its checks. */
void evidence_files(struct fleet *fleet, struct node *node, const Shealth__Files *files,
                    int64_t now);
/* A credential from the node's session, made no earlier than asked_at. */
void evidence_proof(struct fleet *fleet, struct node *node, enum credential_status status,
                    int64_t skew, int64_t asked_at, int64_t now);
/* A caller that gave this node's name could not authenticate. */
void evidence_unverified(struct fleet *fleet, struct node *node, const char *cause, int64_t now);
/* Its findings are no longer current. */
void evidence_lost(struct node *node);
/* Lets time pass: nodes may fall silent, and old evidence lapses. */
void evidence_age(struct fleet *fleet, int64_t now);

/* Sets one of the aggregator's own findings. result->certain confirms a failure. */
void evidence_from_controller(struct fleet *fleet, struct node *node, const char *check,
                              const struct result *result, int64_t asked_at, int64_t now);
/* The same, with every field given. It takes nothing from the node's own checks. */
void evidence_judged(struct fleet *fleet, struct node *node, const char *check,
                     const Shealth__Result *result, int64_t now);
/* Removes a finding, if it is there. */
void evidence_withdraw(struct fleet *fleet, struct node *node, const char *check, int64_t now);
/* Someone, or a test, has vouched for the node: the jobs that have ended count no more. */
void evidence_forget_jobs(struct fleet *fleet, struct node *node, int64_t now);
/* Slurm no longer has the node. */
void evidence_forget_node(struct fleet *fleet, struct node *node, int64_t now);
/* Adds a finding that has none of its text yet. */
struct finding *evidence_add(struct node *node, struct fleet_check *check);
