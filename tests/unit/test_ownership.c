#include "tests/unit/fleet_support.h"

#define OURS "shealth: /tmp read-only"

static const struct event *last_event(void)
{
    const struct event *event = &fleet.events.items[fleet.events.count - 1];
    while (text_list_has("out,back", event->kind))
        event--;
    return event;
}

static void test_whose_drain_it_is(void **state)
{
    static const struct {
        const char *state, *reason, *last_event;
    } rows[] = {
        {"IDLE+DRAIN", OURS, "drain"},
        {"idle+drain", "", "drain"},
        {"DOWN+DRAIN", OURS " : Not responding", "drain"},
        {"DOWN+DRAIN+REBOOT_ISSUED", "reboot issued", "drain"},
        {"IDLE+DRAIN+INVALID_REG", "Low RealMemory (reported:1 < 100.00% of configured:2)",
         "drain"},
        {"IDLE+DRAIN+INVALID_REG", "ticket 7", "release"},
        {"DOWN+DRAIN", OURS " : Not responding : reboot issued : reboot timed out", "drain"},
        {"IDLE+DRAIN", OURS " : ask Ada", "release"},
        {"IDLE+DRAIN", OURS " : Not responding, ask Ada", "release"},
        {"DOWN+DRAIN", OURS " : reboot complete", "release"},
        {"IDLE+DRAIN", OURS ".", "release"},
        {"IDLE+DRAIN", "shealth: /tmp", "release"},
        {"IDLE+DRAIN", "Kill task failed", "release"},
        {"IDLE+FAIL", OURS, "release"},
        {"DOWN", OURS, "release"},
        {"IDLE", OURS, "release"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        set_up_fleet(1);
        drain_for(1, DISK);
        slurm_shows(1, rows[i].state, rows[i].reason);
        if (ownership_is_ours(node(1)) != text_is(rows[i].last_event, "drain") ||
            !text_is(last_event()->kind, rows[i].last_event))
            fail_msg("%s '%s': %s", rows[i].state, rows[i].reason, last_event()->text);
    }
}

static void test_an_intent_becomes_ours_only_by_its_own_reason(void **state)
{
    static const struct {
        const char *reason;
        int64_t after;
        bool ours;
    } rows[] = {{OURS, 9 * MINUTE, true}, {OURS, 11 * MINUTE}, {"", 0}, {"fans", 0}};
    for (size_t i = 0; i < LENGTH(rows); i++) {
        set_up_fleet(1);
        set_health(1, DISK, HEALTH_FAIL);
        intend(1);
        now += rows[i].after;
        slurm_shows(1, "IDLE", "");
        slurm_shows(1, "IDLE+DRAIN", rows[i].reason);
        assert_int_equal(ownership_is_ours(node(1)), rows[i].ours);
    }
}

static void test_an_older_read_is_ignored(void **state)
{
    set_up_fleet(1);
    int64_t began_at = now;
    drain_for(1, DISK);
    slurm_showed(1, "IDLE", "", began_at, now);
    assert_true(ownership_is_ours(node(1)));
}

static void test_a_slow_read_does_not_undo_a_drain_that_took_effect_late(void **state)
{
    set_up_fleet(1);
    set_health(1, DISK, HEALTH_FAIL);
    intend(1);
    slurm_showed(1, "IDLE+DRAIN", OURS, now, now + SECOND);
    slurm_showed(1, "IDLE", "", now + 1, now + 2 * SECOND);
    assert_true(ownership_is_ours(node(1)));
}

static void test_a_new_reason_that_takes_effect_late_is_still_ours(void **state)
{
    set_up_fleet(1);
    drain_for(1, DISK);
    results[1][DISK].summary = "/tmp full";
    for (int try = 0; try < 2; try++) {
        results[1][DISK].detail = try ? "4 KiB free" : "0 B free";
        report(1);
        assert_int_equal(intend(1).verb, VERB_SET_REASON);
        slurm_shows(1, "IDLE+DRAIN", OURS);
    }
    slurm_shows(1, "IDLE+DRAIN", "shealth: /tmp full (0 B free)");
    assert_action(1, "drained");
    assert_int_equal(node(1)->decision.verb, VERB_NONE);
}

static void test_an_erased_reason_is_written_again(void **state)
{
    set_up_fleet(1);
    drain_for(1, DISK);
    slurm_shows(1, "IDLE+DRAIN", "");
    assert_int_equal(intend(1).verb, VERB_SET_REASON);
    assert_string_equal(node(1)->claim->reason, OURS);
}

static void test_reasons_are_safe_for_slurm(void **state)
{
    static const struct {
        char *summary, *detail;
        const char *want;
    } rows[] = {
        {"/tmp full", "0 B free", "shealth: /tmp full (0 B free)"},
        {"slurmd down  ", "", "shealth: slurmd down"},
        {"", "", "shealth:"},
        {"\"quoted\"", "", "shealth: 'quoted'"},
        {"x [root@1]", "", "shealth: x (root@1)"},
        {"a\nNodeName=n2", "\tState=IDLE\r", "shealth: a NodeName=n2 ( State=IDLE )"},
        {"\033[2J", "caf\xc3\xa9 \xff", "shealth: ?(2J (caf?? ?)"},
        {"$(reboot) %s%n", "`id`", "shealth: $(reboot) %s%n (`id`)"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        set_up_fleet(1);
        results[1][DISK].summary = rows[i].summary;
        results[1][DISK].detail = rows[i].detail;
        drain_for(1, DISK);
        assert_string_equal(node(1)->claim->reason, rows[i].want);
    }
}

static void test_a_long_reason_is_cut_and_keeps_both_parts(void **state)
{
    char text[5000] = "", reason[REASON_SIZE];
    memset(text, 'x', sizeof text - 1);
    set_up_fleet(1);
    results[1][DISK].summary = results[1][DISK].detail = text;
    drain_for(1, DISK);
    assert_int_equal(strlen(node(1)->claim->reason), REASON_SIZE - 1);
    assert_contains(node(1)->claim->reason, "x (x");
    assert_contains(node(1)->claim->reason, "x)");
    ownership_reason(&(struct change){node(1), VERB_DRAIN, "ada", text}, reason);
    assert_contains(reason, "x (ada)");
}

static void test_only_plain_names_are_nodes(void **state)
{
    static const char *const names[] = {"", "ALL", "all", "n[1-2]", "n1,n2", "n1 n2", "{n}", "n\n"};
    set_up_fleet(1);
    for (size_t i = 0; i < LENGTH(names); i++)
        assert_null(fleet_node(&fleet, names[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_whose_drain_it_is),
        cmocka_unit_test(test_an_intent_becomes_ours_only_by_its_own_reason),
        cmocka_unit_test(test_an_older_read_is_ignored),
        cmocka_unit_test(test_a_slow_read_does_not_undo_a_drain_that_took_effect_late),
        cmocka_unit_test(test_a_new_reason_that_takes_effect_late_is_still_ours),
        cmocka_unit_test(test_an_erased_reason_is_written_again),
        cmocka_unit_test(test_reasons_are_safe_for_slurm),
        cmocka_unit_test(test_a_long_reason_is_cut_and_keeps_both_parts),
        cmocka_unit_test(test_only_plain_names_are_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, free_fleet);
}
