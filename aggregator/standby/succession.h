/* Which of the controllers' aggregators holds the journal. No I/O.
 *
 * Slurm elects; this only makes the change safe. The holder goes on until another claims a higher
 * journal number, which one does only when its own slurmctld is in control. Each round, every
 * aggregator first writes its record and then reads the others', so of any two at least one sees
 * what the other has written. The holder may act for LEASE from the start of a round that showed
 * no higher claim. A claimant waits until the holder has let go, or has not written for longer.
 * No host compares its clock with another's. */
#pragma once

#include "common/clock.h"
#include "common/err.h"

#define ROUND_PERIOD (SECOND / 2)
#define LEASE (5 * SECOND)
#define GONE (LEASE + SECOND) /* whoever has not written for so long has no lease */
#define COPY_RETRY (5 * SECOND)
#define COPY_RETRY_BESIDE_HOLDER (5 * MINUTE) /* each try makes it start again */
enum { NO_JOURNAL = -1 };

enum role { ROLE_STANDBY, ROLE_CLAIMING, ROLE_ACTIVE };

/* What an aggregator tells the others. Its numbers never fall, even across restarts. */
struct record {
    int64_t round;              /* 0 if there is no record */
    int64_t round_in_state_dir; /* the last that it could write there */
    int64_t claim, journal;     /* the highest that it has claimed, and the last that it has held */
    enum role role;
    struct err trouble; /* why it could not take over, if it could not */
    bool has_opened;    /* a journal, so journal 0 has been made */
    int64_t withdrawn;  /* the last claim that it gave up because the copy failed; 0 if none */
};

/* What one round has found. */
struct sighting {
    struct record in_slurm_state, in_state_dir;
};

struct survey {
    int64_t began_at, ended_at;
    struct sighting *members;
    /* Empty if our record was written there, and the others' were read. */
    struct err slurm_state_error, state_dir_error;
    bool has_journal;       /* the one that was held last is in StateDir */
    int64_t newest_journal; /* in StateDir, before the records were read */
    struct err lone;        /* names an aggregator that uses StateDir and takes no part in this */
    struct {
        int64_t age;         /* by our own clock, so it counts only if our own slurmctld wrote it */
        uint64_t time, rank; /* time is 0 if there is none */
        struct err error;
    } heartbeat;
};

struct member {
    char *host;
    size_t rank;
    struct record record;
    int64_t changed_at, found_at;
    bool seen_running, shares_state_dir;
};

struct succession {
    VEC(struct member) members; /* one for each SlurmctldHost, in order */
    struct member *self;
    const char *state_dir, *slurm_state;
    int64_t heartbeat_period;

    int64_t lease_until, surveyed_at;
    struct err doubt;    /* why the last round did not renew the lease */
    bool has_company;    /* another's record has been seen */
    struct err obstacle; /* the caller's: why we would be of no use with another's journal */
    struct err copy_error;
    int64_t copy_failed_at;
    uint64_t heartbeat_time, heartbeat_rank;
    int64_t own_heartbeat_at, other_heartbeat_at;
};

enum step {
    STEP_NONE,
    STEP_COPY,  /* copy the last holder's journal to our claim, and then hold or withdraw */
    STEP_ACT,   /* we hold the journal */
    STEP_LEAVE, /* we held it, and another has claimed it */
};

/* Enters a round, and updates our record for the next. */
enum step succession_step(struct succession *succession, const struct survey *survey);
void succession_hold(struct succession *succession);
/* The copy has failed. Whoever held the journal may go on with it. */
void succession_withdraw(struct succession *succession, const struct err *cause, int64_t now);

/* The newer of the two. */
const struct record *sighting_record(const struct sighting *sighting);
/* Who holds the journal or held it last; NULL if none has. */
const struct member *succession_holder(const struct succession *succession);
bool succession_is_gone(const struct succession *succession, const struct member *member);
