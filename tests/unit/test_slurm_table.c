#include "tests/unit/support.h"

#include <time.h>

#include "common/slurm/table.h"
#include "common/slurm/timestamp.h"
#include "common/text.h"

/* The rows as "ID,START,NAME;", then what was skipped; or the error. */
static const char *read_table(const char *content)
{
    static const struct slurm_column columns[] = {
        {"JobID"}, {"Start,TimeStart"}, {"JobName", true}};
    static char out[600];
    struct err err;
    AUTO_SLURM_TABLE struct slurm_table table = {columns, LENGTH(columns), "sacct -P"};
    assert_int_equal(slurm_table_open(&table, scratch_file("t", content), &err), 0);
    table.name = "t";
    *out = '\0';
    int got;
    while ((got = slurm_table_next(&table, &err)) > 0)
        text_append(out, sizeof out, "%s,%s,%s;", table.fields[0], table.fields[1],
                    table.fields[2] ?: "-");
    if (table.skipped)
        text_append(out, sizeof out, "skipped %zu from %zu", table.skipped, table.first_skipped);
    if (got < 0)
        text_copy(out, sizeof out, err.text);
    return out;
}

static void tables_are_read_as_saved(void **state)
{
    static const char *const rows[][2] = {
        {"JobID|Start|JobName\n1|2|a\n3|4|\n", "1,2,a;3,4,;"},
        {"\xef\xbb\xbfjobname | X | TIMESTART | jobid\r\n\r\na | x | 2 | 1", "1,2,a;"},
        {"JobID|Start|\n1|2|\nJobID|Start|\n3|4|\n", "1,2,-;3,4,-;"},
        {"JobID|JobName|Start|\n1|a|b||2|\n", "1,2,a|b|;"},
        {"JobID|Constraints|Start\n1|a|b|2\n", "1,2,-;"},
        {"JobID|Start|JobName\n1|2|a\nb\n3|4|c\n", "1,2,a;3,4,c;skipped 1 from 3"},
        {"JobID|JobName|Start|Comment\n1|a|9|2|c\n", "skipped 1 from 2"},
        {"JobID|Start\n", ""},
        {"JobID|Start\n1|2\n3\n", "t:3: 1 field, where the header has 2"},
        {"JobID|End\n", "t:1: the header lacks the column Start; use: sacct -P"},
        {"1|2|a\n", "t:1: not a header with '|' between its columns; use: sacct -P"},
        {"\n", "t is empty; use: sacct -P"},
        {"\xff\xfeJ", "t is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8"},
        {"JobID|Start\r1|2\r", "t ends its lines with CR alone; convert it with: tr '\\r' '\\n'"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++)
        assert_string_equal(read_table(rows[i][0]), rows[i][1]);
}

static void a_long_line_is_refused(void **state)
{
    AUTO_FREE char *fits = xformat("JobID|Start\n1|%*s\n3|4\n", SLURM_TABLE_MAX_LINE - 3, "2");
    assert_string_equal(read_table(fits), "1,2,-;3,4,-;");
    AUTO_FREE char *more = xformat("JobID|Start\n1|%*s\n", SLURM_TABLE_MAX_LINE, "2");
    assert_string_equal(read_table(more), "t:2: the line is longer than the limit of 1 MiB");
}

static void times_are_local(void **state)
{
    static const struct {
        const char *text;
        int64_t seconds; /* -1: refused */
    } rows[] = {
        {"2026-01-01T01:00:09", 1767225609},
        {"2026-01-01 01:02", 1767225720},
        {"2026-07-01T02:00:00", 1782864000},
        {"1767225609", 1767225609},
        {"Unknown", 0},
        {"none", 0},
        {"", 0},
        {"2026-02-30T00:00:00", -1},
        {"2026-01-01T01:60:00", -1},
        {"Ystday 12:00", -1},
        {"99999999999999999999", -1},
    };
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    struct slurm_time_cache cache = {0};
    for (size_t i = 0; i < 2 * LENGTH(rows); i++) {
        struct err err;
        int64_t ms;
        int got = slurm_time_parse(rows[i / 2].text, i % 2 ? &cache : NULL, &ms, &err);
        assert_int_equal(got < 0 ? -1 : ms / 1000, rows[i / 2].seconds);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_read_as_saved),
        cmocka_unit_test(a_long_line_is_refused),
        cmocka_unit_test(times_are_local),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
