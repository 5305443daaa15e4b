#include "aggregator/roster.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "aggregator/aggregator.h"
#include "aggregator/ownership.h"
#include "aggregator/server.h"
#include "aggregator/slurm.h"
#include "common/log.h"
#include "common/slurm/topology.h"
#include "common/text.h"

#define TABLE_PERIOD MINUTE
#define DOUBT_PERIOD (10 * SECOND)
#define RETRY_PERIOD (5 * SECOND)

struct roster_health roster_health;
static struct fleet *const fleet = &aggregator.fleet;

static struct {
    int64_t began_at;
    bool reading, doubted, failed;
} table;

static void check_file_limit(void)
{
    struct rlimit files;
    size_t needed = SERVER_SPARE_FILES;
    vec_each (node, &fleet->nodes)
        needed += (*node)->slurm.listed;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < needed)
        aggregator_notice("files", HEALTH_WARN,
                          "the limit on open files is too low for this cluster",
                          "it is %zu; set LimitNOFILE or ulimit -Hn to at least %zu",
                          (size_t)files.rlim_cur, needed);
    else
        aggregator_notice("files", HEALTH_OK, "the limit on open files is enough", "%s", "");
}

static void settle(void)
{
    vec_each (node, &fleet->nodes)
        (*node)->slurm.listed = (*node)->slurm.configured || (*node)->slurm.mentions;
    fleet_size_partitions(fleet);
    vec_each (partition, &fleet->partitions)
        (*partition)->budget =
            config_budget(&aggregator.setup->config, (*partition)->name, (*partition)->size);
    check_file_limit();
}

static void place_on_switches(void)
{
    AUTO_TOPOLOGY struct topology topology = {0};
    struct err err;
    if (topology_read(&topology, &aggregator.setup->slurm, &err) < 0)
        log_warning("%s; nodes are not grouped by switch", err.text);
    vec_each (leaf, &topology.switches) {
        vec_each (name, &leaf->nodes) {
            struct node *node = fleet_find(fleet, *name);
            if (node && !node->leaf_switch)
                node->leaf_switch = xstrdup(leaf->name);
        }
    }
}

static void add_configured(const struct slurm_record *record)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_FREE char *state = slurm_record_get(&aggregator.setup->slurm, record, "State");
    struct err ignored;
    hostlist_expand(record->line->value, &names, &ignored);
    vec_each (name, &names) {
        struct node *node = fleet_node(fleet, *name);
        if (!node)
            continue;
        node->slurm.configured = true;
        if (!node->slurm.state && text_list_has("CLOUD", state ?: ""))
            node->slurm.flags = SLURM_CLOUD;
    }
}

void roster_configure(void)
{
    vec_each (node, &fleet->nodes) {
        (*node)->slurm.configured = false;
        xreplace(&(*node)->leaf_switch, NULL);
    }
    vec_each (record, &aggregator.setup->slurm.records)
        add_configured(record);
    place_on_switches();
    settle();
    table.began_at = table.reading ? table.began_at : 0;
}

static void enter_table(const struct slurm_rows *rows, int64_t read_at, int64_t now)
{
    vec_each (node, &fleet->nodes)
        (*node)->slurm.mentions = 0;
    vec_each (row, rows) {
        struct node *node = *row->state ? fleet_node(fleet, row->name) : NULL;
        if (node)
            node->slurm.mentions++;
    }
    vec_each (row, rows) {
        struct node *node = fleet_find(fleet, row->name);
        if (!node || node->slurm.mentions != 1 || !*row->state) /* a Comment can imitate a record */
            continue;
        if (!text_is(node->slurm.address, row->address)) {
            xreplace(&node->slurm.address, row->address);
            node->knock.resolved_at = 0;
        }
        node->slurm.port = row->port;
        fleet_set_partitions(fleet, node, row->partitions);
        ownership_see(fleet, node, row->state, row->reason, read_at, now);
    }
    vec_each (node, &fleet->nodes) /* Slurm 22.05 hides cloud nodes while they are off */
        if (!(*node)->slurm.mentions && (*node)->slurm.flags & SLURM_CLOUD)
            (*node)->slurm.flags |= SLURM_POWERED_DOWN;
    roster_health.table_read_at = MAX(roster_health.table_read_at, read_at);
    settle();
}

static void enter_group(const struct slurm_row *row, int64_t read_at, int64_t now)
{
    AUTO_STRINGS struct strings names = {0};
    struct err ignored;
    hostlist_expand(row->name, &names, &ignored);
    vec_each (name, &names) {
        struct node *node = fleet_find(fleet, *name);
        if (node)
            ownership_see(fleet, node, row->state, row->reason, read_at, now);
    }
}

void roster_enter(const struct slurm_rows *rows, bool whole, const char *error, int64_t read_at)
{
    if (aggregator.stopping)
        return;
    int64_t now = clock_steady();
    table.failed = error;
    roster_health.errors += error != NULL;
    if (error)
        aggregator_notice("slurmctld", HEALTH_FAIL, "Slurm cannot be read, so nothing is changed",
                          "%s", error);
    else
        aggregator_notice("slurmctld", HEALTH_OK, "slurmctld answers", "%s", "");
    if (!error && whole)
        enter_table(rows, read_at, now);
    for (size_t i = 0; !error && !whole && i < rows->count; i++)
        enter_group(&rows->items[i], read_at, now);
    aggregator_wake();
}

static void on_table(const struct slurm_rows *rows, bool whole, const char *error, void *owner)
{
    (void)owner;
    table.reading = false;
    roster_enter(rows, whole, error, table.began_at);
}

void roster_doubt(void)
{
    table.doubted = true;
}

void roster_tick(int64_t now)
{
    int64_t period = MIN(2 * fleet->settings.interval, TABLE_PERIOD);
    if (table.failed || table.doubted)
        period = MIN(period, table.failed ? RETRY_PERIOD : DOUBT_PERIOD);
    if (table.reading || now - table.began_at < period)
        return;
    table.reading = true;
    table.doubted = false;
    table.began_at = now;
    aggregator.slurm->read(NULL, on_table, NULL);
}
