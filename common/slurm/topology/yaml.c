/* topology.yaml, from Slurm 25.05: a list of named topologies. */
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "common/file.h"
#include "common/slurm/topology/sources.h"
#include "common/text.h"

enum { MAX_FILE = 16 << 20, MAX_NESTING = 32, MAX_TOPOLOGIES = 256 };

static const struct kind {
    const char *key, *list, *name;
} kinds[] = {
    {"tree", "switches", "switch"}, {"block", "blocks", "block"}, {"ring", "rings", "ring"}};

static unsigned line_of(const yaml_node_t *node)
{
    return (unsigned)node->start_mark.line + 1;
}

static const char *text_of(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static yaml_node_t *member(yaml_document_t *document, const yaml_node_t *mapping, const char *key)
{
    if (!mapping || mapping->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++)
        if (strcasecmp(text_of(yaml_document_get_node(document, pair->key)) ?: "", key) == 0)
            return yaml_document_get_node(document, pair->value);
    return NULL;
}

static yaml_node_t *item(yaml_document_t *document, const yaml_node_t *list, ptrdiff_t position)
{
    if (!list || list->type != YAML_SEQUENCE_NODE ||
        position >= list->data.sequence.items.top - list->data.sequence.items.start)
        return NULL;
    return yaml_document_get_node(document, list->data.sequence.items.start[position]);
}

static const struct kind *kind_of(yaml_document_t *document, const yaml_node_t *entry)
{
    for (const struct kind *kind = kinds; kind < kinds + LENGTH(kinds); kind++)
        if (member(document, member(document, entry, kind->key), kind->list))
            return kind;
    return NULL;
}

static int read_switches(struct topology *topology, yaml_document_t *document,
                         const yaml_node_t *entry, struct err *err)
{
    const struct kind *kind = kind_of(document, entry);
    topology->is_flat = !kind;
    const yaml_node_t *list = kind
                                  ? member(document, member(document, entry, kind->key), kind->list)
                                  : NULL,
                      *each = NULL;
    for (ptrdiff_t i = 0; kind && (each = item(document, list, i)); i++) {
        const char *name = text_of(member(document, each, kind->name));
        const yaml_node_t *nodes = member(document, each, "nodes");
        const yaml_node_t *children = member(document, each, "children");
        if (!name)
            return err_set(err, "%s:%u: expected '%s: NAME'", topology->path, line_of(each),
                           kind->name);
        if ((nodes && !text_of(nodes)) || (children && !text_of(children)))
            return err_set(err, "%s:%u: nodes and children take one host list, such as n[1-4],n7",
                           topology->path, line_of(each));
        struct topology_switch definition = {xstrdup(name), topology->path, line_of(each),
                                             .in_tree = text_is(kind->key, "tree")};
        if (topology_define(topology, definition, text_of(nodes), text_of(children), err) < 0)
            return -1;
    }
    return 0;
}

static int read_document(struct topology *topology, yaml_document_t *document, const char *wanted,
                         struct err *err)
{
    const yaml_node_t *root = yaml_document_get_root_node(document), *chosen = NULL, *entry = NULL;
    int best = -1;
    for (ptrdiff_t i = 0; (entry = item(document, root, i)); i++) {
        const char *name = text_of(member(document, entry, "topology"));
        if (!name)
            return err_set(err, "%s:%u: expected 'topology: NAME'", topology->path, line_of(entry));
        if (i == MAX_TOPOLOGIES)
            return err_set(err, "%s has more than %d topologies", topology->path, MAX_TOPOLOGIES);
        strings_add(&topology->names, name);
        bool is_default = text_list_has(
            "true,yes,y,t,on,1", text_of(member(document, entry, "cluster_default")) ?: "false");
        int merit = wanted ? text_is(name, wanted) : 2 * !!kind_of(document, entry) + is_default;
        if (merit > best) {
            best = merit;
            chosen = entry;
            xreplace(&topology->name, name);
        }
    }
    if (!chosen)
        return err_set(err, "%s: expected a list whose items start '- topology: NAME'",
                       topology->path);
    return read_switches(topology, document, chosen, err);
}

/* libyaml takes time that grows with the square of the depth. */
static bool nests_deeply(const char *text)
{
    for (int depth = 0; *text; text++) {
        depth += (*text == '[' || *text == '{') - (depth && (*text == ']' || *text == '}'));
        if (depth > MAX_NESTING)
            return true;
    }
    return false;
}

int topology_from_yaml(struct topology *topology, const char *wanted, struct err *err)
{
    size_t length = 0;
    AUTO_FREE char *text = file_read(topology->path, MAX_FILE, &length, err);
    if (!text)
        return -1;
    if (nests_deeply(text))
        return err_set(err, "%s: more than %d brackets are open", topology->path, MAX_NESTING);
    CLEANUP(yaml_parser_delete) yaml_parser_t parser;
    yaml_document_t document;
    must(yaml_parser_initialize(&parser) ? &parser : NULL);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    if (!yaml_parser_load(&parser, &document))
        return err_set(err, "%s:%zu: %s", topology->path, parser.problem_mark.line + 1,
                       parser.problem ?: "out of memory");
    int code = read_document(topology, &document, wanted, err);
    yaml_document_delete(&document);
    return code;
}
