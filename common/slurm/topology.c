#include "common/slurm/topology.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/text.h"

enum { MAX_LINKS = 4 * HOSTLIST_MAX_HOSTS };

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct topology_switch *)a)->name,
                      ((const struct topology_switch *)b)->name);
}

static int expand_key(const struct kv_line *line, const char *key, struct strings *names,
                      size_t *links, struct err *err)
{
    AUTO_FREE char *list = kv_get(line, key);
    if (list && hostlist_expand(list, names, err) < 0)
        return err_wrap(err, "%s:%u", line->file, line->number);
    if ((*links += names->count) > MAX_LINKS)
        return err_set(err, "%s:%u: more than %d nodes and children in all", line->file,
                       line->number, MAX_LINKS);
    return 0;
}

static int list_switches(struct topology *topology, struct err *err)
{
    vec_each (line, &topology->file.lines)
        if (kv_is(line, "SwitchName") || kv_is(line, "BlockName"))
            vec_push(&topology->switches, (struct topology_switch){line->value, line});
    struct topology_switch *all = topology->switches.items;
    if (!all)
        return 0;
    qsort(all, topology->switches.count, sizeof *all, by_name);
    for (size_t i = 1; i < topology->switches.count; i++)
        if (text_is(all[i].name, all[i - 1].name)) {
            const struct kv_line *later = MAX(all[i].line, all[i - 1].line);
            return err_set(err, "%s:%u: %.60s is defined twice", later->file, later->number,
                           later->value);
        }
    return 0;
}

static int link_switches(struct topology *topology, struct err *err)
{
    size_t links = 0;
    vec_each (parent, &topology->switches) {
        AUTO_STRINGS struct strings names = {0};
        if (expand_key(parent->line, "Nodes", &parent->nodes, &links, err) < 0 ||
            expand_key(parent->line, "Switches", &names, &links, err) < 0)
            return -1;
        vec_each (name, &names) {
            struct topology_switch *child =
                bsearch(&(struct topology_switch){*name}, topology->switches.items,
                        topology->switches.count, sizeof *child, by_name);
            if (!child)
                return err_set(err, "%s:%u: switch %.60s, a child of %.60s, is not defined",
                               parent->line->file, parent->line->number, *name, parent->name);
            child->has_parent = true;
            vec_push(&parent->children, child);
        }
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
                return err_set(err, "%s:%u: the switches under %.60s form a loop",
                               parent->line->file, parent->line->number, parent->name);
        }
    }
    return 0;
}

static void drop_switches(struct topology *topology)
{
    vec_each (each, &topology->switches) {
        strings_free(&each->nodes);
        free(each->children.items);
    }
    topology->switches.count = 0;
}

int topology_read(struct topology *topology, const struct slurm_conf *slurm, struct err *err)
{
    *topology = (struct topology){slurm_conf_sibling(slurm, "topology.conf")};
    topology->found = slurm->path && (access(topology->path, F_OK) == 0 || errno != ENOENT);
    if (!topology->found)
        return 0;
    if (kv_read(&topology->file, topology->path, err) == 0 && list_switches(topology, err) == 0 &&
        link_switches(topology, err) == 0 && set_levels(topology, err) == 0)
        return 0;
    drop_switches(topology);
    return -1;
}

void topology_free(struct topology *topology)
{
    drop_switches(topology);
    free(topology->switches.items);
    kv_free(&topology->file);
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
