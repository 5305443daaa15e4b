#include "tests/unit/support.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <uv.h>

#include "common/clock.h"
#include "common/process.h"

static void programs_end_with_their_output_and_code(void **state)
{
    static const struct {
        const char *script, *output;
        int exit_code;
    } rows[] = {
        {"echo out; echo err >&2; exit 3", "out\nerr\n", 3},
        {"kill -9 $$", "", 137},
        {"cat; echo $HOME", "\n", 0},
        {"seq 100000", "1\n2\n3\n4\n5\n", 0},
        {"sleep 600 & echo left", "left\n", 0},
        {"test -e /proc/self/fd/99", "", 1},
    };
    AUTO_CLOSE int inherited = dup2(STDERR_FILENO, 99);
    for (size_t i = 0; i < LENGTH(rows); i++) {
        const struct process process = {
            .argv = (const char *[]){"/bin/sh", "-c", rows[i].script, NULL},
            .environment = (const char *[]){"PATH=/usr/bin:/bin", NULL},
            .timeout = MINUTE,
            .output_limit = 10,
        };
        struct process_outcome outcome;
        struct err err;
        assert_int_equal(process_run(&process, &outcome, &err), 0);
        AUTO_FREE char *output = outcome.output;
        assert_false(outcome.timed_out);
        assert_string_equal(output, rows[i].output);
        assert_int_equal(outcome.exit_code, rows[i].exit_code);
    }
}

static void a_program_that_never_stops_writing_times_out(void **state)
{
    const struct process process = {.argv = (const char *[]){"/usr/bin/yes", NULL}, .timeout = 50};
    struct process_outcome outcome;
    struct err err;
    assert_int_equal(process_run(&process, &outcome, &err), 0);
    free(outcome.output);
    assert_true(outcome.timed_out);
}

static void a_missing_program_is_an_error_and_no_exit_code(void **state)
{
    const struct process process = {.argv = (const char *[]){"/nowhere", NULL}, .timeout = MINUTE};
    struct process_outcome outcome;
    struct err err;
    assert_int_equal(process_run(&process, &outcome, &err), -1);
    assert_int_equal(errno, ENOENT);
    assert_string_equal(err.text, "cannot run /nowhere: No such file or directory");
}

static void add_one(void *number)
{
    ++*(int *)number;
}

static void add_one_and_hang(void *number)
{
    add_one(number);
    pause();
}

static void a_call_changes_its_data_only_if_it_returns(void **state)
{
    int number = 0;
    assert_true(process_call(add_one, &number, sizeof number, MINUTE));
    assert_false(process_call(add_one_and_hang, &number, sizeof number, 50));
    assert_int_equal(number, 1);
}

/* Tries its own pipes on every low descriptor. */
static void call_from_a_child(void *number)
{
    for (int i = 0; i < 32; i++) {
        process_call(add_one, number, sizeof(int), MINUTE);
        open("/dev/null", O_RDONLY);
    }
}

static void a_child_of_an_event_loop_can_have_children(void **state)
{
    int number = 0;
    assert_non_null(uv_default_loop());
    assert_true(process_call(call_from_a_child, &number, sizeof number, MINUTE));
    assert_int_equal(number, 32);
    assert_int_equal(uv_loop_close(uv_default_loop()), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_end_with_their_output_and_code),
        cmocka_unit_test(a_program_that_never_stops_writing_times_out),
        cmocka_unit_test(a_missing_program_is_an_error_and_no_exit_code),
        cmocka_unit_test(a_call_changes_its_data_only_if_it_returns),
        cmocka_unit_test(a_child_of_an_event_loop_can_have_children),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
