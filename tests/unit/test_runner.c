/* The agent's runner: workers, deadlines, Grace, and requests that overlap. */
#include "tests/unit/agent_support.h"

static bool is_gone(pid_t pid)
{
    return kill(pid, 0) < 0;
}

static void test_a_result_is_kept_and_softened_by_action(void **state)
{
    use_checks("Check=file Path=/a\nCheck=file Path=/b Action=warn");
    assert_false(slot(A)->known);
    assert_int_equal(slot(A)->result.status, HEALTH_UNKNOWN);
    for (int check = A; check <= B; check++) {
        will_find(check, HEALTH_FAIL, "broken");
        probe_now(check);
        assert_string_equal(slot(check)->result.summary, "broken");
    }
    assert_int_equal(slot(A)->result.status, HEALTH_FAIL);
    assert_int_equal(slot(B)->result.status, HEALTH_WARN);
    assert_int_equal(scripts[A].pid, scripts[B].pid);

    scripts[A].result = (struct result){.skipped = true};
    probe_now(A);
    assert_int_equal(slot(A)->result.status, HEALTH_FAIL);
}

static void test_a_failure_is_confirmed_by_a_probe_after_grace(void **state)
{
    use_checks(THREE_CHECKS);
    will_find(A, HEALTH_FAIL, "broken");
    probe_now(A);
    probe_now(A);
    assert_false(slot(A)->confirmed);
    slot(A)->failing_since -= HOUR;
    probe_now(A);
    assert_true(slot(A)->confirmed);

    will_find(A, HEALTH_OK, "fine");
    probe_now(A);
    will_find(A, HEALTH_FAIL, "broken again");
    probe_now(A);
    assert_false(slot(A)->confirmed);
    scripts[A].result.certain = true;
    probe_now(A);
    assert_true(slot(A)->confirmed);
}

static void test_a_consequence_is_never_confirmed(void **state)
{
    use_checks(THREE_CHECKS);
    probers[B].follows = "file:/a";
    will_find(A, HEALTH_FAIL, "the cause");
    will_find(B, HEALTH_FAIL, "the effect");
    scripts[B].result.certain = true;
    probe_now(A);
    probe_now(B);
    assert_true(slot(B)->consequence);
    assert_false(slot(B)->confirmed);
    will_find(A, HEALTH_OK, "fine");
    probe_now(A);
    probe_now(B);
    assert_false(slot(B)->consequence);
    assert_true(slot(B)->confirmed);
}

static void test_a_slow_probe_holds_up_no_other(void **state)
{
    use_checks(THREE_CHECKS);
    scripts[A].waits = true;
    for (int check = A; check <= C; check++)
        runner_request(&runner, slot(check), 0);
    run_until(slot(B)->known && slot(C)->known);
    assert_true(runner_owes(slot(A)));
    scripts[A].waits = false;
    run_until(slot(A)->known && runner.workers.count == 1);
}

static void test_a_probe_past_its_deadline_is_killed(void **state)
{
    use_checks("Check=file Path=/a Timeout=1s");
    scripts[A].waits = true;
    probe_now(A);
    assert_int_equal(slot(A)->result.status, HEALTH_UNKNOWN);
    assert_contains(slot(A)->result.detail, "no answer for");
    run_until(runner.workers.count == 0 && is_gone(scripts[A].pid));
}

static void test_a_crash_is_unknown_and_the_next_probe_runs(void **state)
{
    use_checks(THREE_CHECKS);
    scripts[A].crashes = true;
    probe_now(A);
    assert_int_equal(slot(A)->result.status, HEALTH_UNKNOWN);
    assert_contains(slot(A)->result.detail, "crashed");
    scripts[A].crashes = false;
    probe_now(A);
    assert_int_equal(slot(A)->result.status, HEALTH_OK);
}

static void test_one_probe_serves_requests_that_wait(void **state)
{
    static const struct {
        unsigned first, second;
        bool quick, forget;
    } rows[] = {
        {RUN_QUICK, RUN_QUICK, .quick = true},
        {RUN_QUICK, 0},
        {0, RUN_QUICK},
        {RUN_FORGET, RUN_QUICK, .forget = true},
    };
    use_checks(THREE_CHECKS);
    for (size_t i = 0; i < LENGTH(rows); i++) {
        runner_request(&runner, slot(A), rows[i].first);
        runner_request(&runner, slot(A), rows[i].second);
        run_until(is_idle());
        assert_int_equal(scripts[A].runs, i + 1);
        assert_int_equal(scripts[A].quick, rows[i].quick);
        assert_int_equal(scripts[A].forget, rows[i].forget);
    }
}

/* A node is resumed on such an answer, so it must not be older than the question. */
static void test_a_probe_under_way_does_not_answer_a_new_question(void **state)
{
    use_checks(THREE_CHECKS);
    scripts[A].waits = true;
    runner_request(&runner, slot(A), 0);
    run_until(scripts[A].runs == 1);
    will_find(A, HEALTH_FAIL, "broken since");
    slot(A)->asked = 42;
    runner_request(&runner, slot(A), 0);
    scripts[A].waits = false;
    run_until(slot(A)->answered == 42);
    assert_int_equal(slot(A)->result.status, HEALTH_FAIL);
}

static void test_a_reload_keeps_what_is_known_by_name(void **state)
{
    use_checks("Check=file Path=/a\nCheck=file Path=/b");
    will_find(B, HEALTH_FAIL, "broken");
    probe_now(B);
    int64_t since = slot(B)->failing_since;
    scripts[A].waits = true;
    runner_request(&runner, slot(A), 0);
    run_until(scripts[A].runs == 1);

    use_checks("Check=file Path=/b\nCheck=file Path=/c");
    assert_null(slot(A));
    assert_false(slot(C)->known);
    probe_now(B);
    assert_int_equal(slot(B)->failing_since, since);
    run_until(is_gone(scripts[A].pid));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_a_result_is_kept_and_softened_by_action, start_runner,
                                        stop_runner),
        cmocka_unit_test_setup_teardown(test_a_failure_is_confirmed_by_a_probe_after_grace,
                                        start_runner, stop_runner),
        cmocka_unit_test_setup_teardown(test_a_consequence_is_never_confirmed, start_runner,
                                        stop_runner),
        cmocka_unit_test_setup_teardown(test_a_slow_probe_holds_up_no_other, start_runner,
                                        stop_runner),
        cmocka_unit_test_setup_teardown(test_a_probe_past_its_deadline_is_killed, start_runner,
                                        stop_runner),
        cmocka_unit_test_setup_teardown(test_a_crash_is_unknown_and_the_next_probe_runs,
                                        start_runner, stop_runner),
        cmocka_unit_test_setup_teardown(test_one_probe_serves_requests_that_wait, start_runner,
                                        stop_runner),
        cmocka_unit_test_setup_teardown(test_a_probe_under_way_does_not_answer_a_new_question,
                                        start_runner, stop_runner),
        cmocka_unit_test_setup_teardown(test_a_reload_keeps_what_is_known_by_name, start_runner,
                                        stop_runner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
