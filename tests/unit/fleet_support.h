/* A fleet of nodes n1, n2... in one partition, driven by hand: no Slurm, no clock, no sockets. */
#pragma once

#include "tests/unit/support.h"

#include "aggregator/core/evidence.h"
#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "common/text.h"

enum check_id { DISK, SLURMD, MOUNT, DNS, CHECKS };
enum { MOST_NODES = 40 };

static struct fleet fleet;
static int64_t now;
static bool have_tests; /* of return */
/* What each node's agent would report; change it, then call report(). */
static Shealth__Result results[MOST_NODES + 1][CHECKS];

static inline struct node *node(int number)
{
    return fleet.nodes.items[number - 1];
}

static inline void report(int number)
{
    Shealth__Result *pointers[CHECKS];
    for (size_t i = 0; i < CHECKS; i++)
        pointers[i] = &results[number][i];
    Shealth__Report message = SHEALTH__REPORT__INIT;
    message.results = pointers;
    message.n_results = CHECKS;
    Shealth__ReturnTest test = SHEALTH__RETURN_TEST__INIT;
    message.return_test = have_tests ? &test : NULL;
    evidence_report(&fleet, node(number), &message, ++now);
}

static inline void identify(int number, const char *host, bool resident, const char *boot_id)
{
    Shealth__Identity identity = SHEALTH__IDENTITY__INIT;
    identity.resident = resident;
    identity.revision = 1;
    identity.interval = fleet.settings.interval;
    identity.boot_id = (char *)boot_id;
    evidence_identity(&fleet, node(number), host, &identity, &(struct reference){0}, ++now);
}

static inline void slurm_showed(int number, const char *state, const char *reason, int64_t read_at,
                                int64_t answered_at)
{
    ownership_see(&fleet, node(number), &(struct slurm_row){"", state, reason, "slurm"}, read_at,
                  answered_at);
}

/* slurmctld has been running all along. */
static inline void slurm_shows(int number, const char *state, const char *reason)
{
    now++;
    slurm_showed(number, state, reason, now, now);
    ownership_see_start(&fleet, 1, now, now);
}

static inline void set_up_fleet(int count)
{
    static const struct {
        char *name, *summary;
        enum scope scope;
    } checks[CHECKS] = {{"disk:/tmp", "/tmp read-only", SCOPE_LOCAL_DISK},
                        {"slurmd", "slurmd down", SCOPE_NODE},
                        {"mount:/home", "/home not mounted", SCOPE_SHARED},
                        {"dns", "dns: names not found", SCOPE_SHARED}};
    fleet_free(&fleet);
    now = clock_steady() - 7 * DAY;
    have_tests = false;
    fleet.settings = (struct settings){.enforce = true,
                                       .returns_to_service = true,
                                       .slurm_user = "slurm",
                                       .interval = 30 * SECOND,
                                       .hook_interval = 5 * MINUTE,
                                       .timeout = 5 * SECOND,
                                       .grace = 30 * SECOND,
                                       .resume_delay = MINUTE};
    for (int number = 1; number <= count; number++) {
        AUTO_FREE char *name = xformat("n%d", number);
        struct node *added = fleet_node(&fleet, name);
        added->slurm = (struct slurm_view){.listed = true, .mentions = 1};
        fleet_set_partitions(&fleet, added, "main");
        slurm_shows(number, "IDLE", "");
        for (size_t i = 0; i < CHECKS; i++) {
            Shealth__Result *result = &results[number][i];
            shealth__result__init(result);
            result->name = checks[i].name;
            result->summary = checks[i].summary;
            result->scope = checks[i].scope;
            result->grace = fleet.settings.grace;
            result->timeout = fleet.settings.timeout;
        }
        identify(number, name, true, "first");
        report(number);
    }
    fleet_size_partitions(&fleet);
    fleet.partitions.items[0]->budget = 2;
    policy_review(&fleet, now);
}

static inline int free_fleet(void **state)
{
    fleet_free(&fleet);
    return 0;
}

static inline void set_health(int number, enum check_id check, enum health status)
{
    results[number][check].status = status;
    results[number][check].confirmed = true;
    report(number);
}

/* The node runs all its checks again, as if it had been asked to just now. */
static inline void answer(int number)
{
    for (size_t i = 0; i < CHECKS; i++)
        results[number][i].asked_at = now;
    report(number);
}

static inline void add_mute(const char *check, const char *nodes)
{
    mutes_add(&fleet, &(struct mute){(char *)check, (char *)nodes, "ada", "at work", FOREVER});
}

static inline const struct explanation *review(int number)
{
    static struct explanation words;
    policy_review(&fleet, ++now);
    explain(&fleet, node(number), now, &words);
    return &words;
}
#define assert_action(number, want) assert_string_equal(review(number)->code, want)

/* Journals what the policy has decided, which Slurm has yet to take. */
static inline struct change intend(int number)
{
    review(number);
    const struct decision *decision = &node(number)->decision;
    struct change change = {node(number), decision->verb,
                            .cause = node_finding(node(number), decision->cause)};
    assert_int_not_equal(change.verb, VERB_NONE);
    ownership_intend(&change, now);
    ownership_commit(&change, now);
    return change;
}

static inline void carry_out(int number)
{
    struct change change = intend(number);
    ownership_done(&fleet, &change, ++now);
}

static inline void drain_for(int number, enum check_id check)
{
    set_health(number, check, HEALTH_FAIL);
    carry_out(number);
}

/* Lets a repaired node wait, and answer the question that follows. */
static inline const struct explanation *after_waiting(int number, int64_t span)
{
    review(number);
    now += span;
    review(number);
    answer(number);
    return review(number);
}
