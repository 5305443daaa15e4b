#include "common/config/setup.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "common/trust.h"

static int refuse_untrusted(struct config *config, struct err *err)
{
    bool trusted = true;
    vec_each (source, &config->file.sources)
        trusted = trusted && trust_path(source->path, err) == 0;
    if (trusted)
        return 0;
    struct config defaults = {.path = xstrdup(config->path), .found = true};
    config_free(config);
    *config = defaults;
    values_declare(&config->values, config_keys);
    return -1;
}

static struct setup *read_files(const char *config_path, bool runs_programs)
{
    struct setup *setup = xcalloc(1, sizeof *setup);
    struct err err;
    setup->config_unreadable = config_read(&setup->config, config_path, &err) < 0 ||
                               (runs_programs && refuse_untrusted(&setup->config, &err) < 0);
    if (setup->config_unreadable) {
        strings_add(&setup->config.problems, err.text);
        strings_add(&setup->config.misconfigured, "all");
    }

    const char *slurm_path = config_text(&setup->config, "SlurmConf");
    if (!slurm_path)
        slurm_path = slurm_conf_locate();
    setup->slurm_missing = !slurm_path;
    if (!slurm_path)
        err_set(&setup->slurm_error, "no slurm.conf found; set SlurmConf= or $SLURM_CONF");
    else if (slurm_conf_read(&setup->slurm, slurm_path, &setup->slurm_error) < 0)
        slurm_conf_free(&setup->slurm);
    setup->munge_socket = slurm_conf_munge_socket(&setup->slurm);
    return setup;
}

struct setup *setup_read(const char *config_path)
{
    return read_files(config_path, true);
}

struct setup *setup_view(const char *config_path)
{
    return read_files(config_path, false);
}

static struct setup *unless_faulty(struct setup *setup)
{
    if (!setup->config.problems.count)
        return setup;
    vec_each (problem, &setup->config.problems)
        log_error("%s", *problem);
    setup_free(setup);
    return NULL;
}

struct setup *setup_read_strictly(const char *config_path)
{
    return unless_faulty(setup_read(config_path));
}

struct setup *setup_view_strictly(const char *config_path)
{
    return unless_faulty(setup_view(config_path));
}

typedef bool node_test(const struct slurm_conf *, const struct slurm_node *, const char *);

static bool unset_or_any(const struct setup *setup, const char *list, node_test *test)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, list ? list : "", ", ");
    vec_each (word, &words)
        if (test(&setup->slurm, &setup->node, *word))
            return true;
    return !list;
}

static bool selects(const struct setup *setup, const struct value *nodes)
{
    return value_selects(nodes, setup->node.name) ||
           slurm_list_has_feature(&setup->slurm, nodes->text, setup->node.record);
}

static bool applies(const struct setup *setup, const struct check *check)
{
    const struct value *only = check_value(check, "Nodes");
    const struct value *except = check_value(check, "ExceptNodes");
    return (!only->text || selects(setup, only)) && (!except->text || !selects(setup, except)) &&
           unset_or_any(setup, check_text(check, "Partitions"), slurm_node_in_partition) &&
           unset_or_any(setup, check_text(check, "Features"), slurm_node_has_feature);
}

/* Limits that are meant for the defaults that drain do not fit one that only warns. */
static bool is_adjusted_by(const struct check *check, const struct check *written)
{
    const struct value *action = check_value(check, "Action");
    bool only_warns = (enum action)action->number == ACTION_WARN && !action->line;
    bool turned_off = (enum action)check_value(written, "Action")->number == ACTION_OFF;
    return !check->line && (!only_warns || turned_off);
}

static void apply_line(struct checks *checks, const struct check *written)
{
    const struct check_type *type = written->type;
    const struct value *target = type->target ? check_value(written, type->target) : NULL;
    if (target && target->key->required && !target->text) {
        vec_each (check, checks)
            if (check->type == type && is_adjusted_by(check, written))
                values_overlay(&check->values, &written->values);
        return;
    }
    struct check check;
    check_init(&check, type);
    values_overlay(&check.values, &written->values);
    check.line = written->line;
    check_name(&check);
    checks_put(checks, &check);
}

static int64_t own_or(const struct check *check, const char *key, int64_t inherited)
{
    const struct value *own = check_value(check, key);
    return own->text ? (int64_t)own->number : inherited;
}

static void inherit(struct check *check, const struct config *config)
{
    check->interval = own_or(check, "Interval", config_number(config, "Interval"));
    int64_t least = check_flag(check, "When") ? HOUR : check->type->min_timeout;
    check->timeout = own_or(check, "Timeout", MAX(config_number(config, "Timeout"), least));
    check->grace = own_or(check, "Grace", config_number(config, "Grace"));
    check->drain_in_incident = own_or(check, "OnIncident", config_number(config, "OnIncident"));
    check->mode = mode_of(&check->values);
    check->action = (enum action)check_value(check, "Action")->number;
}

static void identify(struct setup *setup, const char *node)
{
    char hostname[HOST_NAME_SIZE] = "";
    gethostname(hostname, sizeof hostname - 1);
    if (!node)
        node = getenv("SLURMD_NODENAME");
    if (node && *node)
        slurm_conf_node_named(&setup->slurm, node, &setup->node);
    else
        slurm_conf_node_of_host(&setup->slurm, hostname, &setup->node);
    if (!setup->node.record) /* a dynamic node's name need not be a host's */
        text_copy(setup->node.address, sizeof setup->node.address, hostname);
    text_clean(setup->node.name);
}

void setup_plan(struct setup *setup, const char *node)
{
    identify(setup, node);
    struct checks all = {0};
    for (const struct check_type *const *type = check_types; *type; type++)
        if ((*type)->defaults)
            (*type)->defaults(setup, &all);
    vec_each (written, &setup->config.checks)
        if (!written->type->by_aggregator && applies(setup, written) && all.count <= MAX_CHECKS)
            apply_line(&all, written);
    if (all.count > MAX_CHECKS)
        vec_push(&setup->config.problems,
                 xformat("%s: more than %d checks for %s", setup->config.path, MAX_CHECKS,
                         setup->node.name));
    vec_each (check, &all) {
        inherit(check, &setup->config);
        if (check->action == ACTION_OFF || setup->checks.count == MAX_CHECKS)
            check_free(check);
        else if (check_flag(check, "When"))
            vec_push(&setup->return_tests, *check);
        else
            vec_push(&setup->checks, *check);
    }
    free(all.items);
}

struct check setup_check_of(const struct setup *setup, const struct check_type *type,
                            const char *node)
{
    struct setup view = *setup;
    const struct check *last = NULL;
    vec_each (written, &setup->config.checks) {
        if (written->type != type)
            continue;
        if (check_has_selector(written) && !text_is(view.node.name, node))
            slurm_conf_node_named(&setup->slurm, node, &view.node);
        last = applies(&view, written) ? written : last;
    }
    struct check check;
    struct err never;
    check_init(&check, type);
    values_set(&check.values, "Action", "warn", NULL, &never);
    if (last)
        values_overlay(&check.values, &last->values);
    check.line = last ? last->line : NULL;
    check_name(&check);
    inherit(&check, &setup->config);
    return check;
}

bool setup_is_off_everywhere(const struct setup *setup, const struct check_type *type)
{
    bool off = false;
    vec_each (written, &setup->config.checks)
        if (written->type == type)
            off = text_is(check_text(written, "Action"), "off") &&
                  (off || !check_has_selector(written));
    return off;
}

void setup_free(struct setup *setup)
{
    if (!setup)
        return;
    checks_free(&setup->checks);
    checks_free(&setup->return_tests);
    config_free(&setup->config);
    slurm_conf_free(&setup->slurm);
    free(setup->munge_socket);
    free(setup->outdated);
    free(setup);
}

void setup_free_at(struct setup **setup)
{
    setup_free(*setup);
}

uint64_t setup_stamp(const struct setup *setup)
{
    uint64_t stamp = 0;
    vec_each (source, &setup->config.file.sources)
        stamp += source->stamp;
    vec_each (source, &setup->slurm.file.sources)
        stamp += source->stamp;
    return stamp;
}

const char *setup_aggregator(const struct setup *setup, size_t position)
{
    const char *named = config_text(&setup->config, "Aggregator");
    if (named)
        return position ? NULL : named;
    size_t hosts = setup->slurm.controllers.count;
    if (position >= (slurm_conf_controller_count(&setup->slurm) > 1 ? hosts : MIN(hosts, 1)))
        return NULL;
    return setup->slurm.controllers.items[position].address;
}
