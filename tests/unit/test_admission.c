/* The limits are kept in file scope, so each test starts a day after the last. */
#include "tests/unit/support.h"

#include "aggregator/server/admission.h"
#include "common/clock.h"

static void test_one_source_cannot_take_every_place(void **state)
{
    struct ticket tickets[100], other;
    size_t admitted = 0;
    while (admitted < LENGTH(tickets) && admission_enter(&tickets[admitted], "login", false, DAY))
        admitted++;
    assert_int_equal(admitted, 64);
    assert_true(admission_enter(&other, "compute", false, DAY));
    admission_leave(&other);
    assert_true(admission_enter(&other, "login", true, DAY));
    admission_leave(&other);
    while (admitted)
        admission_leave(&tickets[--admitted]);
}

static void test_ordinary_users_cannot_crowd_out_root(void **state)
{
    struct ticket tickets[2 * MAX_ORDINARY_GUESTS], root;
    size_t admitted = 0;
    for (size_t i = 0; i < LENGTH(tickets); i++) {
        AUTO_FREE char *source = xformat("10.%zu.0.1", i);
        admitted += admission_enter(&tickets[admitted], source, false, 2 * DAY);
    }
    assert_int_equal(admitted, MAX_ORDINARY_GUESTS);
    assert_true(admission_enter(&root, "uid 0", true, 2 * DAY));
    for (int i = 0; i < 10000; i++)
        admission_may_use_munge(&tickets[0], 2 * DAY);
    assert_false(admission_may_use_munge(&tickets[1], 2 * DAY));
    assert_true(admission_may_use_munge(&root, 2 * DAY));
    admission_leave(&root);
    while (admitted)
        admission_leave(&tickets[--admitted]);
}

static void test_a_source_that_calls_too_often_waits(void **state)
{
    struct ticket ticket;
    int calls = 0;
    for (; calls < 1000 && admission_enter(&ticket, "login", false, 3 * DAY); calls++)
        admission_leave(&ticket);
    assert_in_range(calls, 200, 300);
    assert_true(admission_enter(&ticket, "login", false, 3 * DAY + SECOND));
    admission_leave(&ticket);
}

static void test_queries_get_a_quarter_of_the_time(void **state)
{
    admission_charge_query(WORKER_STORE, 4 * DAY, 4 * DAY + 10 * SECOND);
    assert_false(admission_may_query(WORKER_STORE, 4 * DAY + 30 * SECOND));
    assert_true(admission_may_query(WORKER_LOOP, 4 * DAY + 30 * SECOND));
    assert_true(admission_may_query(WORKER_STORE, 4 * DAY + 40 * SECOND));
}

static void test_a_source_does_not_use_up_its_neighbours_places(void **state)
{
    static const char *const prefixes[] = {"10.77.0.", "10.1.2.10", "fd00::", "uid 500"};
    for (size_t i = 0; i < LENGTH(prefixes); i++) {
        struct ticket tickets[10 * 64];
        size_t admitted = 0;
        for (int last = 0; last < 10; last++) {
            AUTO_FREE char *source = xformat("%s%d", prefixes[i], last);
            for (int call = 0; call < 64; call++)
                admitted += admission_enter(&tickets[admitted], source, true, 5 * DAY);
        }
        assert_int_equal(admitted, LENGTH(tickets));
        while (admitted)
            admission_leave(&tickets[--admitted]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_one_source_cannot_take_every_place),
        cmocka_unit_test(test_ordinary_users_cannot_crowd_out_root),
        cmocka_unit_test(test_a_source_that_calls_too_often_waits),
        cmocka_unit_test(test_queries_get_a_quarter_of_the_time),
        cmocka_unit_test(test_a_source_does_not_use_up_its_neighbours_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
