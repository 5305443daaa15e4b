#include "tests/unit/support.h"

#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

static void text_stays_text(void **state)
{
    static const struct {
        const char *given, *want;
    } rows[] = {
        {"plain é 日本", "plain é 日本"},
        {"two\nlines\r\t", "two lines  "},
        {"\033[2Jred\a\x7f", "?[2Jred??"},
        {"C1 \xc2\x9b", "C1 ??"},
        {"cut \xe6\x97", "cut ??"},
        {"overlong \xc0\xaf", "overlong ??"},
        {"surrogate \xed\xa0\x80", "surrogate ???"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_FREE char *text = xstrdup(rows[i].given);
        assert_string_equal(text_clean(text), rows[i].want);
    }
}

static void quantities_are_read_as_typed(void **state)
{
    static const struct {
        const char *text;
        enum unit unit;
        double want; /* -1: refused */
    } rows[] = {
        {"10G", UNIT_BYTES, 10 * 0x1p30},
        {"10GiB", UNIT_BYTES, 10 * 0x1p30},
        {"10 gb", UNIT_BYTES, 10 * 0x1p30},
        {"1.5T", UNIT_BYTES, 1.5 * 0x1p40},
        {"0", UNIT_BYTES, 0},
        {"10", UNIT_BYTES, -1},
        {"1,5G", UNIT_BYTES, -1},
        {"-1G", UNIT_BYTES, -1},
        {"99999999P", UNIT_BYTES, -1},
        {"30", UNIT_DURATION, 30000},
        {"1h30m", UNIT_DURATION, 90 * 60000},
        {"5 Min", UNIT_DURATION, 300000},
        {"1h30", UNIT_DURATION, -1},
        {"1 2s", UNIT_DURATION, -1},
        {"10k", UNIT_COUNT, 10000},
        {"1.5", UNIT_COUNT, -1},
        {"nan", UNIT_NONE, -1},
        {"0x10", UNIT_NONE, -1},
        {"1.2.3", UNIT_NONE, -1},
        {"", UNIT_NONE, -1},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        double got = 0;
        struct err err;
        if (units_parse(rows[i].text, rows[i].unit, &got, &err) < 0)
            got = -1;
        if (got != rows[i].want)
            fail_msg("'%s': got %g, want %g", rows[i].text, got, rows[i].want);
    }
}

static void quantities_are_shown_briefly(void **state)
{
    assert_string_equal(units_bytes(0).text, "0 B");
    assert_string_equal(units_bytes(32 << 20).text, "32 MiB");
    assert_string_equal(units_bytes(1.5 * 0x1p30).text, "1.5 GiB");
    assert_string_equal(units_duration(35400).text, "35 s");
    assert_string_equal(units_duration(10 * MINUTE - 20).text, "10 min");
    assert_string_equal(units_duration(125 * MINUTE).text, "2 h 5 min");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(quantities_are_read_as_typed),
        cmocka_unit_test(quantities_are_shown_briefly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
