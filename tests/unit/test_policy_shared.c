/* Incidents and second opinions. */
#include "tests/unit/fleet_support.h"

static void test_what_makes_an_incident(void **state)
{
    static const struct {
        enum check_id check;
        int failing, nodes;
        bool want;
    } rows[] = {
        {SLURMD, 1, 1, false},  {SLURMD, 2, 2, true},  {SLURMD, 2, 3, false}, {SLURMD, 3, 15, true},
        {SLURMD, 3, 16, false}, {SLURMD, 8, 40, true}, {DISK, 4, 4, false},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        set_up_fleet(rows[i].nodes);
        for (int number = 1; number <= rows[i].failing; number++)
            set_health(number, rows[i].check, HEALTH_FAIL);
        if (!text_is(review(1)->code, rows[i].want ? "incident" : "draining"))
            fail_msg("%d of %d: %s", rows[i].failing, rows[i].nodes, review(1)->code);
    }
}

static void test_the_last_node_of_an_incident_is_asked_again(void **state)
{
    set_up_fleet(4);
    for (int number = 1; number <= 4; number++)
        set_health(number, SLURMD, HEALTH_FAIL);
    assert_contains(review(1)->why, "slurmd fails on 4 of 4 nodes");
    for (int number = 2; number <= 4; number++)
        set_health(number, SLURMD, HEALTH_OK);
    assert_contains(review(1)->why, "Incident 1 is ending");
    now += fleet.settings.grace;
    assert_action(1, "second-opinion");
    answer(1);
    assert_action(1, "draining");
}

static void test_what_the_witnesses_say(void **state)
{
    static const struct {
        const char *answers; /* of n2 and on: passes, fails, warns, only warns by Action, silent */
        const char *at_once, *after_timeout, *after_grace;
    } rows[] = {
        {"", "draining"},
        {"ppp", "draining"},
        {"pwp", "draining"},
        {"pfp", "draining"},
        {"p--", "second-opinion", "draining"},
        {"---", "second-opinion", "second-opinion", "draining"},
        {"aaa", "second-opinion", "second-opinion", "draining"},
        {"f--", "second-opinion", "shared", "shared"},
        {"ff-", "incident", "incident", "incident"},
    };
    static const int64_t waits[] = {0, 12 * SECOND, 19 * SECOND};
    for (size_t i = 0; i < LENGTH(rows); i++) {
        const char *wanted[] = {rows[i].at_once, rows[i].after_timeout, rows[i].after_grace};
        set_up_fleet(1 + (int)strlen(rows[i].answers));
        set_health(1, MOUNT, HEALTH_FAIL);
        review(1);
        for (const char *says = rows[i].answers; *says; says++) {
            int number = 2 + (int)(says - rows[i].answers);
            results[number][MOUNT].status = *says == 'p'   ? HEALTH_OK
                                            : *says == 'f' ? HEALTH_FAIL
                                                           : HEALTH_WARN;
            results[number][MOUNT].warn_only = *says == 'a';
            if (*says != '-')
                answer(number);
        }
        for (size_t stage = 0; stage < LENGTH(wanted) && wanted[stage]; stage++) {
            const char *code = after_waiting(1, waits[stage])->code;
            if (!text_is(code, wanted[stage]))
                fail_msg("'%s', stage %zu: %s", rows[i].answers, stage, code);
        }
    }
}

static void test_one_failing_witness_widens_the_circle(void **state)
{
    set_up_fleet(MOST_NODES);
    set_health(1, MOUNT, HEALTH_FAIL);
    review(1);
    assert_int_equal(fleet.questions.count, 3);
    set_health((int)strtol(fleet.questions.items[0].node->name + 1, NULL, 10), MOUNT, HEALTH_FAIL);
    assert_action(1, "second-opinion");
    assert_int_equal(fleet.questions.count, 32 - 3);
}

static void test_the_first_node_back_from_a_network_fault_waits_for_the_others(void **state)
{
    set_up_fleet(3);
    for (int number = 1; number <= 3; number++)
        evidence_lost(node(number));
    set_health(1, MOUNT, HEALTH_FAIL);
    assert_action(1, "second-opinion");
    report(2);
    assert_action(1, "second-opinion");
    assert_int_equal(fleet.questions.count, 1);
    evidence_lost(node(2)); /* the question is lost with its session */
    report(2);
    review(1);
    assert_int_equal(fleet.questions.count, 1);
    answer(2);
    assert_string_equal(after_waiting(1, 0)->code, "draining");
}

static void test_muting_the_others_does_not_make_a_fault_the_nodes_own(void **state)
{
    set_up_fleet(4);
    add_mute("mount", "n[2-4]");
    for (int number = 1; number <= 4; number++)
        set_health(number, MOUNT, HEALTH_FAIL);
    assert_action(1, "shared");
}

static void test_a_start_waits_for_slurms_list_of_nodes(void **state)
{
    set_up_fleet(1);
    fleet.warm = false;
    fleet.listening_since = now;
    node(1)->slurm.mentions = 0;
    set_health(1, SLURMD, HEALTH_FAIL);
    assert_action(1, "starting");
    node(1)->slurm.mentions = 1;
    assert_action(1, "draining");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_makes_an_incident),
        cmocka_unit_test(test_the_last_node_of_an_incident_is_asked_again),
        cmocka_unit_test(test_what_the_witnesses_say),
        cmocka_unit_test(test_one_failing_witness_widens_the_circle),
        cmocka_unit_test(test_the_first_node_back_from_a_network_fault_waits_for_the_others),
        cmocka_unit_test(test_muting_the_others_does_not_make_a_fault_the_nodes_own),
        cmocka_unit_test(test_a_start_waits_for_slurms_list_of_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, free_fleet);
}
