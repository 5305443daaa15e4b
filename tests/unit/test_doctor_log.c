#include "tests/unit/doctor_support.h"

#include <sys/param.h>
#include <time.h>

#include "cli/doctor/log_reader.h"
#include "cli/doctor/signatures.h"
#include "cli/doctor/stamp.h"
#include "cli/doctor/tally.h"
#include "tests/unit/log_messages.h"

#define MARCH_1 (INT64_C(1772334729) * SECOND) /* 2026-03-01 03:12:09 UTC */

static void read_in_pieces(struct report *report, const char *log, size_t length, size_t piece)
{
    struct log_reader *reader = log_reader_new();
    log_reader_begin(reader, "test.log", MARCH_1 + DAY);
    for (size_t at = 0; at < length; at += piece)
        log_reader_feed(reader, log + at, MIN(piece, length - at));
    log_reader_end(reader);
    log_reader_report(reader, report);
    log_reader_free(reader);
}

static void read_log(struct report *report, const char *log)
{
    read_in_pieces(report, log, strlen(log), SIZE_MAX / 2);
}

static void each_message_is_known_at_any_offset(void **state)
{
    for (size_t i = 0; i < LENGTH(messages); i++)
        for (int offset = 0; offset < 16; offset++) {
            AUTO_REPORT struct report report = {0};
            AUTO_FREE char *log = xformat("\n%*s\n%s", offset, "", messages[i].line);
            read_log(&report, log);
            assert_findings(&report, messages[i].fault, log);
            AUTO_FREE char *nodes = xformat(" %s: ", messages[i].nodes ?: "");
            vec_each (finding, &report.findings)
                assert_says(*finding, nodes);
        }
}

static void the_tables_are_sound(void **state)
{
    for (const struct signature *each = signatures; each < signatures + signature_count; each++) {
        bool tested = false, is_topic = each->reach == IN_LAST_WORDS;
        for (size_t i = 0; i < LENGTH(messages); i++) {
            const char *line = messages[i].line, *at = line;
            tested |= each == (is_topic ? signature_of_last_words(line)
                                        : signature_of_line(line, true, &at));
        }
        if (!tested || (!is_topic && strlen(each->text) < MIN_SIGNATURE))
            fail_msg("'%s' with '%s' has no test, or is too short", each->text, each->with ?: "");
    }
    for (enum fault fault = FAULT_NONE + 1; fault < FAULT_COUNT; fault++) {
        assert_true(faults[fault].id && faults[fault].effect && faults[fault].fix);
        /* So that causes form no loop. */
        for (size_t i = 0; i < MAX_CAUSES; i++)
            assert_true(faults[fault].causes[i] < fault);
    }
}

static void times_are_read_in_every_format(void **state)
{
    static const struct {
        const char *start, *host;
    } rows[] = {
        {"[2026-03-01T04:12:09.123]"},
        {"[2026-03-01T04:12:09]"},
        {"[2026-02-28T22:12:09.123-05:00]"},
        {"[2026-03-01T03:12:09Z]"},
        {"[Mar 01 04:12:09]"},
        {"[Mar  1 04:12:09.123456  4711 0x7f3a slurmctld]"},
        {"2026-03-01 04:12:09,889 - [slurm_plugin.resume:main]"},
        {"slurmctld.log.1:[2026-03-01T04:12:09.123]"},
        {"\xef\xbb\xbf[2026-03-01T04:12:09.123]"},
        {"Mar 01 04:12:09 n1 slurmd[7]:", "n1"},
        {"Mar 01 04:12:09.123456 n1.lab slurmstepd[7]:", "n1"},
        {"2026-03-01T08:42:09+0530 n1 slurmd[7]:", "n1"},
        {"Sun 2026-03-01 03:12:09 UTC n1 slurmd[7]:", "n1"},
        {"Sun 2026-03-01 04:12:09 CET n1 slurmd[7]:", "n1"},
        {"1772334729.123456 n1 slurmd[7]:", "n1"},
    };
    setenv("TZ", "CET-1", 1);
    tzset();
    for (size_t i = 0; i < LENGTH(rows); i++) {
        struct stamp_reader reader = {MARCH_1 + 300 * DAY + 30 * DAY};
        const char *rest = NULL;
        char host[HOST_NAME_SIZE];
        if (stamp_time(&reader, rows[i].start, &rest) != MARCH_1 ||
            !text_is(stamp_host(rest, host) ? host : NULL, rows[i].host))
            fail_msg("misread %s", rows[i].start);
    }
    static const char *const timeless[] = {"", "Mar ", "2026-13-01T00:00:00", "[2026-03-01T25:"};
    for (size_t i = 0; i < LENGTH(timeless); i++)
        assert_int_equal(stamp_time(&(struct stamp_reader){0}, timeless[i], &(const char *){0}), 0);
}

enum { LOG_SIZE = 1 << 14 };

static void add_line(char log[LOG_SIZE], int minute, const char *text, int node)
{
    text_append(log, LOG_SIZE, "[2026-03-01T%02d:%02d:00Z] %s", minute / 60, minute % 60, text);
    text_append(log, LOG_SIZE, node ? "n%d\n" : "\n", node);
}

static void bad_nodes_are_told_from_bursts(void **state)
{
    char log[LOG_SIZE] = "";
    for (int hour = 0; hour < 12; hour++) {
        for (int job = 0; job < 6; job++)
            add_line(log, 60 * hour, REQUEUE, 77);
        for (int node = 1; hour % 6 == 0 && node <= 10; node++)
            add_line(log, 60 * hour + 30, REQUEUE, node + hour);
    }
    AUTO_REPORT struct report report = {0};
    read_log(&report, log);
    assert_findings(&report, "failure-bursts node-failures", log);
    assert_says(report.findings.items[0], "fail n[1-16]: 20 failures in 2 bursts: up to 10 nodes");
    assert_says(report.findings.items[1], "warn n77: most often: n77 (72)");
    assert_int_equal(report.findings.items[1]->last - report.findings.items[1]->first, 11 * HOUR);
}

static void a_burst_is_seen_across_the_edge_of_a_slot(void **state)
{
    char log[LOG_SIZE] = "";
    for (int node = 1; node <= 8; node++)
        add_line(log, node <= 4 ? 4 : 5, REQUEUE, node);
    AUTO_REPORT struct report report = {0};
    read_log(&report, log);
    assert_findings(&report, "failure-bursts", log);
}

static void four_nodes_that_keep_failing_are_no_burst(void **state)
{
    char log[LOG_SIZE] = "";
    for (int minute = 4; minute < 30; minute++)
        for (int node = 1; node <= 4; node++)
            add_line(log, minute, REQUEUE, node);
    AUTO_REPORT struct report report = {0};
    read_log(&report, log);
    assert_findings(&report, "node-failures", log);
}

static void a_cause_must_fit_in_time_and_nodes(void **state)
{
    static const struct {
        const char *cause;
        int node, minute;
        const char *want;
    } rows[] = {
        {"can't find address for host ", 1, 595,
         "address-unresolved node-failures<address-unresolved"},
        {"can't find address for host ", 2, 595, "address-unresolved node-failures"},
        {"can't find address for host ", 1, 100, "address-unresolved node-failures"},
        {"can't find address for host ", 1, 700, "address-unresolved node-failures"},
        {"ZONE_RESOURCE_POOL_EXHAUSTED", 0, 580, "cloud-capacity node-failures<cloud-capacity"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        char log[LOG_SIZE] = "";
        add_line(log, 600, REQUEUE, 1);
        add_line(log, rows[i].minute, rows[i].cause, rows[i].node);
        AUTO_REPORT struct report report = {0};
        read_log(&report, log);
        assert_findings(&report, rows[i].want, log);
    }
}

static void junk_and_long_lines_hide_nothing(void **state)
{
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    static const size_t pieces[] = {1, 7, 4096, LOG_MAX_LINE + 1, SIZE_MAX / 2};
    uint64_t seed = 1;
    for (size_t i = 0; i < LENGTH(ends); i++) {
        AUTO_FREE char *log = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&log, &length);
        fprintf(out, REQUEUE "n1%s" REQUEUE "n2 %*s%s", ends[i], 3 * LOG_MAX_LINE, "", ends[i]);
        for (int byte = 0; byte < 100000; byte++)
            fputc((int)random_below(&seed, 256), out);
        fprintf(out, "%s%c%c" REQUEUE "n3%s" REQUEUE "n4", ends[i], 0, 0, ends[i]);
        fclose(out);
        for (size_t j = 0; j < LENGTH(pieces); j++) {
            AUTO_REPORT struct report report = {0};
            read_in_pieces(&report, log, length, pieces[j]);
            assert_findings(&report, "node-failures", "junk");
            assert_says(report.findings.items[0], "n[1-4]: 4 lines");
        }
    }
}

/* A crash leaves a run of zeros of any length, and the next line starts right after it. */
static void a_line_after_a_hole_is_read(void **state)
{
    static const size_t pieces[] = {1000, SIZE_MAX / 2};
    size_t hole = 3 * (size_t)LOG_MAX_LINE, length = hole + strlen(REQUEUE "n1\n");
    AUTO_FREE char *log = xcalloc(length + 1, 1);
    text_copy(log + hole, length + 1 - hole, REQUEUE "n1\n");
    for (size_t i = 0; i < LENGTH(pieces); i++) {
        AUTO_REPORT struct report report = {0};
        read_in_pieces(&report, log, length, pieces[i]);
        assert_findings(&report, "node-failures", "a hole");
    }
}

static void damaged_messages_are_harmless(void **state)
{
    uint64_t seed = 2;
    struct log_reader *reader = log_reader_new();
    log_reader_begin(reader, "test.log", MARCH_1);
    for (int round = 0; round < 100000; round++) {
        char line[256];
        text_format(line, sizeof line, "[2026-03-01T03:12:09] %s\n",
                    messages[random_below(&seed, LENGTH(messages))].line);
        size_t length = strlen(line);
        for (uint32_t damage = random_below(&seed, 4); damage > 0; damage--)
            line[random_below(&seed, (uint32_t)length)] =
                "\0\n[],-9/ \033\xff"[random_below(&seed, 11)];
        log_reader_feed(reader, line, length);
    }
    AUTO_REPORT struct report report = {0};
    log_reader_end(reader);
    log_reader_report(reader, &report);
    log_reader_free(reader);
    report_finish(&report);
    assert_true(report.findings.count > 20);
    vec_each (finding, &report.findings)
        vec_each (line, &(*finding)->evidence)
            assert_null(strpbrk(*line, "\033\xff\n"));
}

static void names_are_limited(void **state)
{
    AUTO_REPORT struct report report = {0};
    read_log(&report, "Nodes a[1-60000] not responding\nNodes b[1-60000] not responding\n"
                      "Nodes c[1-999999999] not responding\n");
    assert_int_equal(report.findings.items[0]->nodes.names.count, TALLY_MAX_NAMES);
    assert_says(report.findings.items[0], "only the first 65536 nodes");
}

static void a_death_is_explained_by_what_came_just_before(void **state)
{
#define AT(second, host) "Mar 01 03:12:" second " " host " slurmd[7]: "
#define NO_DEVICE "error: Waiting for gres.conf file /dev/nvidia3\n"
    static const struct {
        const char *log, *want, *death_says;
    } rows[] = {
        {AT("00", "n1") NO_DEVICE AT("20", "n1") "fatal: x", "gres-device daemon-died<gres-device",
         "n1: 1 line in test.log: n1 slurmd[7]: fatal: x"},
        {AT("00", "n1") NO_DEVICE AT("50", "n1") "fatal: x", "gres-device daemon-died"},
        {AT("00", "n2") NO_DEVICE AT("01", "n1") "fatal: x", "gres-device daemon-died"},
        {"error: Nodes n1 not responding\nfatal: x", "daemon-died node-failures"},
        {"error: the moon is full\nerror: b\nerror: slurmd initialization failed", "daemon-died",
         "(after error: the moon is full)"},
        {"error: a plugin is sad\nerror: Cannot migrate to /sys/fs/cgroup/x\nfatal: failed to "
         "initialize a plugin",
         "cgroup daemon-died<cgroup"},
        {"error: Hybrid mode is not supported\nerror: Couldn't load specified plugin name for x\n"
         "error: slurmd initialization failed",
         "cgroup daemon-died<cgroup"},
        {NO_DEVICE "fatal: x\nfatal: CLUSTER NAME MISMATCH.\nfatal: y 1\nfatal: y 2",
         "cluster-mismatch daemon-died<cluster-mismatch gres-device daemon-died<gres-device "
         "daemon-died",
         "2 lines like this one in test.log: fatal: y 1"},
        {AT("00", "n1") "fatal: CLUSTER ID MISMATCH.\nMar 01 03:12:00 n1 systemd[1]: "
                        "slurmctld.service: Main process exited, code=exited, status=1/FAILURE",
         "cluster-mismatch daemon-died<cluster-mismatch"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++)
        for (size_t piece = 1; piece < 1000; piece *= 7) {
            AUTO_REPORT struct report report = {0};
            read_in_pieces(&report, rows[i].log, strlen(rows[i].log), piece);
            assert_findings(&report, rows[i].want, rows[i].log);
            if (rows[i].death_says)
                assert_says(report.findings.items[report.findings.count - 1], rows[i].death_says);
        }
}

static void unknown_errors_are_shown_but_are_no_finding(void **state)
{
    AUTO_REPORT struct report report = {0};
    read_log(&report, "error: odd 1\nerror: rare\nerror: odd 22\nsshd[1]: error: not ours\n");
    assert_findings(&report, "", "unknown errors");
    AUTO_FREE char *skipped = strings_join(&report.skipped, "; ");
    assert_string_equal(skipped, "2 lines like this one that doctor does not know: error: odd 1; "
                                 "1 line that doctor does not know: error: rare");
}

static void a_list_counts_like_its_nodes_one_by_one(void **state)
{
    static const struct {
        int minute, first, last;
    } rows[] = {{1, 1, 6}, {2, 1, 6}, {3, 2, 2}, {4, 1, 6}, {6, 1, 6}, {60, 5, 8}, {61, 5, 8}};
    char logs[2][LOG_SIZE] = {""}, text[64];
    for (size_t i = 0; i < LENGTH(rows); i++) {
        text_format(text, sizeof text, "Nodes n[%d-%d] not responding", rows[i].first,
                    rows[i].last);
        add_line(logs[0], rows[i].minute, text, 0);
        for (int node = rows[i].first; node <= rows[i].last; node++)
            add_line(logs[1], rows[i].minute, REQUEUE, node);
    }
    for (size_t i = 0; i < LENGTH(logs); i++) {
        AUTO_REPORT struct report report = {0};
        read_log(&report, logs[i]);
        assert_findings(&report, "failure-bursts node-failures", logs[i]);
        assert_says(report.findings.items[0], "n[1-6]: 25 failures in 1 burst: up to 6 nodes");
        assert_says(report.findings.items[1], "n[5-8]: most often: n5 (2), n6 (2)");
        assert_int_equal(report.findings.items[1]->last - report.findings.items[1]->first, MINUTE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_message_is_known_at_any_offset),
        cmocka_unit_test(the_tables_are_sound),
        cmocka_unit_test(times_are_read_in_every_format),
        cmocka_unit_test(bad_nodes_are_told_from_bursts),
        cmocka_unit_test(a_burst_is_seen_across_the_edge_of_a_slot),
        cmocka_unit_test(four_nodes_that_keep_failing_are_no_burst),
        cmocka_unit_test(a_cause_must_fit_in_time_and_nodes),
        cmocka_unit_test(junk_and_long_lines_hide_nothing),
        cmocka_unit_test(a_line_after_a_hole_is_read),
        cmocka_unit_test(damaged_messages_are_harmless),
        cmocka_unit_test(a_death_is_explained_by_what_came_just_before),
        cmocka_unit_test(unknown_errors_are_shown_but_are_no_finding),
        cmocka_unit_test(a_list_counts_like_its_nodes_one_by_one),
        cmocka_unit_test(names_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
