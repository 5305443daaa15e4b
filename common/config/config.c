#include "common/config/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/text.h"

enum { MIN_PERCENT_BUDGET = 2, MAX_PROBLEMS = 100 };

const struct key config_keys[] = {
    {"Mode", KIND_CHOICE, "enforce changes Slurm; observe only records", "observe",
     "observe,enforce"},
    {"Aggregator", KIND_TEXT, "the aggregator's host; by default each SlurmctldHost"},
    {"Port", KIND_PORT, "the aggregator's TCP port", "6870"},
    {"SlurmConf", KIND_PATH, "slurm.conf, if it is not in a usual place"},
    {"Interval", KIND_PERIOD, "between rounds of checks", "30s"},
    {"Timeout", KIND_PERIOD, "one probe's deadline", "5s"},
    {"Grace", KIND_DURATION, "how long a failure that may pass must last to drain", "30s"},
    {"ResumeDelay", KIND_DURATION_OR_NEVER, "how long a node must be healthy to resume", "60s"},
    {"MaxDrained", KIND_COUNT_OR_PERCENT, "most automatic drains in a partition", "10%"},
    {"OnIncident", KIND_CHOICE, "what a fault that many nodes share does", "hold", "hold,drain"},
    {"DrainCloudNodes", KIND_BOOL, "also drain CLOUD nodes", "no"},
    {"MaxRepairs", KIND_COUNT, "most nodes that Repair=reboot has rebooting at once", "2"},
    {"AdminUsers", KIND_TEXT, "who may make changes, besides root and SlurmUser"},
    {"StateDir", KIND_PATH, "the aggregator's database", "/var/lib/shealth"},
    {"RunDir", KIND_PATH, "what a node remembers until it reboots", "/run/shealth"},
    {"KeepHistory", KIND_DURATION, "how long the history is kept", "90d"},
    {"SlurmRestUrl", KIND_URL, "use slurmrestd: http://, https:// or unix:/PATH"},
    {"SlurmRestTokenFile", KIND_PATH, "holds the token for slurmrestd"},
    {"CaFile", KIND_PATH, "certificate authorities for https that the system does not know"},
    {"MetricsListen", KIND_LISTEN, "serve /metrics on PORT or ADDRESS:PORT"},
    {"WebListen", KIND_LISTEN, "serve the page on PORT, which is loopback, or ADDRESS:PORT"},
    {"WebHosts", KIND_TEXT, "other names by which the page is reached"},
    {"WebhookUrlFile", KIND_PATH, "holds the URL of a Slack or Mattermost webhook"},
    {"AlertmanagerUrlFile", KIND_PATH, "holds the base URL of Alertmanager"},
    {0},
};

static const struct key partition_keys[] = {
    {"MaxDrained", KIND_COUNT_OR_PERCENT},
    {"Mode", KIND_CHOICE, .choices = "observe,enforce"},
    {0},
};

/* Slurm's grammar keeps such quotes in the value, and Type='nfs*' would fail every node. text
 * points into its line, just after any double quote. */
static int set_pair(struct values *values, const char *key, const char *text,
                    const struct kv_line *line, struct err *err)
{
    if (text[-1] != '"' && (*text == '\'' || text_after(text, "“") || text_after(text, "‘")))
        return err_set(err, "%.40s: only straight double quotes can enclose a value, not %.40s",
                       key, text);
    return values_set(values, key, text, line, err);
}

static int set_rest(struct values *values, const struct kv_line *line, struct err *err)
{
    AUTO_FREE char *rest = xstrdup(line->rest);
    char *cursor = rest, *key = NULL, *text = NULL;
    int found = 0;
    while ((found = kv_next(&cursor, &key, &text, err)) > 0)
        if (set_pair(values, key, text, line, err) < 0)
            return -1;
    return found;
}

static int require_keys(const struct values *values, const char *except, struct err *err)
{
    vec_each (value, values)
        if (value->key->required && !value->text && !text_is(value->key->name, except))
            return err_set(err, "%s= is missing", value->key->name);
    return 0;
}

static void misconfigure(struct config *config, const char *pattern)
{
    if (config->misconfigured.count >= MAX_PROBLEMS)
        pattern = "all";
    if (!strings_have(&config->misconfigured, pattern))
        strings_add(&config->misconfigured, pattern);
}

static int validate_check(const struct check *check, struct err *err)
{
    bool on_return = check_flag(check, "When");
    if (on_return && require_keys(&check->values, NULL, err) < 0)
        return -1;
    if (on_return && check->type->defaults && !check_text(check, "Name"))
        return err_set(err, "When=resume needs a Name=, or it would replace the usual check");
    if (on_return && (check_flag(check, "Repair") || check_text(check, "Mode")))
        return err_set(err, "When=resume never drains, so it takes no Repair= or Mode=");
    if (!on_return && check_flag(check, "AfterAny"))
        return err_set(err, "AfterAny= needs When=resume");
    return check->type->validate ? check->type->validate(check, err) : 0;
}

static int add_check(struct config *config, const struct kv_line *line, struct err *err)
{
    const struct check_type *const *type = check_types;
    struct spelling spelling = {.typed = line->value};
    for (; *type && strcasecmp((*type)->name, line->value) != 0; type++)
        spelling_offer(&spelling, (*type)->name);
    if (!*type) {
        misconfigure(config, "all");
        return err_set(err, "unknown check '%.40s'; did you mean %s?", line->value, spelling.best);
    }

    struct check check;
    check_init(&check, *type);
    check.line = line;
    /* A line without a target adjusts all of the type's default checks. */
    const char *optional = (*type)->defaults ? (*type)->target : NULL;
    if (set_rest(&check.values, line, err) < 0 || require_keys(&check.values, optional, err) < 0 ||
        validate_check(&check, err) < 0) {
        check_name(&check); /* as far as it was read */
        misconfigure(config, check.name);
        check_free(&check);
        return err_wrap(err, "Check=%s", (*type)->name);
    }
    check_name(&check);
    vec_push(&config->checks, check);
    return 0;
}

static int add_partition(struct config *config, const struct kv_line *line, struct err *err)
{
    struct partition_line partition = {.line = line};
    values_declare(&partition.values, partition_keys);
    int status = set_rest(&partition.values, line, err);
    if (status == 0 && !values_get(&partition.values, "MaxDrained")->text &&
        !mode_of(&partition.values))
        status = err_set(err, "MaxDrained= or Mode= is missing");
    if (status < 0)
        values_free(&partition.values);
    else
        vec_push(&config->partitions, partition);
    return status;
}

static int add_settings(struct config *config, const struct kv_line *line, struct err *err)
{
    static const char *const records[] = {"Check", "PartitionName"};
    struct spelling spelling = {.typed = line->key};
    for (size_t i = 0; i < LENGTH(records); i++)
        spelling_offer(&spelling, records[i]);
    if (line->key && (spelling.distance <= 2 || kv_is(line, "Partition"))) {
        misconfigure(config, text_is(spelling.best, "Check") ? "all" : "config");
        return err_set(err, "unknown key '%s'; did you mean %s?", line->key, spelling.best);
    }

    CLEANUP(values_free) struct values values = {0};
    values_declare(&values, config_keys);
    if (set_pair(&values, line->key, line->value, line, err) < 0 ||
        set_rest(&values, line, err) < 0)
        return -1;
    values_overlay(&config->values, &values);
    return 0;
}

static int add_line(struct config *config, const struct kv_line *line, struct err *err)
{
    if (!line->key) { /* reading it again yields the mistake */
        misconfigure(config, "all");
        return set_rest(&config->values, line, err);
    }
    if (kv_is(line, "Check"))
        return add_check(config, line, err);
    if (kv_is(line, "PartitionName"))
        return add_partition(config, line, err);
    return add_settings(config, line, err);
}

int config_read(struct config *config, const char *path, struct err *err)
{
    *config = (struct config){0};
    values_declare(&config->values, config_keys);
    if (!path)
        path = getenv("SHEALTH_CONF");
    bool named = path && *path;
    config->path = xstrdup(named ? path : SYSCONFDIR "/shealth/shealth.conf");
    config->found = access(config->path, F_OK) == 0 || errno != ENOENT;
    if (!config->found && !named)
        return 0;
    if (kv_read_leniently(&config->file, config->path, err) < 0)
        return -1;
    if (config->file.lines.count > CONFIG_MAX_LINES)
        return err_set(err, "%s has more than %d settings", config->path, CONFIG_MAX_LINES);
    vec_each (problem, &config->file.skipped)
        if (config->problems.count < MAX_PROBLEMS)
            strings_add(&config->problems, *problem);
    if (config->file.skipped.count)
        misconfigure(config, "all");
    vec_each (line, &config->file.lines) {
        struct err problem;
        if (add_line(config, line, &problem) == 0)
            continue;
        err_wrap(&problem, "%s:%u", line->file, line->number);
        if (config->problems.count < MAX_PROBLEMS)
            strings_add(&config->problems, problem.text);
        if (strcasestr(line->rest, "=resume"))
            misconfigure(config, "resume");
    }
    if (config->problems.count)
        misconfigure(config, "config");
    return 0;
}

void config_free(struct config *config)
{
    vec_each (partition, &config->partitions)
        values_free(&partition->values);
    free(config->partitions.items);
    strings_free(&config->misconfigured);
    strings_free(&config->problems);
    checks_free(&config->checks);
    values_free(&config->values);
    kv_free(&config->file);
    free(config->path);
    *config = (struct config){0};
}

bool config_changed(const struct config *config)
{
    return config->found ? kv_changed(&config->file) : access(config->path, F_OK) == 0;
}

const char *config_text(const struct config *config, const char *key)
{
    return values_get(&config->values, key)->text;
}

int64_t config_number(const struct config *config, const char *key)
{
    return (int64_t)values_get(&config->values, key)->number;
}

/* As the partition's last line with that key has it, or NULL. */
static const struct values *partition_values(const struct config *config, const char *name,
                                             const char *key)
{
    const struct values *found = NULL;
    vec_each (partition, &config->partitions)
        if (strcasecmp(partition->line->value, name) == 0 &&
            values_get(&partition->values, key)->text)
            found = &partition->values;
    return found;
}

size_t config_budget(const struct config *config, const char *partition, size_t nodes)
{
    const struct value *limit = values_get(
        partition_values(config, partition, "MaxDrained") ?: &config->values, "MaxDrained");
    size_t count = (size_t)value_of_total(limit, (double)nodes);
    return limit->percent ? MAX(count, MIN_PERCENT_BUDGET) : count;
}

bool config_has_own_budget(const struct config *config, const char *partition)
{
    return partition_values(config, partition, "MaxDrained");
}

enum mode config_partition_mode(const struct config *config, const char *partition)
{
    const struct values *values = partition_values(config, partition, "Mode");
    return values ? mode_of(values) : MODE_UNSET;
}

static uint64_t digest_values(uint64_t digest, const struct values *values, const char *only)
{
    vec_each (value, values)
        if (value->line && (!only || text_list_has(only, value->key->name)))
            digest = text_hash(text_hash(digest, value->key->name), value->text);
    return digest;
}

uint64_t config_digest(const struct config *config)
{
    uint64_t digest = digest_values(0, &config->values, "Interval,Timeout,Grace,OnIncident");
    vec_each (check, &config->checks)
        if (!check->type->by_aggregator)
            digest = digest_values(text_hash(digest, check->type->name), &check->values, NULL);
    return config->found ? digest | 1 : 0;
}
