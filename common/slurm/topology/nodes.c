/* What slurm.conf adds to a topology: feature{NAME} among a switch's nodes, and a NodeName line's
 * Topology=NAME:SWITCH[:SWITCH...], which overrules the files. */
#include <stdlib.h>
#include <string.h>

#include "common/slurm/topology/sources.h"
#include "common/text.h"

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_with_feature(const struct slurm_conf *slurm, const char *function,
                             struct strings *nodes)
{
    struct err ignored;
    vec_each (record, &slurm->records)
        if (slurm_list_has_feature(slurm, function, record))
            hostlist_expand(record->line->value, nodes, &ignored);
}

/* moved is sorted. */
static void revise(struct topology_switch *each, const struct slurm_conf *slurm,
                   const struct strings *moved)
{
    AUTO_STRINGS struct strings written = each->nodes;
    each->nodes = (struct strings){0};
    for (size_t i = 0; i < written.count && written.count <= HOSTLIST_MAX_HOSTS; i++) {
        char *name = written.items[i];
        if (text_after(name, "feature{"))
            add_with_feature(slurm, name, &written);
        else if (!moved->count || !bsearch(&name, moved->items, moved->count, sizeof name, by_text))
            strings_add(&each->nodes, name);
    }
}

static ssize_t position_of(const struct topology *topology, const char *name)
{
    vec_each (each, &topology->switches)
        if (text_is(each->name, name))
            return each - topology->switches.items;
    return -1;
}

/* Slurm creates the switches of a path that it lacks, below the first. */
static int place(struct topology *topology, const struct kv_line *line, char *path, struct err *err)
{
    ssize_t at = -1;
    for (char *name; (name = strsep(&path, ":"));) {
        ssize_t parent = at;
        if ((at = position_of(topology, name)) >= 0)
            continue;
        if (parent < 0 || !topology->switches.items[parent].in_tree)
            return err_set(err, "%s:%u: Topology= names %.60s, which %s does not have", line->file,
                           line->number, name, topology->path);
        strings_add(&topology->switches.items[parent].child_names, name);
        at = (ssize_t)topology->switches.count;
        vec_push(&topology->switches,
                 (struct topology_switch){xstrdup(name), line->file, line->number, true});
    }
    return at < 0 ? 0 : hostlist_expand(line->value, &topology->switches.items[at].nodes, err);
}

int topology_from_nodes(struct topology *topology, const struct slurm_conf *slurm, struct err *err)
{
    AUTO_STRINGS struct strings moved = {0};
    vec_each (record, &slurm->records) {
        AUTO_FREE char *places = slurm_record_get(slurm, record, "Topology");
        if (places && *places)
            hostlist_expand(record->line->value, &moved, err);
    }
    if (moved.count)
        qsort(moved.items, moved.count, sizeof *moved.items, by_text);
    vec_each (each, &topology->switches)
        revise(each, slurm, &moved);

    for (size_t i = 0; i < slurm->records.count && moved.count && !topology->is_flat; i++) {
        const struct slurm_record *record = &slurm->records.items[i];
        AUTO_FREE char *places = slurm_record_get(slurm, record, "Topology");
        for (char *rest = places, *path; (path = strsep(&rest, ","));)
            if (text_is(strsep(&path, ":"), topology->name) &&
                place(topology, record->line, path, err) < 0)
                return -1;
    }
    return 0;
}
