#include "tests/unit/support.h"

#include <sys/param.h>

#include "aggregator/control/sacct.h"

static void test_one_slow_call_does_not_hold_up_the_next(void **state)
{
    assert_true(sacct_rest_ends(0, MINUTE, MINUTE + 2 * SECOND) <= MINUTE + 2 * SECOND);
}

static void test_a_slow_slurmdbd_works_for_us_a_sixth_of_the_time(void **state)
{
    static const int64_t durations[][2] = {{50, 50}, {2000, 2000}, {10, 8000}};
    for (size_t row = 0; row < LENGTH(durations); row++) {
        int64_t now = DAY, rest_ends = 0, worked = 0;
        for (size_t call = 0; now < DAY + HOUR; call++) {
            int64_t took = durations[row][call % 2];
            rest_ends = sacct_rest_ends(rest_ends, now, now + took);
            now = MAX(now + took, rest_ends);
            worked += took;
        }
        assert_in_range(worked, HOUR / 6 - 15 * SECOND, HOUR / 6 + 15 * SECOND);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_one_slow_call_does_not_hold_up_the_next),
        cmocka_unit_test(test_a_slow_slurmdbd_works_for_us_a_sixth_of_the_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
