/* A small cluster in one process, with a clock that jumps. The aggregator in it is the real one,
 * from the evidence down to the journal and the calls to Slurm. All around it is a model:
 *
 *   slurm.c    slurmctld, its administrators, and the calls on their way to it and back
 *   hosts.c    the nodes, with their faults and their agents or hooks
 *   daemon.c   starts, turns and kills the aggregator
 *   rules.c    what must never happen, and what must have happened in the end
 *   outcomes.c the same for a story, in which every fault has a known cause
 *
 * The rules judge by what the model knows, and not by what the aggregator believes. */
#pragma once

#include "tests/unit/support.h"

#include "aggregator/control/context.h"
#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"

/* Partition big is n0 to n5, and small is n4 to n7. */
enum { HOSTS = 8, BIG_END = 6, SMALL_START = 4 };
enum check_id { DISK, SLURMD, MOUNT, GPU, SITE, KINDS };
extern const char *const check_names[KINDS];

enum owner {
    NOBODY,
    POLICY,
    ORDER,    /* a person, through shealth */
    STRANGER, /* a person through scontrol, or Slurm itself */
    UNCLEAR,  /* after a race that no reader of Slurm could have seen */
};

/* A node in slurmctld. */
struct record {
    unsigned flags;
    enum owner owner; /* who wrote the reason */
    char reason[512];
    int64_t reason_time;
    const char *reason_user;
};

struct slot {
    enum health fault; /* the truth; a mount also fails with its server */
    bool certain;
    const char *words; /* what the check says of that fault, if not the usual */
    bool mistyped;     /* its line in shealth.conf, so that the agent skips it */
    bool put_off;
    enum health status; /* at the last probe */
    bool confirmed;
    int64_t failing_since, asked, answered, probed_at;
    /* What the aggregator has been told. */
    enum health told;
    bool told_confirmed;
    int64_t told_since, told_failing_at;
    int64_t muted_at; /* when it last was */
};

struct host {
    char name[8];
    struct node *node; /* NULL while the aggregator is down */
    struct record record;
    struct record seen; /* in the newest read that reached the aggregator */
    int64_t seen_at;
    struct slot slots[KINDS];
    bool hook_only, powered, cut_off, frozen, connected;
    unsigned boots, drains;
    int64_t round_at, proof_asked;
    bool claimed; /* the journal may hold a claim to it */
    bool ordered; /* a person has asked for a drain since the policy last did */
    bool busy;    /* with a job, so that the site's check, which has IdleOnly=yes, is put off */
    bool latent;  /* a fault that only the test of return can find */
    bool cured_by_reboot;
    const char *held_for; /* a person wants it out */
    uint64_t test_id;
    int64_t test_ends_at;
    unsigned tests, reboots;
};

extern struct world {
    uint64_t seed, random;
    int64_t now;
    struct settings settings;
    bool old_slurm; /* 22.05 */
    int return_to_service;
    size_t big_budget, small_budget;
    struct host hosts[HOSTS];
    bool server_down, slurm_down, disk_full;
    int64_t server_changed_at, contact_lost_at;
    unsigned mishaps;     /* in a hundred calls to Slurm or to the journal */
    bool running, killed; /* the aggregator; once killed, nothing that it does has an effect */
    bool ordering;        /* the updates now sent are a person's */
    bool is_story, has_test, repairs; /* the last two are in shealth.conf */
    int64_t slurm_started_at, write_time;
    int64_t paused_until, updated_at;
    struct {
        int64_t until;
        unsigned hosts; /* a bit for each */
    } mutes[KINDS];
} world;

extern struct context *const context;

extern struct totals {
    unsigned long drains, new_reasons, lifts, late, crashes, incidents, reads;
} totals;

#define EACH_HOST(it) for (__auto_type(it) = world.hosts; (it) < world.hosts + HOSTS; (it)++)
#define REQUIRE(host, condition, rule) ((condition) ? (void)0 : broken(host, rule))

static inline unsigned pick(unsigned bound)
{
    return random_below(&world.random, bound);
}

static inline bool chance(unsigned percent)
{
    return pick(100) < percent;
}

static inline struct host *host_of(const struct node *node)
{
    return &world.hosts[node->name[1] - '0'];
}

/* The last few hundred lines are shown when a rule is broken. Only detail is copied. */
void trace(const struct host *host, const char *what, const char *detail);
void broken(const struct host *host, const char *rule);

extern const struct slurm_backend slurm_model;
void slurm_administer(struct host *host);
void slurm_act_by_itself(struct host *host);
void slurm_note_boot(struct host *host);
/* Brings the node back from any reboot, sleep or silence. */
void slurm_recover(struct host *host);
/* Moves one call one stage on. False if none is under way. */
bool slurm_progress(void);
void slurm_land_late(bool overdue_only);
void slurm_abandon_calls(void);
void slurm_save_state(void);
/* From the state that was last saved. */
void slurm_restart(void);
void slurm_drain_by_hand(struct host *host, const char *reason);
void slurm_refuse_registration(struct host *host);
void slurm_power_down(struct host *host);
size_t slurm_drains_under_way(const struct host *host);

void host_ask(struct node *node, const struct fleet_check *check);
void host_ask_to_test(struct node *node, bool stop);
void host_boot(struct host *host);
void host_disconnect(struct host *host);
void host_restart_agent(struct host *host);
/* Runs what is due. False if there was nothing. */
bool host_run(struct host *host);
bool host_fails(const struct host *host, enum check_id kind);

void daemon_create(void);
void daemon_destroy(void);
void daemon_boot(void);
void daemon_bury(void);
void daemon_tick(void);
/* False if nothing had woken it. */
bool daemon_turn(void);
/* Lets the disk finish one write. False if none is under way. */
bool daemon_write(void);
void daemon_command(struct host *host, bool drain, struct order given);
/* Lets the nodes, the aggregator and Slurm answer each other, for at most so many moves. */
bool world_move(unsigned moves);
/* punctual: how many of a hundred nodes do what is due. */
void world_pass_time(int64_t span, unsigned punctual);
void world_create(void);
void daemon_set_mutes(void);

void rules_on_update(struct host *host, enum verb verb, const char *reason, int64_t read_at);
void rules_on_step(void);
/* After a long quiet, with everything working but the nodes' checks. */
void rules_on_rest(void);
void rules_on_history(void);

void outcomes_on_update(struct host *host, enum verb verb);
/* Each node is where an administrator who knew the truth would have it. */
void outcomes_on_rest(void);
