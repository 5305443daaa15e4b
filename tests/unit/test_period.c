#include <time.h>

#include "cli/period.h"
#include "common/clock.h"
#include "common/units.h"
#include "tests/unit/support.h"

static const int64_t now = INT64_C(1774872000) * SECOND; /* 2026-03-30 14:00 in Berlin */

static void test_forms(void **state)
{
    static const struct {
        const char *typed, *want;
    } rows[] = {
        {"90m", "2026-03-30 12:30:00"},
        {"1y", "2025-03-30 14:00:00"},
        {"2026-03-01", "2026-03-01 00:00:00"},
        {"2026-02", "2026-02-01 00:00:00"},
        {"2026-03-01T14:30", "2026-03-01 14:30:00"},
        {"2026-03-01 14:30:15", "2026-03-01 14:30:15"},
        {"2026-03-01T14:30:00Z", "2026-03-01 15:30:00"},
        {"2026-03-01T14:30-05:00", "2026-03-01 20:30:00"},
        {"9:15", "2026-03-30 09:15:00"},
        {"Today", "2026-03-30 00:00:00"},
        {"yesterday", "2026-03-29 00:00:00"}, /* a day of 23 hours */
        {"2026-02-30", NULL},
        {"01/02/2026", NULL},
        {"26-03-01", NULL},
        {"2026-03-01T25:00", NULL},
        {"2026-04-01", NULL},
        {"0", NULL},
        {"", NULL},
    };
    (void)state;
    for (size_t i = 0; i < LENGTH(rows); i++) {
        struct period period;
        struct err err;
        int got = period_read(&(struct invocation){.since = rows[i].typed}, now, &period, &err);
        if (got != (rows[i].want ? 0 : -1))
            fail_msg("'%s': %s", rows[i].typed, got ? err.text : "accepted");
        if (rows[i].want)
            assert_string_equal(units_local_time(period.since).text, rows[i].want);
    }
}

static void test_ends_in_order(void **state)
{
    struct period period;
    struct err err;
    (void)state;
    assert_int_equal(
        period_read(&(struct invocation){.since = "7d", .until = "1d"}, now, &period, &err), 0);
    assert_int_equal(period.age, 7 * DAY);
    assert_int_equal(period.until, now - DAY);
    assert_int_equal(
        period_read(&(struct invocation){.since = "1d", .until = "7d"}, now, &period, &err), -1);
    assert_string_equal(err.text,
                        "--since 2026-03-29 14:00:00 is not before --until 2026-03-23 13:00:00");
}

int main(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_forms),
                                       cmocka_unit_test(test_ends_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
