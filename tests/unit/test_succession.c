/* Aggregators that freeze, crash and lose their storage at any point of a round, while Slurm's
 * heartbeat moves at random. What is true is kept apart from what each of them believes. */
#include "tests/unit/support.h"

#include <stdlib.h>

#include "aggregator/standby/succession.h"

#define TICK (SECOND / 10)
#define HEARTBEAT (3 * SECOND)
enum { HOSTS = 3, MAX_JOURNALS = 4096, SEEDS = 200 };
enum phase { WRITE_STATE_DIR, WRITE_SLURM_STATE, READ_SLURM_STATE, READ_STATE_DIR, DECIDE, PHASES };

struct state_dir {
    struct record records[HOSTS];
    bool has[MAX_JOURNALS];
    int changes[MAX_JOURNALS]; /* how many each journal knows of */
    int64_t newest;
};

struct host {
    struct member members[HOSTS];
    struct succession succession;
    struct sighting sightings[HOSTS];
    struct survey survey;
    struct state_dir *state_dir;
    enum phase phase;
    int64_t frozen_until, cut_off_until;
    bool active;
};

static struct world {
    struct host hosts[HOSTS];
    struct state_dir shared, local;
    struct record slurm_state[HOSTS];
    int64_t now, heartbeat_at;
    size_t in_control, heartbeat_rank;
    int changes, takeovers;
    bool disk_full;
    unsigned seed;
} world;

static bool one_in(int n)
{
    return rand_r(&world.seed) % n == 0;
}

static void boot(size_t rank)
{
    struct host *host = &world.hosts[rank];
    *host = (struct host){.state_dir = host->state_dir, .cut_off_until = host->cut_off_until};
    for (size_t i = 0; i < HOSTS; i++)
        host->members[i] = (struct member){"host", i};
    host->succession = (struct succession){
        {host->members, HOSTS}, &host->members[rank], "/shealth", "/slurm", HEARTBEAT};
    const struct sighting earlier = {world.slurm_state[rank], host->state_dir->records[rank]};
    struct record *own = &host->succession.self->record;
    *own = *sighting_record(&earlier);
    own->role = ROLE_STANDBY;
    if (!own->round)
        own->claim = own->journal = NO_JOURNAL;
}

static void decide(size_t rank)
{
    struct host *host = &world.hosts[rank];
    struct state_dir *dir = host->state_dir;
    struct record *own = &host->succession.self->record;
    enum step step = succession_step(&host->succession, &host->survey);
    if (step == STEP_LEAVE)
        boot(rank);
    if (step == STEP_COPY && world.disk_full) {
        succession_withdraw(&host->succession, &(struct err){"No space left on device"}, world.now);
    } else if (step == STEP_COPY) {
        dir->changes[own->claim] =
            dir->changes[succession_holder(&host->succession)->record.journal];
        dir->has[dir->newest = own->claim] = true;
        succession_hold(&host->succession);
    }
    if (step == STEP_ACT && !host->active) {
        host->active = dir->has[own->journal] = own->has_opened = true;
        world.takeovers++;
    }
}

static void finish_survey(struct host *host)
{
    struct survey *survey = &host->survey;
    int64_t last = host->succession.self->record.journal;
    for (size_t i = 0; i < HOSTS; i++)
        if (sighting_record(&host->sightings[i])->round > 0 &&
            sighting_record(&host->sightings[i])->journal > last)
            last = sighting_record(&host->sightings[i])->journal;
    survey->has_journal = host->state_dir->has[last < 0 ? 0 : last];
    survey->heartbeat.time = (uint64_t)world.heartbeat_at;
    survey->heartbeat.rank = world.heartbeat_rank;
    survey->heartbeat.age = world.now - world.heartbeat_at;
    survey->ended_at = world.now;
}

/* One step of records_exchange(), or what follows it. */
static void advance(size_t rank)
{
    struct host *host = &world.hosts[rank];
    struct record *own = &host->succession.self->record;
    enum phase phase = host->phase;
    host->phase = (phase + 1) % PHASES;
    if (phase == WRITE_STATE_DIR) {
        host->survey = (struct survey){world.now, .members = host->sightings,
                                       .newest_journal = host->state_dir->newest};
        memset(host->sightings, 0, sizeof host->sightings);
        own->round++;
    }
    if (phase == DECIDE) {
        decide(rank);
    } else if (world.now < host->cut_off_until) {
        bool of_state_dir = phase == WRITE_STATE_DIR || phase == READ_STATE_DIR;
        err_set(of_state_dir ? &host->survey.state_dir_error : &host->survey.slurm_state_error,
                "I/O error");
        host->survey.ended_at = world.now;
    } else if (phase == WRITE_STATE_DIR) {
        host->state_dir->records[rank] = *own;
        own->round_in_state_dir = own->round;
    } else if (phase == WRITE_SLURM_STATE) {
        world.slurm_state[rank] = *own;
    } else {
        for (size_t i = 0; i < HOSTS; i++)
            if (phase == READ_SLURM_STATE)
                host->sightings[i].in_slurm_state = world.slurm_state[i];
            else
                host->sightings[i].in_state_dir = host->state_dir->records[i];
        finish_survey(host);
    }
}

/* Whoever believes that it may makes a change. Returns who did, or HOSTS. */
static size_t act(void)
{
    size_t actor = HOSTS;
    for (size_t rank = 0; rank < HOSTS; rank++) {
        struct host *host = &world.hosts[rank];
        if (!host->active || world.now >= host->succession.lease_until)
            continue;
        int *known = &host->state_dir->changes[host->succession.self->record.journal];
        if (actor != HOSTS)
            fail_msg("%zu and %zu both act", actor, rank);
        if (*known != world.changes)
            fail_msg("%zu acts, and knows %d of %d changes", rank, *known, world.changes);
        *known = ++world.changes;
        actor = rank;
    }
    return actor;
}

static void mishaps(size_t rank)
{
    struct host *host = &world.hosts[rank];
    int64_t end = world.now + rand_r(&world.seed) % (4 * GONE);
    if (one_in(600))
        boot(rank);
    if (one_in(300))
        host->frozen_until = end;
    if (one_in(600))
        host->cut_off_until = end;
    if (one_in(400))
        world.in_control = rank;
    if (one_in(1000))
        world.disk_full = one_in(4);
}

static size_t run_for(int64_t duration, bool calm)
{
    size_t actor = HOSTS;
    for (int64_t end = world.now + duration; world.now < end; world.now += TICK) {
        if (world.now - world.heartbeat_at >= HEARTBEAT) {
            world.heartbeat_at = world.now;
            world.heartbeat_rank = world.in_control;
        }
        for (size_t rank = 0; rank < HOSTS; rank++) {
            if (!calm)
                mishaps(rank);
            if (world.now >= world.hosts[rank].frozen_until && !one_in(4))
                advance(rank);
        }
        actor = act();
    }
    return actor;
}

static void begin(unsigned seed, bool last_is_local)
{
    memset(&world, 0, sizeof world);
    world.seed = seed;
    world.now = DAY;
    for (size_t rank = 0; rank < HOSTS; rank++) {
        world.hosts[rank].state_dir =
            last_is_local && rank == HOSTS - 1 ? &world.local : &world.shared;
        boot(rank);
    }
}

static void test_one_acts_at_a_time_and_knows_all_that_was_done(void **state)
{
    int takeovers = 0;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        begin(seed, false);
        run_for(10 * MINUTE, false);
        world.disk_full = false;
        size_t actor = run_for(COPY_RETRY_BESIDE_HOLDER + MINUTE, true);
        assert_int_equal(actor, world.in_control);
        takeovers += world.takeovers;
    }
    assert_true(takeovers > 10 * SEEDS);
}

static void test_a_state_dir_that_is_not_shared_is_never_used(void **state)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        begin(seed, true);
        run_for(10 * MINUTE, false);
        world.in_control = HOSTS - 1;
        assert_int_not_equal(run_for(MINUTE, true), HOSTS - 1);
        assert_false(world.local.newest || world.local.has[0]);
        assert_contains(world.hosts[HOSTS - 1].succession.self->record.trouble.text,
                        "must be shared");
    }
}

static void test_a_state_dir_that_is_mounted_late_is_waited_for(void **state)
{
    begin(1, false);
    assert_int_equal(run_for(MINUTE, true), 0);
    world.hosts[0].state_dir = &world.local;
    boot(0);
    assert_int_equal(run_for(MINUTE, true), HOSTS);
    assert_contains(world.hosts[0].succession.self->record.trouble.text, "lacks shealth.db");
    world.hosts[0].state_dir = &world.shared;
    assert_int_equal(run_for(MINUTE, true), 0);
}

static void test_the_holder_goes_on_if_its_journal_cannot_be_copied(void **state)
{
    begin(1, false);
    assert_int_equal(run_for(MINUTE, true), 0);
    world.disk_full = true;
    world.in_control = 1;
    assert_int_equal(run_for(MINUTE, true), 0);
    assert_contains(world.hosts[0].members[1].record.trouble.text, "No space left");
    world.disk_full = false;
    assert_int_equal(run_for(COPY_RETRY_BESIDE_HOLDER, true), 1);
}

static void test_a_standby_that_would_be_of_no_use_does_not_claim(void **state)
{
    begin(1, false);
    assert_int_equal(run_for(MINUTE, true), 0);
    world.hosts[1].succession.obstacle = (struct err){"no port"};
    world.in_control = 1;
    assert_int_equal(run_for(MINUTE, true), 0);
    assert_string_equal(world.hosts[0].members[1].record.trouble.text, "no port");
    world.hosts[1].succession.obstacle = (struct err){""};
    assert_int_equal(run_for(MINUTE, true), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_one_acts_at_a_time_and_knows_all_that_was_done),
        cmocka_unit_test(test_a_state_dir_that_is_not_shared_is_never_used),
        cmocka_unit_test(test_a_state_dir_that_is_mounted_late_is_waited_for),
        cmocka_unit_test(test_the_holder_goes_on_if_its_journal_cannot_be_copied),
        cmocka_unit_test(test_a_standby_that_would_be_of_no_use_does_not_claim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
