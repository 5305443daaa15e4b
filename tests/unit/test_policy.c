#include "tests/unit/fleet_support.h"

static void test_slurm_states_that_stop_a_drain(void **state)
{
    static const struct {
        const char *state, *want;
    } rows[] = {
        {"IDLE", "draining"},
        {"MIXED+NOT_RESPONDING", "draining"},
        {"IDLE+DRAIN", "theirs"},
        {"IDLE+FAIL", "theirs"},
        {"DOWN", "slurm-busy"},
        {"FUTURE", "slurm-busy"},
        {"MIXED+REBOOT_REQUESTED", "slurm-busy"},
        {"ALLOCATED+POWERING_UP", "slurm-busy"},
        {"IDLE+POWER_DOWN", "slurm-busy"},
        {"IDLE+POWERED_DOWN", "slurm-busy"},
        {"IDLE+CLOUD", "cloud"},
        {"IDLE+MAINTENANCE", "muted"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        set_up_fleet(1);
        slurm_shows(1, rows[i].state, "fans");
        set_health(1, DISK, HEALTH_FAIL);
        if (!text_is(review(1)->code, rows[i].want))
            fail_msg("%s: %s", rows[i].state, review(1)->code);
    }
}

static void test_slurm_states_that_stop_a_resume(void **state)
{
    static const struct {
        const char *state;
        bool returns_to_service;
        const char *want;
        enum verb verb;
    } rows[] = {
        {"IDLE+DRAIN", false, "resuming", VERB_UNDRAIN},
        {"DOWN+DRAIN", true, "resuming", VERB_RESUME},
        {"DOWN+DRAIN", false, "needs-resume"},
        {"DOWN+DRAIN+NOT_RESPONDING", true, "awaits-slurm"},
        {"DOWN+DRAIN+REBOOT_ISSUED", true, "awaits-slurm"},
        {"IDLE+DRAIN+POWERING_DOWN", true, "awaits-slurm"},
        {"IDLE+DRAIN+INVALID_REG", true, "awaits-slurm"},
        {"IDLE+DRAIN+INVALID_REG+POWERED_DOWN", true, "awaits-slurm"},
        {"IDLE+DRAIN+POWERED_DOWN", true, "resuming", VERB_UNDRAIN},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        set_up_fleet(1);
        fleet.settings.returns_to_service = rows[i].returns_to_service;
        drain_for(1, DISK);
        set_health(1, DISK, HEALTH_OK);
        slurm_shows(1, rows[i].state, "shealth: /tmp read-only");
        const char *code = after_waiting(1, MINUTE)->code;
        if (!text_is(code, rows[i].want) || node(1)->decision.verb != rows[i].verb)
            fail_msg("%s: %s, verb %d", rows[i].state, code, node(1)->decision.verb);
    }
}

static void test_other_findings_that_stop_a_resume(void **state)
{
    static const struct {
        enum check_id check; /* it was drained for DISK */
        enum health status;
        const char *muted, *want;
    } rows[] = {
        {DISK, HEALTH_WARN, NULL, "resuming"},       {DISK, HEALTH_FAIL, "disk", "drained"},
        {DISK, HEALTH_UNKNOWN, "disk", "unsure"},    {SLURMD, HEALTH_FAIL, NULL, "drained"},
        {SLURMD, HEALTH_FAIL, "slurmd", "resuming"}, {SLURMD, HEALTH_UNKNOWN, NULL, "unsure"},
        {SLURMD, HEALTH_UNKNOWN, "all", "resuming"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        set_up_fleet(1);
        drain_for(1, DISK);
        if (rows[i].muted)
            add_mute(rows[i].muted, NULL);
        set_health(1, DISK, HEALTH_OK);
        set_health(1, rows[i].check, rows[i].status);
        const struct explanation *words = after_waiting(1, MINUTE);
        if (!text_is(words->code, rows[i].want) || (rows[i].muted && strstr(words->next, "muted")))
            fail_msg("row %zu: %s; %s", i, words->code, words->next);
    }
}

static void test_a_wrong_key_stops_a_resume_even_when_muted(void **state)
{
    set_up_fleet(1);
    drain_for(1, DISK);
    add_mute("all", NULL);
    set_health(1, DISK, HEALTH_OK);
    results[1][DNS].name = "munge"; /* without that check, the key would only warn */
    report(1);
    evidence_proof(&fleet, node(1), CREDENTIAL_WRONG_KEY, 0, now, now);
    assert_string_equal(after_waiting(1, MINUTE)->code, "drained");
}

static void test_a_resume_needs_an_unbroken_delay_and_a_fresh_answer(void **state)
{
    set_up_fleet(1);
    drain_for(1, DISK);
    set_health(1, DISK, HEALTH_OK);
    assert_string_equal(after_waiting(1, 50 * SECOND)->code, "recovering");
    set_health(1, DISK, HEALTH_FAIL);
    set_health(1, DISK, HEALTH_OK);
    assert_string_equal(after_waiting(1, 50 * SECOND)->code, "recovering");
    now += 10 * SECOND;
    assert_action(1, "rechecking");
    assert_int_equal(fleet.questions.count, 1);
    answer(1);
    assert_action(1, "resuming");
    evidence_lost(node(1));
    assert_action(1, "no-evidence");
}

static void test_a_failure_that_is_blamed_on_a_peer_does_not_stop_a_resume(void **state)
{
    set_up_fleet(3);
    drain_for(1, DISK);
    set_health(1, DISK, HEALTH_OK);
    results[1][DNS].peers = results[2][DNS].peers = "n3";
    set_health(1, DNS, HEALTH_FAIL);
    set_health(2, DNS, HEALTH_WARN);
    assert_string_equal(after_waiting(1, MINUTE)->code, "resuming");
    assert_int_equal(node_status(node(2)), HEALTH_OK);
    assert_int_equal(node_status(node(3)), HEALTH_WARN);
}

static void test_a_node_that_a_review_clears_keeps_no_decision(void **state)
{
    set_up_fleet(3);
    results[1][DNS].peers = results[2][DNS].peers = "n3";
    set_health(1, DNS, HEALTH_WARN);
    set_health(2, DNS, HEALTH_WARN);
    slurm_shows(3, "IDLE+DRAIN", "fans");
    assert_action(3, "theirs");
    set_health(1, DNS, HEALTH_OK);
    assert_action(3, "theirs");
    slurm_shows(3, "IDLE", "");
    assert_action(3, "none");
}

static void test_a_prologs_report_says_nothing_of_the_other_checks(void **state)
{
    set_up_fleet(1);
    drain_for(1, SLURMD);
    evidence_lost(node(1));
    identify(1, "n1", false, "first");
    Shealth__Report partial = SHEALTH__REPORT__INIT;
    partial.results = (Shealth__Result *[]){&results[1][DISK]};
    partial.n_results = partial.partial = 1;
    evidence_report(&fleet, node(1), &partial, now);
    assert_action(1, "drained");
}

static void test_a_hook_fails_twice_after_a_reboot_too(void **state)
{
    set_up_fleet(1);
    results[1][SLURMD].status = HEALTH_FAIL;
    for (int boot = 0; boot < 2; boot++) {
        identify(1, "n1", false, boot ? "second" : "first");
        report(1);
        assert_action(1, "grace");
        report(1);
        assert_action(1, "draining");
    }
}

static void test_a_blocked_port_goes_with_the_agent(void **state)
{
    set_up_fleet(1);
    evidence_from_controller(&fleet, node(1), CHECK_OUTSIDE, &(struct result){HEALTH_FAIL}, now,
                             now);
    identify(1, "n1", false, "first");
    assert_int_equal(node_status(node(1)), HEALTH_OK);
}

static void test_the_budget(void **state)
{
    set_up_fleet(5);
    for (int number = 1; number <= 4; number++)
        set_health(number, DISK, HEALTH_FAIL);
    node(1)->slurm.mentions = 0; /* it cannot be drained, so it takes no room */
    assert_action(1, "slurm-unread");
    carry_out(2);
    intend(3); /* a drain that may yet take effect takes room, and is tried again */
    assert_action(3, "draining");
    assert_action(4, "budget");
    slurm_shows(2, "IDLE+DRAIN", "now it is Ada's");
    assert_action(4, "draining");
}

static void test_the_failure_nearest_to_a_drain_speaks(void **state)
{
    set_up_fleet(1);
    add_mute("disk", NULL);
    add_mute(NULL, NULL);
    set_health(1, DISK, HEALTH_FAIL);
    assert_action(1, "muted");
    set_health(1, SLURMD, HEALTH_FAIL);
    assert_action(1, "paused");
}

static void test_flapping(void **state)
{
    set_up_fleet(1);
    for (int round = 0; round < 2; round++) {
        drain_for(1, DISK);
        set_health(1, DISK, HEALTH_OK);
        assert_string_equal(after_waiting(1, (MINUTE << round) - SECOND)->code, "recovering");
        after_waiting(1, SECOND);
        carry_out(1);
    }
    results[1][DISK].consumable = true;
    results[1][DISK].grace = 0;
    drain_for(1, DISK);
    set_health(1, DISK, HEALTH_OK);
    after_waiting(1, MINUTE);
    carry_out(1);
    drain_for(1, SLURMD);
    set_health(1, SLURMD, HEALTH_OK);
    assert_string_equal(after_waiting(1, 2 * DAY)->code, "flapping");
    evidence_lost(node(1));
    slurm_shows(1, "IDLE+DRAIN+POWERED_DOWN", "shealth: slurmd down");
    assert_contains(review(1)->next, "Slurm does not wake a drained node");
}

static void test_a_person_who_resumes_a_failing_node_has_ten_minutes(void **state)
{
    set_up_fleet(1);
    drain_for(1, DISK);
    slurm_shows(1, "IDLE", "");
    assert_string_equal(after_waiting(1, SPARE_PERIOD - SECOND)->code, "spared");
    assert_string_equal(after_waiting(1, SECOND)->code, "draining");
}

static void test_an_agent_that_is_too_old_for_the_test_of_return_does_not_pass_it(void **state)
{
    set_up_fleet(1);
    fleet.settings.has_tests = true;
    node(1)->contact.revision = 0;
    drain_for(1, DISK);
    set_health(1, DISK, HEALTH_OK);
    assert_string_equal(after_waiting(1, MINUTE)->code, "cannot-test");
    assert_contains(review(1)->why, "too old");
    assert_true(by_hand_resume(&fleet, node(1), &(struct order){"ada"}).forceable);
}

static void test_a_failure_from_before_the_session_is_checked_again(void **state)
{
    set_up_fleet(1);
    evidence_lost(node(1));
    set_health(1, SLURMD, HEALTH_FAIL);
    assert_action(1, "grace");
    assert_int_equal(fleet.questions.count, 1);
    answer(1);
    assert_action(1, "draining");
}

static void test_two_hosts_with_one_name(void **state)
{
    set_up_fleet(1);
    set_health(1, DISK, HEALTH_FAIL);
    identify(1, "another", true, "first");
    assert_action(1, "conflict");
}

static void test_observing(void **state)
{
    set_up_fleet(2);
    set_health(1, DISK, HEALTH_FAIL);
    intend(1);
    fleet.settings.enforce = false;
    assert_action(1, "slurm-unread"); /* the real drain may yet take effect */
    set_health(2, DISK, HEALTH_FAIL);
    ownership_observe_only(
        &fleet, &(struct change){node(2), VERB_DRAIN, .cause = policy_failure(node(2))}, now);
    evidence_lost(node(2));
    assert_string_equal(review(2)->brief, "would drain");
    set_health(2, DISK, HEALTH_OK);
    assert_string_equal(review(2)->brief, "would drain; recovering");
}

static void test_what_a_person_may_do(void **state)
{
    static const char *const ours = "shealth: /tmp read-only";
    static const struct {
        const char *state, *reason;
        enum health disk;
        enum verb drain, resume, forced;
    } rows[] = {
        {"IDLE", "", HEALTH_OK, VERB_DRAIN},
        {"IDLE+CLOUD", "", HEALTH_OK},
        {"IDLE+POWERING_UP", "", HEALTH_OK},
        {"IDLE+DRAIN", ours, HEALTH_OK, VERB_DRAIN, VERB_UNDRAIN, VERB_UNDRAIN},
        {"IDLE+DRAIN", ours, HEALTH_FAIL, VERB_DRAIN, VERB_NONE, VERB_UNDRAIN},
        {"IDLE+DRAIN", ours, HEALTH_UNKNOWN, VERB_DRAIN, VERB_NONE, VERB_UNDRAIN},
        {"DOWN+DRAIN", ours, HEALTH_OK, VERB_DRAIN, VERB_RESUME, VERB_RESUME},
        {"DOWN+DRAIN+NOT_RESPONDING", ours, HEALTH_OK, VERB_DRAIN, VERB_NONE, VERB_RESUME},
        {"DOWN+DRAIN+REBOOT_ISSUED", ours, HEALTH_OK, VERB_DRAIN},
        {"IDLE+DRAIN", "fans", HEALTH_OK, VERB_NONE, VERB_NONE, VERB_UNDRAIN},
        {"IDLE+FAIL", "fans", HEALTH_OK, VERB_NONE, VERB_NONE, VERB_RESUME},
        {"IDLE+DRAIN+INVALID_REG", "Low CPUs", HEALTH_OK, VERB_DRAIN},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        set_up_fleet(1);
        drain_for(1, DISK);
        set_health(1, DISK, rows[i].disk);
        slurm_shows(1, rows[i].state, rows[i].reason);
        if (by_hand_drain(&fleet, node(1), &(struct order){"ada"}).verb != rows[i].drain ||
            by_hand_resume(&fleet, node(1), &(struct order){"ada"}).verb != rows[i].resume ||
            by_hand_resume(&fleet, node(1), &(struct order){"ada", .force = true}).verb !=
                rows[i].forced)
            fail_msg("row %zu: %s", i, rows[i].state);
    }
}

static void test_an_unknown_cause_needs_force_with_or_without_an_agent(void **state)
{
    set_up_fleet(1);
    drain_for(1, DISK);
    set_health(1, DISK, HEALTH_UNKNOWN);
    assert_contains(review(1)->next, "'shealth resume --force'");
    evidence_lost(node(1));
    assert_contains(by_hand_resume(&fleet, node(1), &(struct order){"ada"}).why,
                    "has not been checked");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_slurm_states_that_stop_a_drain),
        cmocka_unit_test(test_slurm_states_that_stop_a_resume),
        cmocka_unit_test(test_other_findings_that_stop_a_resume),
        cmocka_unit_test(test_a_wrong_key_stops_a_resume_even_when_muted),
        cmocka_unit_test(test_a_resume_needs_an_unbroken_delay_and_a_fresh_answer),
        cmocka_unit_test(test_a_failure_that_is_blamed_on_a_peer_does_not_stop_a_resume),
        cmocka_unit_test(test_a_node_that_a_review_clears_keeps_no_decision),
        cmocka_unit_test(test_a_prologs_report_says_nothing_of_the_other_checks),
        cmocka_unit_test(test_a_hook_fails_twice_after_a_reboot_too),
        cmocka_unit_test(test_a_blocked_port_goes_with_the_agent),
        cmocka_unit_test(test_the_budget),
        cmocka_unit_test(test_the_failure_nearest_to_a_drain_speaks),
        cmocka_unit_test(test_flapping),
        cmocka_unit_test(test_an_agent_that_is_too_old_for_the_test_of_return_does_not_pass_it),
        cmocka_unit_test(test_a_failure_from_before_the_session_is_checked_again),
        cmocka_unit_test(test_a_person_who_resumes_a_failing_node_has_ten_minutes),
        cmocka_unit_test(test_two_hosts_with_one_name),
        cmocka_unit_test(test_observing),
        cmocka_unit_test(test_what_a_person_may_do),
        cmocka_unit_test(test_an_unknown_cause_needs_force_with_or_without_an_agent),
    };
    return cmocka_run_group_tests(tests, NULL, free_fleet);
}
