/* Which nodes a query is about. */
#include "tests/unit/fleet_support.h"

#include "aggregator/api/request.h"
#include "aggregator/core/outages.h"

/* How many of the fleet's nodes are kept, or -1. */
static int filtered(char *partition, char *status)
{
    Shealth__Request fields = SHEALTH__REQUEST__INIT;
    fields.partition = partition;
    fields.status = status;
    struct request request = {.fleet = &fleet, .fields = &fields};
    struct err err;
    vec_each (each, &fleet.nodes)
        vec_push(&request.nodes, *each);
    int count = request_filter(&request, &err) < 0 ? -1 : (int)request.nodes.count;
    free(request.nodes.items);
    return count;
}

static void filters_may_repeat_words_but_not_without_end(void **state)
{
    set_up_fleet(3);
    fleet_set_partitions(&fleet, node(3), "main,gpu");
    assert_int_equal(filtered("GPU,gpu", "ok,ok"), 1);
    assert_int_equal(filtered("gpu,main", "ok,warn,fail,unknown,silent,off,unmonitored,out"), 3);
    char partitions[2000] = "", statuses[2000] = "";
    for (int i = 0; i < 400; i++) {
        text_append(partitions, sizeof partitions, "gpu,");
        text_append(statuses, sizeof statuses, "ok,");
    }
    assert_int_equal(filtered(partitions, ""), -1);
    assert_int_equal(filtered("", statuses), -1);
}

static void a_former_node_counts_only_with_a_fault_in_the_period(void **state)
{
    static const struct downtime rows[] = {
        {"earlier", "fan", .began = DAY, .ended = 2 * DAY, .kind = DOWNTIME_FAULT},
        {"planned", "maint", .began = 4 * DAY, .ended = 5 * DAY, .kind = DOWNTIME_PLANNED},
        {"broken", "fan", .began = DAY, .ended = 4 * DAY, .kind = DOWNTIME_FAULT},
        {"asleep", "", .began = 4 * DAY, .ended = 5 * DAY, .kind = DOWNTIME_POWER},
    };
    AUTO_OUTAGES struct outages outages = {0};
    outages_node(&outages, "present");
    for (size_t i = 0; i < LENGTH(rows); i++)
        outages_add(&outages, &rows[i]);
    outages_join(&outages);
    outages_drop_former(&outages, 1, 3 * DAY, 9 * DAY);
    assert_int_equal(outages.nodes.count, 2);
    assert_string_equal(outages.nodes.items[0]->name, "present");
    assert_string_equal(outages.nodes.items[1]->name, "broken");
    assert_null(outages_find(&outages, "planned"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_may_repeat_words_but_not_without_end),
        cmocka_unit_test(a_former_node_counts_only_with_a_fault_in_the_period),
    };
    return cmocka_run_group_tests(tests, NULL, free_fleet);
}
