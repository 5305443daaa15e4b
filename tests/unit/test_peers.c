/* The odd one out: the rule, facts that differ, and what the policy does with an odd node. */
#include "tests/unit/fleet_support.h"

#include "aggregator/core/facts.h"
#include "aggregator/core/measurements.h"
#include "aggregator/core/phrases.h"

static void test_the_rule(void **state)
{
    static const struct {
        const char *why;
        double values[8]; /* the first is judged; 0 ends them */
        bool lower, odd;
    } rows[] = {
        {"slow", {812, 1000, 1003, 1001, 999}, .odd = true},
        {"too few peers", {812, 1000, 1003, 1001}},
        {"within the tolerance, though all others are equal", {960, 1000, 1000, 1000, 1000}},
        {"within the scatter", {700, 800, 1200, 900, 1100, 1000}},
        {"better than the others", {2000, 1000, 1003, 1001, 999}},
        {"higher where lower is better", {2000, 1000, 1003, 1001, 999}, true, true},
        {"other odd nodes do not hide it", {812, 10, 20, 1000, 1003, 1001, 999, 998}, .odd = true},
        {"below zero", {-12, -10, -10, -10, -10}, .odd = true},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        double values[8];
        size_t count = 0;
        for (; count < LENGTH(values) && rows[i].values[count]; count++)
            values[count] = rows[i].values[count];
        struct norm norm = outlier_norm(values, count, rows[i].lower);
        if (outlier_is_odd(&norm, rows[i].values[0], 5) != rows[i].odd)
            fail_msg("%s", rows[i].why);
    }
}

static Shealth__Measurements sent[MOST_NODES + 1];

static void measure(int number, const char *items)
{
    sent[number].run++;
    sent[number].items = (char *)items;
    results[number][SLURMD].asked_at = now;
    report(number);
}

#define USUAL "gflops:0=1000 gflops:1=1003"
#define SLOW "gflops:0=1000 gflops:1=812"

static void set_up_peers(int count, enum on_outlier on_outlier)
{
    set_up_fleet(count);
    for (int number = 1; number <= count; number++) {
        phrase_set(&node(number)->profile.group, "gpu");
        shealth__measurements__init(&sent[number]);
        sent[number].better = BETTER_HIGHER;
        sent[number].tolerance = 5;
        sent[number].on_outlier = on_outlier;
        results[number][SLURMD].name = "command:gemm";
        results[number][SLURMD].measurements = &sent[number];
        measure(number, USUAL);
    }
    now += MINUTE;
    review(1);
}

/* Once the comparison has taken everything in. */
static const struct finding *verdict(int number)
{
    now += SECOND;
    review(number);
    return node_finding_named(node(number), "outlier:gemm");
}

static void test_an_odd_node_is_warned_of(void **state)
{
    set_up_peers(6, ON_OUTLIER_WARN);
    assert_int_equal(verdict(1)->status, HEALTH_OK);
    measure(1, SLOW);
    assert_int_equal(verdict(1)->status, HEALTH_WARN);
    assert_string_equal(verdict(1)->summary, "gflops worse than its peers");
    assert_string_equal(verdict(1)->detail, "812 on device 1, usual 1000 among 6");
    measure(1, SLOW);
    measure(2, USUAL);
    assert_action(1, "none");

    sent[1].on_outlier = ON_OUTLIER_OFF;
    report(1);
    assert_null(verdict(1));
}

static void test_only_like_is_compared_with_like(void **state)
{
    set_up_peers(6, ON_OUTLIER_WARN);
    measure(1, "gflops=1TF");
    assert_null(verdict(1));
    measure(1, SLOW);
    assert_non_null(verdict(1));
    phrase_set(&node(1)->profile.group, "older gpu");
    fleet.comparison.stale = true;
    assert_null(verdict(1));
}

static void test_a_drain_takes_a_second_run_and_a_peers(void **state)
{
    set_up_peers(8, ON_OUTLIER_DRAIN);
    measure(1, SLOW);
    review(1);
    assert_string_equal(review(1)->brief, "measuring again");
    assert_int_equal(fleet.questions.count, 4);
    for (int i = 0; i < 3; i++) /* the check is put off, so its last result stands */
        answer(1);
    measure(2, USUAL);
    assert_false(verdict(1)->confirmed);
    measure(1, USUAL);
    assert_action(1, "none");

    measure(1, SLOW);
    measure(1, SLOW);
    assert_false(verdict(1)->confirmed);
    measure(3, USUAL);
    assert_true(verdict(1)->confirmed);
    carry_out(1);
    assert_string_equal(node(1)->slurm.reason, "shealth: gflops worse than its peers (812 on "
                                               "device 1, usual 1000 among 8)");

    measure(1, ""); /* as after a reboot */
    assert_int_equal(verdict(1)->status, HEALTH_UNKNOWN);
    assert_string_equal(after_waiting(1, HOUR)->code, "unsure");
    measure(1, USUAL);
    assert_action(1, "recovering");
}

/* A new driver slows them all, and the first to measure looks odd beside the old values. */
static void test_a_change_to_all_drains_none(void **state)
{
    set_up_peers(20, ON_OUTLIER_DRAIN);
    measure(1, SLOW);
    for (int round = 0; round < 20; round++) {
        now += fleet.settings.interval + SECOND;
        review(1);
        for (int number = 1; number <= 20; number++)
            assert_int_equal(node(number)->decision.verb, VERB_NONE);
        vec_each (question, &fleet.questions)
            measure((int)strtol(question->node->name + 1, NULL, 10), SLOW);
    }
    assert_int_equal(verdict(1)->status, HEALTH_OK);
    assert_int_equal(fleet.questions.count, 0);
}

static void assert_differences(const char *want)
{
    char got[512] = "";
    CLEANUP(differences_free) struct differences differences = facts_compare(&fleet, NULL);
    vec_each (difference, &differences.list) {
        AUTO_FREE char *nodes = nodes_fold(&difference->nodes);
        text_append(got, sizeof got, "%s %s=%s not %s; ", nodes, difference->name,
                    difference->value, difference->usual ?: "(tie)");
    }
    assert_string_equal(got, want);
}

static void test_facts_that_differ(void **state)
{
    set_up_fleet(7);
    for (int number = 1; number <= 7; number++) {
        phrase_set(&node(number)->profile.group, number <= 5 ? "a" : "b");
        facts_take(node(number), number <= 5 ? "bios=2\nmemory=503.5 GiB\nib=200" : "bios=7");
    }
    assert_differences("");
    facts_take(node(1), "bios=1\033\nmemory=503.6 GiB\nib=200\nnonsense\n=\n");
    facts_take(node(2), "bios=1\033\nmemory=472.0 GiB");
    facts_take(node(7), "bios=8");
    assert_differences(
        "n[1-2] bios=1? not 2; n2 ib=none not 200; n2 memory=472.0 GiB not 503.5 GiB; "
        "n6 bios=7 not (tie); n7 bios=8 not (tie); ");
    assert_action(2, "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_rule),
        cmocka_unit_test(test_an_odd_node_is_warned_of),
        cmocka_unit_test(test_only_like_is_compared_with_like),
        cmocka_unit_test(test_a_drain_takes_a_second_run_and_a_peers),
        cmocka_unit_test(test_a_change_to_all_drains_none),
        cmocka_unit_test(test_facts_that_differ),
    };
    return cmocka_run_group_tests(tests, NULL, free_fleet);
}
