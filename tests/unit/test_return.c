/* The end of a drain: proof, tests of return, reboots, and a slurmctld that forgets. */
#include "tests/unit/fleet_support.h"

static void hold(int number, bool until_healthy)
{
    struct change change = {node(number), VERB_DRAIN, "ada", "ticket 7",
                            .until_healthy = until_healthy};
    ownership_intend(&change, ++now);
    ownership_commit(&change, now);
    ownership_done(&fleet, &change, ++now);
}

static void slurmctld_forgets(int number, const char *state)
{
    now += MINUTE;
    slurm_showed(number, state, "", now, now);
    ownership_see_start(&fleet, now, now, now);
}

static void set_up_with_test(void)
{
    set_up_fleet(1);
    have_tests = true;
    report(1);
}

static void test_a_maintenance_reservation_excuses_no_failure(void **state)
{
    set_up_fleet(1);
    drain_for(1, DISK);
    slurm_shows(1, "IDLE+DRAIN+MAINTENANCE", node(1)->claim->reason);
    set_health(1, SLURMD, HEALTH_FAIL);
    set_health(1, DISK, HEALTH_OK);
    assert_string_equal(after_waiting(1, MINUTE)->code, "drained");
}

static void test_until_healthy_means_every_check(void **state)
{
    set_up_fleet(1);
    add_mute("all", NULL);
    set_health(1, DISK, HEALTH_FAIL);
    hold(1, true);
    assert_string_equal(after_waiting(1, MINUTE)->code, "drained");
}

static void test_until_healthy_counts_no_earlier_health(void **state)
{
    set_up_fleet(1);
    drain_for(1, DISK);
    set_health(1, DISK, HEALTH_OK);
    after_waiting(1, MINUTE);
    hold(1, false);
    now += DAY;
    hold(1, true);
    assert_action(1, "recovering");
}

static void test_a_cause_that_still_fails_stays_the_cause(void **state)
{
    set_up_fleet(1);
    drain_for(1, SLURMD);
    results[1][SLURMD].summary = "slurmd frozen";
    set_health(1, DISK, HEALTH_FAIL);
    intend(1);
    assert_string_equal(node(1)->claim->check, "slurmd");
}

static void test_only_the_cause_of_the_drain_reboots(void **state)
{
    set_up_fleet(4);
    fleet.settings.has_reboot_program = true;
    fleet.settings.max_repairs = 1;
    drain_for(1, DISK);
    results[1][MOUNT].reboot = true;
    set_health(1, MOUNT, HEALTH_FAIL);
    assert_action(1, "drained");
    set_health(1, DISK, HEALTH_OK);
    carry_out(1);
    slurm_shows(1, "IDLE+DRAIN", node(1)->claim->reason);
    assert_action(1, "reboot-waits");
    for (int number = 4; number >= 1; number--) {
        review(1);
        answer(number);
    }
    assert_action(1, "rebooting");
}

static void test_a_test_begins_though_slurm_is_slow(void **state)
{
    set_up_with_test();
    drain_for(1, DISK);
    set_health(1, DISK, HEALTH_OK);
    after_waiting(1, MINUTE);
    now += 3 * SECOND;
    slurm_showed(1, "IDLE+DRAIN", node(1)->claim->reason, now - 2 * SECOND, now);
    review(1);
    assert_int_equal(node(1)->claim->test.tries, 1);
}

static void test_a_pass_does_not_outlast_a_failure_or_a_boot(void **state)
{
    for (int boots = 0; boots < 2; boots++) {
        set_up_with_test();
        hold(1, false);
        node(1)->claim->test.passed = true;
        if (boots)
            identify(1, "n1", true, "second");
        else
            set_health(1, DISK, HEALTH_FAIL);
        set_health(1, DISK, HEALTH_OK);
        assert_true(by_hand_resume(&fleet, node(1), &(struct order){"ada"}).awaits_test);
    }
}

static void test_a_resume_that_has_waited_leaves_a_later_hold(void **state)
{
    set_up_fleet(1);
    const struct order order = {"bob", .given_at = now};
    hold(1, false);
    assert_contains(by_hand_resume(&fleet, node(1), &order).why, "held by ada");
}

static void test_a_hold_is_made_again_on_a_node_that_is_powered_down(void **state)
{
    set_up_fleet(1);
    hold(1, false);
    slurm_shows(1, "IDLE+DRAIN+POWERED_DOWN", node(1)->claim->reason);
    slurmctld_forgets(1, "IDLE+POWERED_DOWN");
    assert_int_equal(intend(1).verb, VERB_DRAIN);
    assert_contains(node(1)->claim->reason, "ticket 7");
}

static void test_a_lost_drain_is_not_made_again_after_days_of_health(void **state)
{
    set_up_fleet(1);
    drain_for(1, DISK);
    add_mute(NULL, NULL);
    slurmctld_forgets(1, "IDLE");
    assert_action(1, "lost");
    set_health(1, DISK, HEALTH_OK);
    assert_string_equal(after_waiting(1, DAY)->code, "none");
    assert_null(node(1)->claim);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_maintenance_reservation_excuses_no_failure),
        cmocka_unit_test(test_until_healthy_means_every_check),
        cmocka_unit_test(test_until_healthy_counts_no_earlier_health),
        cmocka_unit_test(test_a_cause_that_still_fails_stays_the_cause),
        cmocka_unit_test(test_only_the_cause_of_the_drain_reboots),
        cmocka_unit_test(test_a_test_begins_though_slurm_is_slow),
        cmocka_unit_test(test_a_pass_does_not_outlast_a_failure_or_a_boot),
        cmocka_unit_test(test_a_resume_that_has_waited_leaves_a_later_hold),
        cmocka_unit_test(test_a_hold_is_made_again_on_a_node_that_is_powered_down),
        cmocka_unit_test(test_a_lost_drain_is_not_made_again_after_days_of_health),
    };
    return cmocka_run_group_tests(tests, NULL, free_fleet);
}
