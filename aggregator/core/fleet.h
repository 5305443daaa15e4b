/* All that the aggregator knows about the cluster, as plain data.
 *
 * Only core/ changes it: to the other folders every field here is const. Times are by
 * clock_steady(), and 0 means never. A node, once added, is never moved or freed, so pointers to it
 * stay good. */
#pragma once

#include "aggregator/core/jobs.h"
#include "aggregator/core/service.h"
#include "common/by_name.h"
#include "common/clock.h"
#include "common/net.h"
#include "common/result.h"
#include "common/slurm/state.h"

/* meson.build makes it const for the folders that use core/. A test may set any field. */
#if !defined(CORE_ONLY) || defined(UNIT_TEST)
#undef CORE_ONLY
#define CORE_ONLY
#endif

enum {
    MAX_NODES = 262144,
    MAX_STRIKES = 3,     /* automatic drains in a day; the last waits for a person */
    MAX_BLIND_LIFTS = 2, /* of a node that is powered down, with no sign of health between */
};

struct nodes {
    struct node **items;
    size_t count, room;
};

/* Who makes a finding. */
enum origin {
    ORIGIN_AGENT,
    ORIGIN_PROOF,      /* the node's munge credential, read on the controller */
    ORIGIN_PORT_PROBE, /* slurmd's port, tried from the controller */
    ORIGIN_COMPARISON, /* with the controller or with other nodes; only ever warns */
    ORIGIN_JOBS,       /* how the jobs on it ended */
    ORIGIN_PEERS,      /* the node's measurements, beside its peers' */
};
#define CHECK_KEY "munge:key"
#define CHECK_CLOCK "munge:clock"
#define CHECK_OUTSIDE "port:outside"
#define CHECK_SLURM_CONF "config:slurm"
#define CHECK_SHEALTH_CONF "config:shealth"
#define CHECK_SLURM_USER "config:slurmuser"
#define CHECK_ADDRESS "config:address"
#define CHECK_PEER_ADDRESS "config:hosts"
#define CHECK_RECORD "dns:record"
#define CHECK_JOBS "jobs"
#define CHECK_CONTACT "contact"  /* no node has this finding; it names an incident of silence */
#define CHECK_OUTLIER "outlier:" /* and the name of the check that measures */

/* A round of asking other nodes whether they fail a check too. */
struct opinion {
    struct nodes witnesses;
    int64_t asked_at, waiting_since, heard_at, cleared_at;
    bool widened;
};

/* One check, across all nodes. */
struct fleet_check {
    CORE_ONLY struct {
        char *name;
        enum origin origin;
        size_t users;               /* findings and incidents that point here */
        size_t snapshots;           /* and their copies, on their way to the journal */
        size_t runners;             /* live nodes that run it */
        VEC(struct fault *) faults; /* oldest first */
    };
};

/* The failures of one check that seem to have one cause. */
struct fault {
    CORE_ONLY struct {
        struct fleet_check *check;
        size_t users; /* findings, or silent nodes, that point here */
        VEC(uint64_t) wordings;
        const char *relies_on; /* a phrase, or NULL */
        int64_t first_onset, last_onset;
        struct nodes nodes; /* as of the last review; without muted and explained failures */
        struct incident *incident;
        int64_t incident_ended_at;
        struct opinion opinion;
    };
};

/* Packed, since there is a dozen for each node. */
struct finding {
    CORE_ONLY struct {
        struct fleet_check *check;
        struct fault *fault;                              /* NULL once it passes */
        const char *summary, *detail, *relies_on, *peers; /* phrases; the last two may be NULL */
        int64_t since;                                    /* it has had this status */
        int64_t asked_at;                                 /* it was found no earlier than this */
        int64_t asking;                                   /* when it was last asked for */
        int32_t grace, timeout, interval;
        int32_t unseen_for; /* it had failed for so long when we learnt of it */
        unsigned incident;  /* the last that this failure joined */
        enum health status : 4;
        enum scope scope : 4;
        enum mode mode : 4;
        /* As in shealth.proto. */
        bool confirmed : 1, consequence : 1, consumable : 1, drain_in_incident : 1, warn_only : 1;
        bool put_off : 1, latched : 1, reboot : 1;
        bool since_boot : 1; /* it has not passed since the node rebooted */
        bool excused : 1;    /* the fault is at the other end */
        bool unproven : 1;   /* unknown, since it is missing, misconfigured or put off */
    };
};

struct incident {
    CORE_ONLY struct {
        unsigned id;
        struct fleet_check *check;
        char *summary;
        int64_t opened_at, calm_since;
        bool withholds_drains;
        /* As of the last review. */
        struct nodes nodes;
        size_t population; /* the nodes that could have this fault */
        bool widespread;
    };
};

struct budget_use {
    size_t all, for_space;
};

struct partition {
    CORE_ONLY struct {
        char *name;
        size_t size, budget;
        bool own_budget; /* it has a MaxDrained of its own */
        enum mode mode;
        struct budget_use drained, with_observed;
    };
};

/* Our record of a drain, journalled before Slurm is asked. */
struct claim {
    char *reason;
    char *former_reason;   /* what Slurm shows until it has taken a new one */
    char *check, *summary; /* the cause of an automatic drain */
    char *by, *lifted_by;  /* a person, or NULL */
    int64_t made_at, lifting_at;
    int strikes;        /* automatic drains in a day, with this one; 0 if this one does not count */
    bool owned;         /* Slurm has shown the drain */
    bool pending;       /* Slurm has not yet shown this reason */
    bool observed_only; /* made in observe mode, and never sent to Slurm */
    bool lost;          /* slurmctld has forgotten it, and must be told again */
    bool for_space;     /* its cause is one that jobs can bring about */
    bool until_healthy; /* a person's, who has left the return to us */
    unsigned incident;
    int64_t reason_time; /* Slurm's own date of the Reason; 0 until a read has shown it */
    int reboots;         /* times that Slurm was asked for one */
    bool reboot_seen;    /* Slurm has taken that up */
    struct test_record {
        uint64_t id;    /* of the run that counts; 0 if there is none */
        int tries;      /* runs begun */
        bool passed;    /* that run has */
        char *output;   /* of a test that has not */
        bool wanted;    /* `shealth resume` waits for it */
        int64_t due_at; /* the next run waits for a read of the node that began after this */
    } test;
};

struct slurm_view {
    char *state, *reason, *address; /* the first two are NULL until it has been read */
    unsigned flags;
    int port;
    unsigned mentions;  /* in slurmctld's last table */
    bool configured;    /* in slurm.conf */
    bool listed;        /* in either */
    int64_t read_at;    /* when the read began */
    int64_t changed_at; /* by us: reads begun earlier are out of date */
    int64_t wanted_at;  /* someone waits for a read begun after this */
    int64_t retry_at;   /* after a failed read or change */
    int64_t drained_at; /* the last read that showed a drain */
    int64_t gone_at;    /* a drain has vanished, and a person or a restart may have done that */
    bool gone_by_slurm; /* or Slurm itself, in a reboot or a change of power */
    unsigned failures;
    char *partition_names;
    VEC(struct partition *) partitions; /* the largest first; never empty after a read */
};

enum reach { REACH_UNTRIED, REACH_SLURMD, REACH_HOST, REACH_NOTHING };

struct contact {
    struct peer *peer; /* the agent's session, which only server/ looks into */
    char *host, *boot_id, *version, *addresses;
    int64_t heard_at, reported_at, interval, skew;
    int64_t live_since; /* its first report after a gap */
    bool live;          /* its findings are current */
    bool resident;      /* an agent, not a hook on its own */
    bool said_goodbye, silence_recorded;
    unsigned revision;     /* see shealth.proto */
    bool lacks_config;     /* the controller has a shealth.conf with checks, and it has none */
    struct fault *silence; /* shared with those that fell silent with it */
    unsigned incident;     /* the last that this silence joined */
    bool has_tests, has_tests_after_any;
    bool may_lack_tests;   /* a line with When= was skipped */
    uint64_t running_test; /* its id, or 0 */
    const char *test_name; /* a phrase */
    bool test_asked;       /* in this session */
    enum reach reach;
    char *rival; /* another host that claims the name */
    int64_t rival_until;
    char *unverified; /* why a caller that gave this name could not authenticate */
    int64_t unverified_until;
};

enum verb { VERB_NONE, VERB_DRAIN, VERB_SET_REASON, VERB_UNDRAIN, VERB_RESUME, VERB_REBOOT };

static inline bool verb_lifts(enum verb verb)
{
    return verb == VERB_UNDRAIN || verb == VERB_RESUME;
}

/* Why a node is as it is. explain.c has the words. */
enum standing {
    STANDING_FINE,
    STANDING_NO_EVIDENCE,
    STANDING_CONFLICT,
    STANDING_THEIRS,
    /* It fails, but is not drained. */
    STANDING_MUTED,
    STANDING_GRACE,
    STANDING_SPARED,
    STANDING_STARTING,
    STANDING_INCIDENT,
    STANDING_SLURM_UNREAD, /* also holds back a resume */
    STANDING_SLURM_BUSY,
    STANDING_CLOUD,
    STANDING_PAUSED, /* likewise */
    STANDING_BUDGET,
    STANDING_SHARED,
    STANDING_OPINION,
    STANDING_DRAINING,
    /* Its drain is ours. */
    STANDING_VANISHED,
    STANDING_LOST,
    STANDING_MANUAL,
    STANDING_DRAINED,
    STANDING_REBOOT_WAITS,
    STANDING_REBOOTING,
    STANDING_UNSURE,
    STANDING_ASLEEP,
    STANDING_NO_PROOF,
    STANDING_FLAPPING,
    STANDING_NEVER_RESUMED,
    STANDING_RECOVERING,
    STANDING_RECHECKING,
    STANDING_TEST_WAITS,
    STANDING_TESTING,
    STANDING_TEST_FAILED,
    STANDING_CANNOT_TEST,
    STANDING_AWAITS_SLURM,
    STANDING_NEEDS_RESUME,
    STANDING_OBSERVING,
    STANDING_LIFTING,
};

struct decision {
    enum standing standing;
    enum verb verb;
    const struct fleet_check *cause; /* good until the fleet next changes */
    int64_t until;                   /* when the wait ends, if it has an end */
    bool observed_only;              /* the verb goes into the history, and not to Slurm */
};

/* What a node is compared by. See facts.h and measurements.h. */
struct profile {
    const char *group; /* a phrase: what slurm.conf says of it, and of its peers; or NULL */
    const char *facts; /* a phrase, or NULL */
    struct {
        struct measured *items;
        size_t count;
    } measured;
};

struct comparison {
    VEC(struct series *) series;
    void *series_by_key;
    int64_t made_at;
    bool stale, warm; /* something has changed since; the fleet was warm then */
};

struct node {
    CORE_ONLY struct {
        char *name;
        bool troubled; /* it has a claim, a rival or a finding that is not ok: the policy looks */
        bool unsaved;
        struct contact contact;
        VEC(struct finding) findings;
        struct slurm_view slurm;
        struct profile profile;
        struct service service;
        struct node_jobs jobs;
        CORE_ONLY struct claim *claim;
        /* What the claim becomes if the change that is being journalled is then sent. */
        struct claim *intent;
        enum verb intended_verb;
        VEC(struct claim *) former_claims; /* newest last: slurmctld may come back with one */
        VEC(struct mute *) mutes;          /* those that name it */
        char *leaf_switch;
        size_t switch_size;
        int64_t healthy_since, rechecked_at;
        int64_t spared_at;    /* a person resumed it while it failed */
        int64_t forgotten_at; /* a person or a test vouched for it: earlier jobs do not count */
        int64_t struck_at[MAX_STRIKES - 1]; /* its last automatic drains, newest first */
        int64_t repaired_at;                /* we last asked for a reboot */
        int64_t job_waited_at;              /* its Prolog last asked */
        int blind_lifts;
        const struct incident *listed_in; /* only during a review */
        struct decision decision;
        enum standing recorded; /* the last that went into the history */
        struct port_state {
            union address address;
            int64_t resolved_at, due_at, failing_since;
            bool busy;
        } port_probe;
        const struct node *disputed; /* a peer for which it has a wrong address */
    };
};

/* A mute, or with no check, the pause. */
struct mute {
    char *check, *nodes; /* nodes is a host list, or NULL for all */
    char *by, *why;
    int64_t until;
};

/* A line of the history. Every string but kind and text may be NULL. */
struct event {
    int64_t at;
    const char *kind, *status;
    char *node, *check, *text, *by;
    unsigned incident;
    bool onset;    /* a check has begun to fail, and not because another has */
    int64_t since; /* of a "join": the node's lines from then on belong to the incident too */
};

struct events {
    struct event *items;
    size_t count, room;
};

/* A finding about the controller, or about the aggregator itself. */
struct notice {
    const char *name;
    struct result result;
};

/* "Run this check now"; with no check, all of them. */
struct question {
    struct node *node;
    const struct fleet_check *check;
    enum { ASK_CHECKS, ASK_TEST, ASK_STOP_TEST } kind;
};

struct settings {
    bool enforce, drain_cloud, drain_in_incident, returns_to_service;
    bool prolog_may_fail; /* Slurm would requeue the job without holding it */
    bool has_reboot_program;
    bool has_tests, has_tests_after_any; /* for some node */
    size_t max_repairs;
    char slurm_user[64];
    int64_t interval, hook_interval, timeout, grace, resume_delay;
};

struct fleet {
    CORE_ONLY struct {
        struct settings settings;
        struct strings observed_checks; /* names or types, with Mode=observe on every node */
        struct strings enforced_for, observed_for; /* "partition gpu", "check disk:/tmp" */
        int64_t listening_since;
        int64_t start_wanted_at; /* someone waits to know when slurmctld started */
        int64_t table_read_at;   /* the last read of all nodes that succeeded */
        bool warm;               /* the nodes have had time to connect since then */
        struct nodes nodes;
        VEC(struct fleet_check *) checks;
        struct by_name nodes_by_name;
        void *checks_by_name;
        VEC(struct partition *) partitions;
        VEC(struct incident *) incidents; /* the open ones */
        unsigned last_incident;
        VEC(struct mute *) mutes, cluster_mutes; /* all; those that name no nodes */
        struct mute *pause;
        VEC(struct notice) notices;
        struct comparison comparison;
        bool unsaved;         /* the incidents or the mutes */
        struct events events; /* not yet journalled */
        size_t events_lost;
        struct service_log service_log;
        struct jobs jobs;
        void (*on_event)(const struct event *event);
        /* Made by each review. */
        struct nodes troubled, silent;
        size_t rebooting;
        VEC(struct question) questions;
    };
};

void fleet_init(struct fleet *fleet, void (*on_event)(const struct event *event));
void fleet_free(struct fleet *fleet);
struct node *fleet_find(const struct fleet *fleet, const char *name);
/* Finds or adds. NULL if the name is not a plain host name, or there are MAX_NODES. */
struct node *fleet_node(struct fleet *fleet, const char *name);
/* Finds or adds. The caller counts itself in .users, or fleet_drop_unused_checks() frees it. */
struct fleet_check *fleet_check_named(struct fleet *fleet, const char *name);
void fleet_drop_unused_checks(struct fleet *fleet);

/* names is comma-separated, or NULL. Call fleet_size_partitions() after the last node. */
void fleet_set_partitions(struct fleet *fleet, struct node *node, const char *names);
void fleet_size_partitions(struct fleet *fleet);

/* Adds to the history. It copies the event's strings, except kind and status. */
void fleet_record(struct fleet *fleet, struct event event, const char *format, ...) PRINTF(3, 4);
/* Appends an event and takes its strings over, or counts it as lost if too many wait. */
void fleet_keep_event(struct fleet *fleet, struct events *events, struct event event);
void events_free(struct events *events);
/* Sets a notice, and records it if that is a change. */
void fleet_notice(struct fleet *fleet, const char *name, const struct result *result, int64_t now);
/* Nodes may be silent from now on through no fault of theirs: we have just started, or stalled. */
void fleet_begin_listening(struct fleet *fleet, int64_t now);

/* Both accept NULL. */
struct claim *claim_copy(const struct claim *claim);
void claim_free(struct claim *claim);
void fault_release(struct fault **fault);
void finding_free(struct finding *finding);

struct finding *node_finding(const struct node *node, const struct fleet_check *check);
struct finding *node_finding_named(const struct node *node, const char *name);
/* The finding that our automatic drain is for, or NULL. */
struct finding *node_cause(const struct node *node);
bool node_cause_is_unknown(const struct node *node);
/* Call after changing a node's findings, claim or rival. */
void node_changed(struct node *node);
/* Whether Slurm still lists it. */
bool node_exists(const struct node *node);

enum status {
    STATUS_OK,
    STATUS_WARN,
    STATUS_FAIL,
    STATUS_UNKNOWN,
    STATUS_SILENT,
    STATUS_OFF,
    STATUS_UNMONITORED,
    STATUS_COUNT
};
enum status node_status(const struct node *node);
const char *status_name(enum status status);

/* From the wire or the journal, where a later release may use other numbers. */
static inline enum health health_of_number(int64_t number)
{
    return number == HEALTH_OK || number == HEALTH_WARN || number == HEALTH_FAIL
               ? (enum health)number
               : HEALTH_UNKNOWN;
}

static inline enum health finding_health(const struct finding *finding)
{
    return finding->excused ? HEALTH_OK : finding->status;
}

/* The open incident that a failure is part of, or NULL. */
static inline struct incident *finding_incident(const struct finding *finding)
{
    return finding && finding->fault ? finding->fault->incident : NULL;
}

/* A host list that the caller frees. */
char *nodes_fold(const struct nodes *nodes);
