#include "common/config/selectors.h"

#include <string.h>

#include "common/text.h"

enum { MAX_UNMATCHED = 100 };

struct survey {
    const struct slurm_conf *slurm;
    struct strings nodes;    /* all names, once they are needed */
    struct strings compared; /* many lines have the same selector */
    struct strings unmatched;
};

static bool is_new(struct survey *survey, const char *key, const char *text)
{
    AUTO_FREE char *pair = xformat("%s=%s", key, text);
    if (strings_have(&survey->compared, pair) || survey->unmatched.count >= MAX_UNMATCHED)
        return false;
    strings_add(&survey->compared, pair);
    return true;
}

static void note(struct survey *survey, const struct kv_line *line, const char *key,
                 const char *text, const char *meant)
{
    vec_push(&survey->unmatched,
             xformat("%s:%u: %s=%.100s matches nothing in slurm.conf%s%s%s", line->file,
                     line->number, key, text, meant ? "; did you mean " : "", meant ?: "",
                     meant ? "?" : ""));
}

static void compare_partition(struct survey *survey, const struct kv_line *line, const char *key,
                              const char *name)
{
    struct spelling spelling = {.typed = name};
    if (!is_new(survey, key, name))
        return;
    vec_each (partition, &survey->slurm->partitions) {
        if (strcasecmp((*partition)->value, "DEFAULT") == 0)
            continue;
        if (strcasecmp((*partition)->value, name) == 0)
            return;
        spelling_offer(&spelling, (*partition)->value);
    }
    note(survey, line, key, name, spelling.distance <= 2 ? spelling.best : NULL);
}

static void compare_feature(struct survey *survey, const struct kv_line *line, const char *key,
                            const char *feature)
{
    struct slurm_node node = {0};
    if (!is_new(survey, key, feature))
        return;
    vec_each (record, &survey->slurm->records) {
        node.record = record;
        if (slurm_node_has_feature(survey->slurm, &node, feature))
            return;
    }
    note(survey, line, key, feature, NULL);
}

static void compare_each(struct survey *survey, const struct check *check, const char *key,
                         __typeof__(compare_feature) *compare)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, check_text(check, key) ?: "", ", ");
    vec_each (word, &words)
        compare(survey, check->line, key, *word);
}

static void compare_nodes(struct survey *survey, const struct check *check, const char *key)
{
    const struct value *value = check_value(check, key);
    struct err ignored;
    if (!value->text || !is_new(survey, key, value->text))
        return;
    if (!survey->nodes.count)
        vec_each (record, &survey->slurm->records)
            hostlist_expand(record->line->value, &survey->nodes, &ignored);
    if (!value_selects_any(value, &survey->nodes))
        note(survey, check->line, key, value->text, NULL);
}

struct strings selectors_unmatched(const struct setup *setup, bool by_node)
{
    struct survey survey = {&setup->slurm};
    if (!setup->slurm.path)
        return survey.unmatched;
    /* Dynamic nodes have names that the file does not list. */
    bool lists_all = !slurm_conf_get(&setup->slurm, "MaxNodeCount", NULL);
    vec_each (check, &setup->config.checks) {
        compare_each(&survey, check, "Partitions", compare_partition);
        if (by_node)
            compare_each(&survey, check, "Features", compare_feature);
        if (by_node && lists_all) {
            compare_nodes(&survey, check, "Nodes");
            compare_nodes(&survey, check, "ExceptNodes");
        }
    }
    vec_each (partition, &setup->config.partitions)
        compare_partition(&survey, partition->line, "PartitionName", partition->line->value);
    strings_free(&survey.nodes);
    strings_free(&survey.compared);
    return survey.unmatched;
}
