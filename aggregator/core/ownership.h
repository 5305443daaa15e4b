/* Whose drain it is. No I/O.
 *
 * A drain is ours only while we hold a claim and Slurm shows the claim's reason, give or take what
 * Slurm itself appends or erases. A claim is made, and journalled, before Slurm is asked; only
 * what Slurm then shows turns it into history. So a crash at any point loses neither.
 *
 * ownership.c follows what Slurm shows, and claims.c what we ask of it. */
#pragma once

#include "aggregator/core/fleet.h"

#define REASON_PREFIX "shealth: "
/* A request that timed out can still take effect, when a frozen slurmctld thaws. */
#define LATE_EFFECT (10 * MINUTE)
enum { REASON_SIZE = 200 }; /* Slurm's accounting keeps 255 bytes, and Slurm appends some */

enum {
    SLURM_HAS_JOBS = SLURM_ALLOCATED | SLURM_COMPLETING,
    SLURM_POWER_CHANGING = SLURM_POWER_PENDING | SLURM_POWERING_UP | SLURM_POWERING_DOWN,
    /* A node in any of these states is never drained. */
    SLURM_BUSY =
        SLURM_DOWN | SLURM_FUTURE | SLURM_REBOOT | SLURM_POWER_CHANGING | SLURM_POWERED_DOWN,
};

/* One node's part in a request to Slurm. */
struct change {
    struct node *node;
    enum verb verb;
    const char *by, *message;    /* a person's; NULL for the policy's */
    const struct finding *cause; /* the policy's */
    bool brief;                  /* leave the detail out, so that many nodes share a reason */
    bool until_healthy;          /* these two are a person's */
    unsigned incident;

    bool done; /* Slurm has accepted it */
};

struct changes {
    struct change *items;
    size_t count, room;
};

bool ownership_is_ours(const struct node *node);
bool ownership_is_theirs(const struct node *node);

/* Whether Slurm shows our Reason, and not an earlier one or its own words. */
bool ownership_is_shown(const struct node *node);

/* Enters a row of a read that began at read_at. */
void ownership_see(struct fleet *fleet, struct node *node, const struct slurm_row *row,
                   int64_t read_at, int64_t now);
/* Enters when slurmctld started, as asked at asked_at; 0 if it did not say. A drain that vanished
 * across a start was forgotten, and any other was lifted by a person. */
void ownership_see_start(struct fleet *fleet, int64_t started_at, int64_t asked_at, int64_t now);
/* A person has overruled us, or vouched for the node. */
void ownership_defer_to_person(struct fleet *fleet, struct node *node, int64_t now);

/* The Reason that the change would set. */
void ownership_reason(const struct change *change, char reason[REASON_SIZE]);
/* Notes what the claim would become. Journal that, read the node, and then commit or withdraw. */
void ownership_intend(const struct change *change, int64_t now);
/* Whether that intent still stands, and is for this kind of change. */
bool ownership_is_intended(const struct change *change);
/* The change is about to be sent. */
void ownership_commit(struct change *change, int64_t now);
void ownership_withdraw(struct node *node);
/* Slurm has accepted the change. */
void ownership_done(struct fleet *fleet, struct change *change, int64_t now);
/* Carries the change out in observe mode: in the claim and the history alone. */
void ownership_observe_only(struct fleet *fleet, struct change *change, int64_t now);
void ownership_drop(struct node *node);
/* The reboot that we asked for is under way, or over. */
void ownership_note_reboot(struct node *node);

/* Keeps a copy of the claim, which is about to end or to change its Reason. */
void ownership_remember(struct node *node);
/* A line of the history about the node's drain. */
struct event ownership_event(struct node *node, const char *kind, const char *by, int64_t now);
