/* shealth config: every effective setting, and where it came from. */
#include <string.h>

#include "cli/command.h"
#include "cli/output.h"
#include "common/config/selectors.h"
#include "common/config/types.h"
#include "common/log.h"
#include "common/text.h"

static char *source_of(const struct kv_line *line)
{
    return line ? xformat("%s:%u", line->file, line->number) : xstrdup("default");
}

static void add_setting(json_t *list, const char *key, const char *value, const char *source)
{
    AUTO_FREE char *clean_key = text_clean(xstrdup(key));
    AUTO_FREE char *clean_value = value ? text_clean(xstrdup(value)) : NULL;
    AUTO_FREE char *clean_source = text_clean(xstrdup(source));
    json_array_append_new(list, json_pack("{ss ss? ss}", "name", clean_key, "value", clean_value,
                                          "source", clean_source));
}

static json_t *own_settings(const struct setup *setup)
{
    json_t *list = json_array();
    AUTO_STRINGS struct strings aggregators = {0};
    while (setup_aggregator(setup, aggregators.count))
        strings_add(&aggregators, setup_aggregator(setup, aggregators.count));
    AUTO_FREE char *hosts = aggregators.count ? strings_join(&aggregators, ",") : NULL;
    vec_each (value, &setup->config.values) {
        AUTO_FREE char *source = source_of(value->line);
        const char *key = value->key->name;
        if (!value->text && text_is(key, "Aggregator"))
            add_setting(list, key, hosts, "slurm.conf");
        else if (!value->text && text_is(key, "SlurmConf"))
            add_setting(list, key, setup->slurm.path, "found");
        else
            add_setting(list, key, value->text, source);
    }
    vec_each (partition, &setup->config.partitions) {
        AUTO_FREE char *source = source_of(partition->line);
        vec_each (value, &partition->values) {
            AUTO_FREE char *key = xformat("%s:%s", value->key->name, partition->line->value);
            if (value->text)
                add_setting(list, key, value->text, source);
        }
    }
    return list;
}

static void add_slurm_settings(json_t *list, const struct setup *setup)
{
    const struct slurm_node *node = &setup->node;
    AUTO_FREE char *source =
        node->record ? source_of(node->record->line) : xstrdup("not in slurm.conf");
    AUTO_FREE char *port = xformat("%d", node->port);
    const char *slurm = setup->slurm.path ? "slurm.conf" : "default";
    add_setting(list, "NodeName", node->name, source);
    add_setting(list, "NodeAddr", node->address, source);
    add_setting(list, "SlurmdPort", port, slurm);
    add_setting(list, "SlurmUser", slurm_conf_get(&setup->slurm, "SlurmUser", "root"), slurm);
    add_setting(list, "SlurmdUser", slurm_conf_get(&setup->slurm, "SlurmdUser", "root"), slurm);
    add_setting(list, "MungeSocket", setup->munge_socket, slurm);
}

static json_t *add_checks(json_t *list, const struct checks *checks)
{
    vec_each (check, checks) {
        AUTO_STRINGS struct strings pairs = {0};
        vec_each (value, &check->values)
            if (value->text &&
                (value->line || !text_list_has("When,AfterAny,Repair", value->key->name)))
                vec_push(&pairs, xformat(strchr(value->text, ' ') ? "%s=\"%s\"" : "%s=%s",
                                         value->key->name, value->text));
        AUTO_FREE char *keys = strings_join(&pairs, " ");
        AUTO_FREE char *source = source_of(check->line);
        add_setting(list, check->name, keys, source);
    }
    return list;
}

static void print_list(const char *heading, const json_t *list)
{
    struct libscols_table *table = table_new(heading, "FROM", "VALUE", NULL);
    size_t i = 0;
    const json_t *row = NULL;
    json_array_foreach (list, i, row)
        table_add(table, json_string_value(json_object_get(row, "name")),
                  json_string_value(json_object_get(row, "source")),
                  json_string_value(json_object_get(row, "value")) ?: "(not set)");
    table_print(table);
}

int command_config(const struct invocation *invocation)
{
    AUTO_SETUP struct setup *setup = setup_view_strictly(invocation->config);
    if (!setup)
        return EXIT_ERROR;
    if (!setup->slurm.path)
        log_line(setup->slurm_missing ? "warning: " : "error: ", "%s", setup->slurm_error.text);
    if (!setup->slurm.path && !setup->slurm_missing)
        return EXIT_ERROR;
    setup_plan(setup, invocation->node);
    vec_each (problem, &setup->config.problems)
        log_error("%s", *problem);
    AUTO_STRINGS struct strings unmatched = selectors_unmatched(setup, true);
    vec_each (selector, &unmatched)
        log_line("warning: ", "%s", *selector);

    json_t *settings = own_settings(setup), *checks = add_checks(json_array(), &setup->checks);
    add_checks(checks, &setup->return_tests);
    CLEANUP(check_free) struct check jobs = setup_check_of(setup, &check_jobs, setup->node.name);
    if (jobs.action != ACTION_OFF)
        add_checks(checks, &(struct checks){&jobs, 1});
    add_slurm_settings(settings, setup);
    AUTO_JSON json_t *document = json_pack("{so so}", "settings", settings, "checks", checks);
    if (invocation->json) {
        output_json(document);
    } else {
        print_list("SETTING", settings);
        putchar('\n');
        print_list("CHECK", checks);
    }
    return setup->config.problems.count ? EXIT_ERROR : 0;
}
