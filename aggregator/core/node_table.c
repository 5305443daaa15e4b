#include "aggregator/core/node_table.h"

#include <stdlib.h>
#include <sys/param.h>

#include "aggregator/core/evidence.h"
#include "aggregator/core/ownership.h"
#include "aggregator/core/phrases.h"
#include "common/slurm/hardware.h"
#include "common/text.h"

#define DEFAULT_HOOK_INTERVAL (5 * MINUTE)

static void take_settings(struct fleet *fleet, const struct config *config,
                          const struct slurm_conf *slurm)
{
    fleet->settings = (struct settings){
        .enforce = config_number(config, "Mode"),
        .drain_cloud = config_number(config, "DrainCloudNodes"),
        .drain_in_incident = config_number(config, "OnIncident"),
        .returns_to_service = slurm_conf_number(slurm, "ReturnToService", 0) != 0,
        .prolog_may_fail = text_list_has(slurm_conf_get(slurm, "SchedulerParameters", NULL),
                                         "nohold_on_prolog_fail"),
        .interval = config_number(config, "Interval"),
        .hook_interval =
            MIN(slurm_conf_number(slurm, "HealthCheckInterval", 0), DAY / SECOND) * SECOND
                ?: DEFAULT_HOOK_INTERVAL,
        .timeout = config_number(config, "Timeout"),
        .grace = config_number(config, "Grace"),
        .resume_delay = MIN(config_number(config, "ResumeDelay"), FOREVER),
        .has_reboot_program = slurm_conf_get(slurm, "RebootProgram", NULL),
        .max_repairs = (size_t)config_number(config, "MaxRepairs"),
    };
    text_copy(fleet->settings.slurm_user, sizeof fleet->settings.slurm_user,
              slurm_conf_get(slurm, "SlurmUser", "root"));
    vec_each (check, &config->checks) {
        bool is_test =
            check_flag(check, "When") && check_value(check, "Action")->number != ACTION_OFF;
        fleet->settings.has_tests |= is_test;
        fleet->settings.has_tests_after_any |= is_test && check_flag(check, "AfterAny");
    }
}

static void note_mode(struct fleet *fleet, enum mode mode, const char *what, const char *name)
{
    if (mode)
        vec_push(mode == MODE_ENFORCE ? &fleet->enforced_for : &fleet->observed_for,
                 text_clean(xformat("%s %s", what, name)));
}

static void take_modes(struct fleet *fleet, const struct config *config)
{
    strings_free(&fleet->observed_checks);
    strings_free(&fleet->enforced_for);
    strings_free(&fleet->observed_for);
    vec_each (partition, &config->partitions)
        note_mode(fleet, mode_of(&partition->values), "partition", partition->line->value);
    vec_each (check, &config->checks) {
        note_mode(fleet, mode_of(&check->values), "check", check->name);
        if (mode_of(&check->values) == MODE_OBSERVE && !check_has_selector(check))
            strings_add(&fleet->observed_checks, check->name);
    }
}

static void size_partitions(struct fleet *fleet, const struct config *config)
{
    vec_each (node, &fleet->nodes)
        (*node)->slurm.listed = (*node)->slurm.configured || (*node)->slurm.mentions;
    fleet_size_partitions(fleet);
    vec_each (entry, &fleet->partitions) {
        struct partition *partition = *entry;
        partition->budget = config_budget(config, partition->name, partition->size);
        partition->own_budget = config_has_own_budget(config, partition->name);
        partition->mode = config_partition_mode(config, partition->name);
    }
}

static void place_on_switches(struct fleet *fleet, const struct topology *topology)
{
    vec_each (leaf, &topology->switches) {
        vec_each (name, &leaf->nodes) {
            struct node *node = fleet_find(fleet, *name);
            if (!node || node->leaf_switch)
                continue;
            node->leaf_switch = xstrdup(leaf->name);
            node->switch_size = leaf->nodes.count;
        }
    }
}

static void add_configured(struct fleet *fleet, const struct slurm_conf *slurm,
                           const struct slurm_record *record)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_FREE char *state = slurm_record_get(slurm, record, "State");
    AUTO_FREE char *hardware = text_clean(slurm_record_hardware(slurm, record));
    struct err ignored;
    hostlist_expand(record->line->value, &names, &ignored);
    vec_each (name, &names) {
        struct node *node = fleet_node(fleet, *name);
        if (!node)
            continue;
        node->slurm.configured = true;
        phrase_set(&node->profile.group, hardware);
        if (!node->slurm.state && text_list_has("CLOUD", state ?: ""))
            node->slurm.flags = SLURM_CLOUD;
    }
}

void node_table_configure(struct fleet *fleet, const struct setup *setup,
                          const struct topology *topology)
{
    take_settings(fleet, &setup->config, &setup->slurm);
    take_modes(fleet, &setup->config);
    vec_each (node, &fleet->nodes) {
        (*node)->slurm.configured = false;
        phrase_set(&(*node)->profile.group, NULL);
        xreplace(&(*node)->leaf_switch, NULL);
    }
    vec_each (record, &setup->slurm.records)
        add_configured(fleet, &setup->slurm, record);
    fleet->comparison.stale = true;
    place_on_switches(fleet, topology);
    size_partitions(fleet, &setup->config);
}

static void enter_state(struct fleet *fleet, struct node *node, const struct slurm_row *row,
                        int64_t read_at, int64_t now)
{
    ownership_see(fleet, node, row, read_at, now);
    service_see(fleet, node, row, now);
}

static void forget_if_removed(struct fleet *fleet, struct node *node, int64_t now)
{
    if (node->slurm.listed || (!node->claim && !node->contact.heard_at))
        return;
    if (ownership_is_ours(node))
        fleet_record(fleet, ownership_event(node, "release", NULL, now),
                     "the node has left Slurm; was: %s", node->claim->reason);
    ownership_drop(node);
    evidence_forget_node(fleet, node, now);
}

void node_table_enter_whole(struct fleet *fleet, const struct config *config,
                            const struct slurm_rows *rows, int64_t read_at, int64_t now)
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
            node->port_probe.resolved_at = 0;
        }
        node->slurm.port = row->port;
        fleet_set_partitions(fleet, node, row->partitions);
        enter_state(fleet, node, row, read_at, now);
    }
    vec_each (node, &fleet->nodes) /* Slurm 22.05 hides cloud nodes while they are off */
        if (!(*node)->slurm.mentions && (*node)->slurm.flags & SLURM_CLOUD)
            (*node)->slurm.flags |= SLURM_POWERED_DOWN;
    service_see_table(fleet, now);
    fleet->table_read_at = MAX(fleet->table_read_at, read_at);
    size_partitions(fleet, config);
    vec_each (node, &fleet->nodes)
        forget_if_removed(fleet, *node, now);
}

void node_table_enter_states(struct fleet *fleet, const struct slurm_rows *rows, int64_t read_at,
                             int64_t now)
{
    vec_each (row, rows) {
        AUTO_STRINGS struct strings names = {0};
        struct err ignored;
        hostlist_expand(row->name, &names, &ignored);
        vec_each (name, &names) {
            struct node *node = fleet_find(fleet, *name);
            if (node)
                enter_state(fleet, node, row, read_at, now);
        }
    }
}
