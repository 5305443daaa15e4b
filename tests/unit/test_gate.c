/* The Prolog's gate closes only on a node that Slurm has just shown as drained. */
#include "tests/unit/fleet_support.h"

#include "aggregator/server/gate.h"

static char verdicts[64];

int64_t __wrap_clock_steady(void)
{
    return now;
}

void __wrap_link_send(struct link *link, const Shealth__Envelope *envelope)
{
    text_append(verdicts, sizeof verdicts, "%d %s;", (int)envelope->verdict->id,
                envelope->verdict->closed ? "closed" : "open");
}

static void do_nothing(void)
{
}

static struct context context = {.fleet = &fleet, .wake = do_nothing};
static struct peer peer;

static void break_n1(void)
{
    now = 30 * DAY;
    set_up_fleet(4);
    fleet.settings.prolog_may_fail = true;
    peer = (struct peer){.context = &context, .node = node(1)};
    set_health(1, DISK, HEALTH_FAIL);
}

static void ask(uint64_t id)
{
    now++;
    gate_ask(&peer, id);
}

static const char *answers(void)
{
    *verdicts = '\0';
    review(1);
    gate_review();
    return verdicts;
}

static void test_it_waits_for_the_drain_and_a_read_after_it(void **state)
{
    break_n1();
    ask(1);
    assert_int_equal(node(1)->slurm.wanted_at, now);
    assert_string_equal(answers(), "");
    slurm_shows(1, "ALLOCATED", "");
    assert_string_equal(answers(), "");
    carry_out(1);
    slurm_shows(1, "ALLOCATED+DRAIN", node(1)->claim->reason);
    assert_string_equal(answers(), "1 closed;");
    assert_string_equal(answers(), "");
    assert_int_equal(peer.refs, 0);
}

/* Someone may have resumed the node since. */
static void test_an_earlier_read_does_not_close_it(void **state)
{
    break_n1();
    slurm_shows(1, "ALLOCATED+DRAIN", "someone else's");
    ask(1);
    assert_string_equal(answers(), "");
    slurm_shows(1, "ALLOCATED+DRAIN", "someone else's");
    ask(2);
    assert_string_equal(answers(), "1 closed;");
    now += 2 * SECOND;
    assert_string_equal(answers(), "2 open;");
}

static void test_it_opens_at_once_if_no_drain_will_come(void **state)
{
    enum { OBSERVING, SLURM_WOULD_HOLD, PASSES, MUTED, IN_GRACE, NO_BUDGET, CASES };
    for (int why = 0; why < CASES; why++) {
        break_n1();
        fleet.settings.enforce = why != OBSERVING;
        fleet.settings.prolog_may_fail = why != SLURM_WOULD_HOLD;
        results[1][DISK].status = why == PASSES ? HEALTH_OK : HEALTH_FAIL;
        results[1][DISK].confirmed = why != IN_GRACE;
        report(1);
        if (why == MUTED)
            add_mute("disk", "n1");
        if (why == NO_BUDGET)
            fleet.partitions.items[0]->budget = 0;
        ask(1);
        slurm_shows(1, "ALLOCATED", "");
        if (!text_is(answers(), "1 open;"))
            fail_msg("case %d: '%s'", why, verdicts);
    }
}

static void test_only_so_many_wait(void **state)
{
    break_n1();
    *verdicts = '\0';
    for (uint64_t id = 0; id <= 65536; id++)
        gate_ask(&peer, id);
    assert_string_equal(verdicts, "65536 open;");
    gate_stop();
    assert_int_equal(peer.refs, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_waits_for_the_drain_and_a_read_after_it),
        cmocka_unit_test(test_an_earlier_read_does_not_close_it),
        cmocka_unit_test(test_it_opens_at_once_if_no_drain_will_come),
        cmocka_unit_test(test_only_so_many_wait),
    };
    return cmocka_run_group_tests(tests, NULL, free_fleet);
}
