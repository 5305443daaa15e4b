#include "aggregator/core/facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "aggregator/core/phrases.h"
#include "common/text.h"

#define ABSENT "none"
#define MEMORY_TOLERANCE 0.01 /* firmware and kernels set aside a little more or less */
enum { MAX_TEXT = 4096, MAX_FACTS = 64 };

void facts_take(struct node *node, const char *text)
{
    AUTO_FREE char *cut = xstrndup(text, MAX_TEXT);
    AUTO_STRINGS struct strings lines = {0}, kept = {0};
    strings_split(&lines, cut, "\n");
    vec_each (line, &lines)
        if (**line != '=' && strchr(*line, '=') && kept.count < MAX_FACTS)
            strings_add(&kept, text_clean(*line));
    AUTO_FREE char *clean = strings_join(&kept, "\n");
    phrase_set(&node->profile.facts, clean);
}

/* Peers with the very same facts. There are few of these, however many nodes. */
struct variant {
    struct node **nodes;
    size_t count;
    struct strings lines;
    const char *value; /* of the fact in hand */
};

struct group {
    VEC(struct variant) variants;
    struct strings names;
    size_t peers;
};

static void add_variant(struct group *group, struct node **nodes, size_t count)
{
    struct variant variant = {nodes, count};
    strings_split(&variant.lines, (*nodes)->profile.facts, "\n");
    vec_each (line, &variant.lines) {
        *strchr(*line, '=') = '\0'; /* the value follows */
        if (!strings_have(&group->names, *line) && group->names.count < MAX_FACTS)
            strings_add(&group->names, *line);
    }
    vec_push(&group->variants, variant);
    group->peers += count;
}

static const char *value_in(const struct variant *variant, const char *name)
{
    vec_each (line, &variant->lines)
        if (strcmp(*line, name) == 0)
            return *line + strlen(name) + 1;
    return ABSENT;
}

static int by_value(const void *a, const void *b)
{
    return strverscmp(((const struct variant *)a)->value, ((const struct variant *)b)->value);
}

static bool are_alike(const char *name, const char *a, const char *b)
{
    return text_is(a, b) || (text_is(name, "memory") &&
                             fabs(strtod(a, NULL) / strtod(b, NULL) - 1) <= MEMORY_TOLERANCE);
}

/* Variants, next to each other, whose value is alike. */
struct share {
    const struct variant *first, *end;
    size_t count;
};

static struct difference difference_of(const struct share *share, const struct share *usual,
                                       const char *name, size_t peers)
{
    struct difference difference = {xstrdup(name),
                                    xstrdup(share->first->value),
                                    usual ? xstrdup(usual->first->value) : NULL,
                                    usual ? usual->count : 0,
                                    peers,
                                    (*share->first->nodes)->profile.group};
    for (const struct variant *variant = share->first; variant < share->end; variant++)
        for (size_t i = 0; i < variant->count; i++)
            vec_push(&difference.nodes, variant->nodes[i]);
    return difference;
}

static void compare_fact(struct group *group, const char *name, struct differences *out)
{
    vec_each (variant, &group->variants)
        variant->value = value_in(variant, name);
    qsort(group->variants.items, group->variants.count, sizeof(struct variant), by_value);
    VEC(struct share) shares = {0};
    vec_each (variant, &group->variants) {
        if (!shares.count || !are_alike(name, variant[-1].value, variant->value))
            vec_push(&shares, (struct share){variant});
        shares.items[shares.count - 1].end = variant + 1;
        shares.items[shares.count - 1].count += variant->count;
    }
    const struct share *usual = NULL;
    size_t most = 0;
    vec_each (share, &shares) {
        if (share->count >= most)
            usual = share->count > most ? share : NULL;
        most = share->count > most ? share->count : most;
    }
    vec_each (share, &shares)
        if (share != usual)
            vec_push(&out->list, difference_of(share, usual, name, group->peers));
    free(shares.items);
}

static void compare_group(struct node **nodes, size_t count, struct differences *out)
{
    struct group group = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && nodes[end]->profile.facts == nodes[first]->profile.facts)
            end++;
        add_variant(&group, nodes + first, end - first);
    }
    strings_sort(&group.names);
    vec_each (name, &group.names)
        compare_fact(&group, *name, out);
    vec_each (variant, &group.variants)
        strings_free(&variant->lines);
    free(group.variants.items);
    strings_free(&group.names);
}

/* Equal phrases are one pointer. */
static int by_group_and_facts(const void *a, const void *b)
{
    const struct profile *first = &(*(struct node *const *)a)->profile;
    const struct profile *second = &(*(struct node *const *)b)->profile;
    uintptr_t one = (uintptr_t)first->facts, other = (uintptr_t)second->facts;
    return first->group != second->group ? strverscmp(first->group, second->group)
                                         : (one > other) - (one < other);
}

struct differences facts_compare(const struct fleet *fleet, const char *group)
{
    struct differences out = {0};
    struct nodes nodes = {0};
    vec_each (node, &fleet->nodes) {
        const struct profile *profile = &(*node)->profile;
        if (!profile->facts || !node_exists(*node) || (group && profile->group != group))
            continue;
        struct nodes *list = profile->group ? &nodes : &out.alone;
        vec_push(list, *node);
    }
    if (nodes.count)
        qsort(nodes.items, nodes.count, sizeof(struct node *), by_group_and_facts);
    for (size_t first = 0, end = 0; first < nodes.count; first = end) {
        while (end < nodes.count &&
               nodes.items[end]->profile.group == nodes.items[first]->profile.group)
            end++;
        if (end - first == 1)
            vec_push(&out.alone, nodes.items[first]);
        else
            compare_group(nodes.items + first, end - first, &out);
    }
    free(nodes.items);
    return out;
}

void differences_free(struct differences *differences)
{
    vec_each (difference, &differences->list) {
        free(difference->name);
        free(difference->value);
        free(difference->usual);
        free(difference->nodes.items);
    }
    free(differences->list.items);
    free(differences->alone.items);
}
