/* How many mutes there may be, and which of them a decision has to look at. */
#include "tests/unit/fleet_support.h"

static int mute(const char *check, int number, int64_t duration, struct err *err)
{
    struct node *only = node(number);
    const struct nodes nodes = {&only, 1};
    return mutes_begin(&fleet, &(struct mute_command){check, &nodes, "ada", "", duration}, now,
                       err);
}

static void test_a_node_holds_only_the_mutes_that_name_it(void **state)
{
    struct err err;
    set_up_fleet(3);
    mute("disk", 1, MINUTE, &err);
    mute("disk", 1, HOUR, &err);
    mute("dns", 2, DAY, &err);
    assert_int_equal(node(1)->mutes.count, 1);
    assert_int_equal(node(3)->mutes.count + fleet.cluster_mutes.count, 0);
    assert_non_null(mutes_find(&fleet, node(1), "disk:/tmp"));
    assert_null(mutes_find(&fleet, node(2), "disk:/tmp"));
    mutes_expire(&fleet, now + HOUR);
    assert_int_equal(node(1)->mutes.count, 0);
    assert_int_equal(node(2)->mutes.count, 1);
}

static void test_past_the_limit_one_can_still_pause(void **state)
{
    struct err err;
    set_up_fleet(1);
    for (int i = 0; i <= 1000; i++) {
        AUTO_FREE char *check = xformat("command:%d", i);
        assert_int_equal(mute(check, 1, HOUR, &err), i < 1000 ? 0 : -1);
    }
    assert_contains(err.text, "1000 mutes already");
    assert_int_equal(mutes_begin(&fleet, &(struct mute_command){.by = "ada", .why = ""}, now, &err),
                     0);
    assert_non_null(fleet.pause);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_node_holds_only_the_mutes_that_name_it),
        cmocka_unit_test(test_past_the_limit_one_can_still_pause),
    };
    return cmocka_run_group_tests(tests, NULL, free_fleet);
}
