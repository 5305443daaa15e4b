/* Reads topology.conf, and links the switches of any source into trees. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/slurm/topology/sources.h"
#include "common/text.h"

enum { MAX_LINKS = 4 * HOSTLIST_MAX_HOSTS };

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct topology_switch *)a)->name,
                      ((const struct topology_switch *)b)->name);
}

int topology_define(struct topology *topology, struct topology_switch definition, const char *nodes,
                    const char *children, struct err *err)
{
    vec_push(&topology->switches, definition);
    struct topology_switch *added = &topology->switches.items[topology->switches.count - 1];
    if (hostlist_expand(nodes ?: "", &added->nodes, err) < 0 ||
        hostlist_expand(children ?: "", &added->child_names, err) < 0)
        return err_wrap(err, "%s:%u", added->file, added->line);
    if ((topology->links += added->nodes.count + added->child_names.count) > MAX_LINKS)
        return err_set(err, "%s:%u: more than %d nodes and children in all", added->file,
                       added->line, MAX_LINKS);
    return 0;
}

static int from_conf(struct topology *topology, struct err *err)
{
    topology->name = xstrdup("default");
    if (kv_read(&topology->file, topology->path, err) < 0)
        return -1;
    vec_each (line, &topology->file.lines) {
        bool in_tree = kv_is(line, "SwitchName");
        if (!in_tree && !kv_is(line, "BlockName") && !kv_is(line, "RingName"))
            continue;
        AUTO_FREE char *nodes = kv_get(line, "Nodes"), *children = kv_get(line, "Switches");
        struct topology_switch definition = {xstrdup(line->value), line->file, line->number,
                                             in_tree};
        if (topology_define(topology, definition, nodes, children, err) < 0)
            return -1;
    }
    return 0;
}

static int sort_switches(struct topology *topology, struct err *err)
{
    struct topology_switch *all = topology->switches.items;
    if (!all)
        return 0;
    qsort(all, topology->switches.count, sizeof *all, by_name);
    for (size_t i = 1; i < topology->switches.count; i++)
        if (text_is(all[i].name, all[i - 1].name)) {
            const struct topology_switch *later = &all[all[i].line > all[i - 1].line ? i : i - 1];
            return err_set(err, "%s:%u: %.60s is defined twice", later->file, later->line,
                           later->name);
        }
    return 0;
}

static int link_switches(struct topology *topology, struct err *err)
{
    vec_each (parent, &topology->switches)
        vec_each (name, &parent->child_names) {
            struct topology_switch *child =
                bsearch(&(struct topology_switch){*name}, topology->switches.items,
                        topology->switches.count, sizeof *child, by_name);
            if (!child)
                return err_set(err, "%s:%u: switch %.60s, a child of %.60s, is not defined",
                               parent->file, parent->line, *name, parent->name);
            child->has_parent = true;
            vec_push(&parent->children, child);
        }
    return 0;
}

/* Levels rise until they fit. In a loop they never do. */
static int set_levels(struct topology *topology, struct err *err)
{
    for (bool raised = true; raised;) {
        raised = false;
        vec_each (parent, &topology->switches) {
            vec_each (child, &parent->children) {
                raised |= parent->level <= (*child)->level;
                parent->level = MAX(parent->level, (*child)->level + 1);
            }
            if (parent->level > TOPOLOGY_MAX_LEVELS)
                return err_set(err, "%s:%u: the switches under %.60s form a loop", parent->file,
                               parent->line, parent->name);
        }
    }
    return 0;
}

static void drop_switches(struct topology *topology)
{
    vec_each (each, &topology->switches) {
        free(each->name);
        strings_free(&each->nodes);
        strings_free(&each->child_names);
        free(each->children.items);
    }
    topology->switches.count = 0;
}

static bool find_file(struct topology *topology, const struct slurm_conf *slurm, const char *name)
{
    free(topology->path);
    topology->path = slurm_conf_sibling(slurm, name);
    return slurm->path && (access(topology->path, F_OK) == 0 || errno != ENOENT);
}

int topology_read_named(struct topology *topology, const struct slurm_conf *slurm, const char *name,
                        struct err *err)
{
    *topology = (struct topology){0};
    topology->is_yaml = find_file(topology, slurm, "topology.yaml");
    topology->found = topology->is_yaml || find_file(topology, slurm, "topology.conf");
    if (!topology->found)
        return 0;
    int code =
        topology->is_yaml ? topology_from_yaml(topology, name, err) : from_conf(topology, err);
    if (code == 0 && topology_from_nodes(topology, slurm, err) == 0 &&
        sort_switches(topology, err) == 0 && link_switches(topology, err) == 0 &&
        set_levels(topology, err) == 0)
        return 0;
    drop_switches(topology);
    return -1;
}

int topology_read(struct topology *topology, const struct slurm_conf *slurm, struct err *err)
{
    return topology_read_named(topology, slurm, NULL, err);
}

void topology_free(struct topology *topology)
{
    drop_switches(topology);
    free(topology->switches.items);
    kv_free(&topology->file);
    strings_free(&topology->names);
    free(topology->name);
    free(topology->path);
    *topology = (struct topology){0};
}

/* In a fat tree, many paths lead to the same switch. */
static void collect(const struct topology *topology, const struct topology_switch *top, bool *seen,
                    struct strings *nodes)
{
    if (seen[top - topology->switches.items])
        return;
    seen[top - topology->switches.items] = true;
    vec_each (node, &top->nodes)
        strings_add(nodes, *node);
    vec_each (child, &top->children)
        collect(topology, *child, seen, nodes);
}

void topology_nodes_under(const struct topology *topology, const struct topology_switch *top,
                          struct strings *nodes)
{
    AUTO_FREE bool *seen = xcalloc(topology->switches.count, sizeof *seen);
    collect(topology, top, seen, nodes);
}
