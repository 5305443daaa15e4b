/* Faults whose causes are known, each told many times over with other nodes and other times, and
 * judged only by where the nodes end up. simulation/world.h has the plan. */
#include "tests/unit/simulation/world.h"

#include <sys/param.h>

#include "common/text.h"

enum { TELLINGS = 20, MAX_MOVES = 200 };

static unsigned most_rebooting;
static bool crashes; /* the aggregator is killed now and then */

static void step(void)
{
    world_pass_time(SECOND + pick(SECOND), 100);
    world.killed |= crashes && pick(60) == 0;
    world_move(MAX_MOVES);
    if (!world.running)
        daemon_boot();
    unsigned rebooting = 0;
    EACH_HOST (host) {
        rebooting += (host->record.flags & SLURM_REBOOT) != 0;
        if (host->record.flags & SLURM_REBOOT && chance(5))
            slurm_act_by_itself(host);
    }
    most_rebooting = MAX(most_rebooting, rebooting);
}

/* For at least so long, and at most twice that. */
static void live_for(int64_t span)
{
    for (int64_t end = world.now + span + pick((unsigned)span); world.now < end;)
        step();
}

static void settle(void)
{
    live_for(4 * MINUTE);
    outcomes_on_rest();
}

static struct host *cast[HOSTS]; /* the hosts, in an order of this telling's own */

static void set_fault(struct host *host, enum check_id kind, const char *words)
{
    trace(host, words ? "breaks:" : "is repaired", words ?: "");
    host->slots[kind].fault = words ? HEALTH_FAIL : HEALTH_OK;
    host->slots[kind].words = words;
}

static void begin(uint64_t seed)
{
    world = (struct world){seed, text_hash(seed, "story"), 20000 * DAY + HOUR, .is_story = true};
    world.old_slurm = chance(50);
    world.return_to_service = 1;
    world.big_budget = world.small_budget = HOSTS;
    world.settings = (struct settings){.enforce = true,
                                       .returns_to_service = true,
                                       .has_reboot_program = true,
                                       .max_repairs = 2,
                                       .interval = 30 * SECOND,
                                       .timeout = 5 * SECOND,
                                       .grace = 15 * SECOND * (1 + pick(2)),
                                       .resume_delay = 20 * SECOND};
    for (size_t i = 0; i < HOSTS; i++) {
        size_t other = pick((unsigned)i + 1);
        cast[i] = cast[other];
        cast[other] = &world.hosts[i];
        world.hosts[i].round_at = world.now - pick(30 * SECOND);
    }
    crashes = false;
    most_rebooting = 0;
    totals.incidents = 0;
    world_create();
    live_for(30 * SECOND);
}

static void tell(void **state)
{
    void (*story)(void) = *state;
    for (uint64_t seed = 1; seed <= TELLINGS; seed++) {
        begin(seed);
        story();
        daemon_destroy();
    }
}

static void one_site_check_finds_different_faults(void)
{
    static const char *const faults[] = {"bad fan", "bad disk", "GPU lost", "DIMM errors"};
    for (size_t i = 0; i < LENGTH(faults); i++) {
        set_fault(cast[i], SITE, faults[i]);
        live_for(90 * SECOND);
    }
    settle();
}

static void the_same_fault_comes_to_several_nodes_hours_apart(void)
{
    for (size_t i = 0; i < 3; i++) {
        set_fault(cast[i], SLURMD, "slurmd down");
        live_for(10 * MINUTE);
    }
    outcomes_on_rest();
}

static void local_disks_fail_together(void)
{
    for (size_t i = 0; i < 4; i++)
        set_fault(cast[i], DISK, "spool missing");
    settle();
}

static void a_server_dies_and_each_node_words_it_in_its_own_way(void)
{
    static const char *const words[] = {"hung", "stale handle", "I/O error", "not mounted"};
    EACH_HOST (host)
        host->slots[MOUNT].words = words[pick(LENGTH(words))];
    world.server_down = true;
    live_for(MINUTE);
    set_fault(cast[0], GPU, "GPU lost");
    settle();
    REQUIRE(NULL, totals.incidents == 1, "one dead server is not one incident");
    world.server_down = false;
    settle();
}

static void the_line_of_the_failing_check_is_mistyped(void)
{
    enum check_id kind = pick(KINDS);
    set_fault(cast[0], kind, "broken");
    settle();
    crashes = true;
    cast[0]->slots[kind].mistyped = true;
    host_restart_agent(cast[0]);
    settle();
    cast[0]->slots[kind].mistyped = crashes = false;
    set_fault(cast[0], kind, NULL);
    host_restart_agent(cast[0]);
    settle();
}

static void an_agent_restarts_while_a_job_puts_its_check_off(void)
{
    set_fault(cast[0], SITE, "bad fan");
    settle();
    cast[0]->busy = true;
    host_restart_agent(cast[0]);
    settle();
    cast[0]->busy = false;
    set_fault(cast[0], SITE, NULL);
    settle();
}

static void power_saving_wakes_a_broken_node_again_and_again(void)
{
    struct host *host = cast[0];
    set_fault(host, GPU, "GPU lost");
    host->slots[GPU].certain = true;
    for (int round = 0; round < 6; round++) {
        live_for(MINUTE);
        if (host->powered)
            slurm_power_down(host);
        live_for(2 * MINUTE);
        if (!(host->record.flags & SLURM_DRAIN))
            host_boot(host);
    }
    REQUIRE(host, host->drains <= 3, "it is woken for job after job");
    outcomes_on_rest();
}

static void slurmctld_forgets_drains(void)
{
    slurm_save_state();
    set_fault(cast[0], GPU, "GPU lost");
    cast[1]->held_for = "new cables";
    daemon_command(cast[1], true, (struct order){"ada"});
    settle();
    bool with_aggregator = chance(50);
    if (with_aggregator)
        daemon_bury();
    slurm_restart();
    if (with_aggregator)
        daemon_boot();
    live_for(MINUTE);
    outcomes_on_rest();
}

static void slurmctld_remembers_a_drain_that_was_lifted(void)
{
    set_fault(cast[0], GPU, "GPU lost");
    settle();
    slurm_save_state();
    set_fault(cast[0], GPU, NULL);
    settle();
    world.killed = chance(50);
    step();
    slurm_restart();
    settle();
}

static void a_person_drains_while_the_journal_is_slow(void)
{
    world.write_time = 10 * SECOND;
    set_fault(cast[0], GPU, "GPU lost");
    while (!cast[0]->node->intent && !cast[0]->node->claim)
        step();
    live_for(3 * SECOND);
    slurm_drain_by_hand(cast[0], cast[0]->held_for = "ticket 7");
    settle();
    set_fault(cast[0], GPU, NULL);
    settle();
}

static void a_held_node_is_part_of_an_incident(void)
{
    cast[0]->held_for = "new cables";
    daemon_command(cast[0], true, (struct order){"ada"});
    world.server_down = true;
    settle();
    for (int drain = 1; drain >= 0; drain--) {
        EACH_HOST (host)
            daemon_command(host, drain, (struct order){"ada", .incident = 1});
        live_for(MINUTE);
        world.server_down = false;
        live_for(MINUTE);
    }
    outcomes_on_rest();
}

static void slurm_replaces_our_reason(void)
{
    set_fault(cast[0], GPU, "GPU lost");
    settle();
    slurm_refuse_registration(cast[0]);
    live_for(MINUTE);
    slurm_recover(cast[0]);
    set_fault(cast[0], GPU, NULL);
    settle();
}

static void tests_of_return_end_though_the_aggregator_is_killed(void)
{
    world.has_test = true;
    cast[0]->latent = true;
    for (size_t i = 0; i < 2; i++) {
        set_fault(cast[i], DISK, "disk read-only");
        cast[i]->slots[DISK].certain = cast[i]->busy = true;
    }
    settle();
    crashes = true;
    for (size_t i = 0; i < 2; i++)
        set_fault(cast[i], DISK, NULL);
    live_for(2 * MINUTE);
    cast[0]->busy = cast[1]->busy = false;
    live_for(20 * MINUTE);
    outcomes_on_rest();
    REQUIRE(cast[0], cast[0]->tests >= 1 && cast[0]->tests <= 3, "it is tested without end");
}

static void reboots_end_though_the_aggregator_is_killed(void)
{
    static const char *const faults[] = {"Xid 79", "GPU lost", "remap pending", "driver hung"};
    world.repairs = crashes = true;
    for (size_t i = 0; i < LENGTH(faults); i++) {
        set_fault(cast[i], GPU, faults[i]);
        cast[i]->cured_by_reboot = i % 2;
        cast[i]->busy = true;
    }
    settle();
    EACH_HOST (host)
        host->busy = false;
    live_for(20 * MINUTE);
    outcomes_on_rest();
    for (size_t i = 0; i < HOSTS; i++)
        REQUIRE(cast[i], cast[i]->reboots == (i < LENGTH(faults)), "not one reboot for a fault");
    REQUIRE(NULL, most_rebooting <= 2, "more than MaxRepairs reboot at once");
}

#define STORY(story)                           \
    {                                          \
#story, tell, .initial_state = (story) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(one_site_check_finds_different_faults),
        STORY(the_same_fault_comes_to_several_nodes_hours_apart),
        STORY(local_disks_fail_together),
        STORY(a_server_dies_and_each_node_words_it_in_its_own_way),
        STORY(the_line_of_the_failing_check_is_mistyped),
        STORY(an_agent_restarts_while_a_job_puts_its_check_off),
        STORY(power_saving_wakes_a_broken_node_again_and_again),
        STORY(slurmctld_forgets_drains),
        STORY(slurmctld_remembers_a_drain_that_was_lifted),
        STORY(a_person_drains_while_the_journal_is_slow),
        STORY(a_held_node_is_part_of_an_incident),
        STORY(slurm_replaces_our_reason),
        STORY(tests_of_return_end_though_the_aggregator_is_killed),
        STORY(reboots_end_though_the_aggregator_is_killed),
    };
    if (getenv("STORY"))
        cmocka_set_test_filter(getenv("STORY"));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
