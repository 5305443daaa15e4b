/* When the agent probes: on the clock, while Grace runs, and when the kernel says so. */
#include "tests/unit/agent_support.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "agent/schedule.h"

/* The wall clock stands still, a second after a whole day. */
int64_t __wrap_clock_wall(void)
{
    return 20000 * DAY + SECOND;
}

static struct schedule schedule;

static void on_probed(struct runner *from, struct slot *probed, const struct slot *before)
{
    schedule_probed(&schedule, probed, before);
}

static int start(void **state)
{
    start_runner(state);
    schedule_init(&schedule, &runner, &loop);
    runner.on_probed = on_probed;
    return 0;
}

static int stop(void **state)
{
    schedule_close(&schedule);
    return stop_runner(state);
}

static int64_t due_in(void)
{
    return (int64_t)uv_timer_get_due_in(&schedule.timer);
}

static void first_round(const char *lines)
{
    use_checks(lines);
    schedule_restart(&schedule);
    run_until(is_idle() && due_in() > 0);
}

static void test_local_checks_run_at_once_and_then_on_the_clock(void **state)
{
    first_round("Check=file Path=/a\nCheck=file Path=/b Interval=1h");
    assert_int_equal(scripts[A].runs, 1);
    assert_int_equal(scripts[B].runs, 1);
    assert_in_range(due_in(), HOUR - PATIENCE, HOUR - SECOND + 10);
}

static void test_each_check_keeps_its_own_interval(void **state)
{
    first_round("Check=file Path=/a\nCheck=file Path=/b Interval=100ms");
    run_until(scripts[B].runs >= 3);
    assert_int_equal(scripts[A].runs, 1);
}

static void test_a_check_of_a_server_takes_the_nodes_turn(void **state)
{
    scripts[A].result.scope = SCOPE_SHARED;
    first_round("Check=file Path=/a");
    int64_t turn = schedule_next_turn(setup, DAY);
    assert_not_in_range(turn, DAY - 2 * PATIENCE, DAY + PATIENCE);
    assert_in_range(due_in(), turn - PATIENCE, turn + 10);
}

static void test_neighbours_turns_are_spread_over_the_interval(void **state)
{
    int in_tenth[10] = {0};
    for (int number = 100; number < 300; number++) {
        AUTO_FREE char *name = xformat("n%d", number);
        AUTO_SETUP struct setup *other = read_setup(name, "");
        int64_t turn = schedule_next_turn(other, 30 * SECOND);
        assert_in_range(turn, 3 * SECOND, 33 * SECOND);
        in_tenth[turn % (30 * SECOND) / (3 * SECOND)]++;
    }
    for (size_t i = 0; i < LENGTH(in_tenth); i++)
        assert_in_range(in_tenth[i], 10, 30);
}

static void test_a_failure_is_probed_again_until_grace_ends(void **state)
{
    will_find(A, HEALTH_FAIL, "broken");
    first_round("Check=file Path=/a Grace=200ms");
    run_until(slot(A)->confirmed && is_idle() && due_in() > HOUR);
    assert_true(scripts[A].runs >= 2);
}

static void test_a_change_probes_the_checks_that_follow(void **state)
{
    probers[B].follows = "file:/a";
    first_round(THREE_CHECKS);
    probe_now(A);
    assert_false(runner_owes(slot(B)));
    will_find(A, HEALTH_WARN, "changed");
    probe_now(A);
    run_until(is_idle());
    assert_int_equal(scripts[B].runs, 2);
    assert_int_equal(scripts[C].runs, 1);
}

static void test_the_end_of_a_watched_process_probes_at_once(void **state)
{
    int pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);
    if (pidfd < 0)
        skip(); /* before Linux 5.3 */
    close(pidfd);
    pid_t daemon = fork();
    if (daemon == 0) {
        process_detach(3);
        pause();
    }
    assert_true(daemon > 0);
    scripts[A].result.watch_pid = daemon;
    first_round(THREE_CHECKS);
    kill(daemon, SIGKILL);
    run_until(scripts[A].runs == 2);
    assert_int_equal(scripts[B].runs, 1);
}

static void test_a_kernel_event_probes_quickly_unless_the_check_fails(void **state)
{
    AUTO_FREE char *path = xformat("%s/kmsg", scratch_directory());
    assert_int_equal(mkfifo(path, 0600), 0);
    int kernel = open(path, O_RDWR);
    for (int check = A; check <= B; check++) {
        probers[check].wake_file = path;
        probers[check].wake_events = POLLIN;
    }
    will_find(B, HEALTH_WARN, "not well");
    first_round(THREE_CHECKS);
    assert_int_equal(write(kernel, "event\n", 6), 6);
    run_until(scripts[A].runs == 2 && scripts[B].runs == 2);
    assert_true(scripts[A].quick);
    assert_false(scripts[B].quick);
    assert_int_equal(scripts[C].runs, 1);
    close(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_local_checks_run_at_once_and_then_on_the_clock, start,
                                        stop),
        cmocka_unit_test_setup_teardown(test_each_check_keeps_its_own_interval, start, stop),
        cmocka_unit_test_setup_teardown(test_a_check_of_a_server_takes_the_nodes_turn, start, stop),
        cmocka_unit_test_setup_teardown(test_neighbours_turns_are_spread_over_the_interval, start,
                                        stop),
        cmocka_unit_test_setup_teardown(test_a_failure_is_probed_again_until_grace_ends, start,
                                        stop),
        cmocka_unit_test_setup_teardown(test_a_change_probes_the_checks_that_follow, start, stop),
        cmocka_unit_test_setup_teardown(test_the_end_of_a_watched_process_probes_at_once, start,
                                        stop),
        cmocka_unit_test_setup_teardown(test_a_kernel_event_probes_quickly_unless_the_check_fails,
                                        start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
