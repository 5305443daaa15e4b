/* shealth check: runs this node's checks once, with no daemon. */
#include "agent/runner.h"
#include "cli/command.h"
#include "cli/output.h"
#include "common/clock.h"
#include "common/log.h"

static void print_json(const struct setup *setup, const struct slot *slots, enum health status)
{
    json_t *checks = json_array();
    for (const struct slot *slot = slots; slot < slots + setup->checks.count; slot++)
        json_array_append_new(checks,
                              json_pack("{ss ss ss ss}", "name", slot->check->name, "status",
                                        health_name(slot->result.status), "summary",
                                        slot->result.summary, "detail", slot->result.detail));
    AUTO_JSON json_t *document = json_pack("{ss ss so}", "node", setup->node.name, "status",
                                           health_name(status), "checks", checks);
    output_json(document);
}

static void print_table(const struct setup *setup, const struct slot *slots, enum health status)
{
    printf("%s: %s%s%s\n", setup->node.name, output_colour(health_name(status)),
           health_name(status), output_colour_end());
    struct libscols_table *table = table_new("STATUS", "CHECK", "FINDING", NULL);
    for (const struct slot *slot = slots; slot < slots + setup->checks.count; slot++) {
        const struct result *result = &slot->result;
        AUTO_FREE char *finding =
            xformat(*result->detail ? "%s (%s)" : "%s", result->summary, result->detail);
        table_add(table, health_name(result->status), slot->check->name, finding);
    }
    table_print(table);
}

int command_check(const struct invocation *invocation)
{
    AUTO_SETUP struct setup *setup = setup_read_strictly(invocation->config);
    if (!setup)
        return EXIT_ERROR;
    if (!setup->slurm.path && !setup->slurm_missing) {
        log_error("%s", setup->slurm_error.text);
        return EXIT_ERROR;
    }
    setup_plan(setup, invocation->node);
    if (setup->config.problems.count) {
        log_error("%s", setup->config.problems.items[0]);
        return EXIT_ERROR;
    }
    AUTO_FREE struct slot *slots = runner_once(setup, invocation->forget ? RUN_FORGET : 0, 2 * DAY);
    enum health status = HEALTH_OK;
    for (size_t i = 0; i < setup->checks.count; i++)
        status = health_worse(status, slots[i].result.status);
    (invocation->json ? print_json : print_table)(setup, slots, status);
    return (int)status;
}
