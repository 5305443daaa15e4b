#include "tests/unit/support.h"

#include "aggregator/api/describe.h"

/* The two clocks tick apart, so their difference wavers by a millisecond. */
static void test_a_time_is_the_same_whenever_it_is_asked(void **state)
{
    int64_t began = clock_steady(), second = began / SECOND;
    for (int64_t ms = 0; clock_steady() < began + 5; ms = SECOND - 1 - ms) {
        json_t *time = describe_time(second * SECOND + ms);
        assert_int_equal(json_integer_value(time), second);
        json_decref(time);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_time_is_the_same_whenever_it_is_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
