/* The topology against slurm.conf. Slurm logs these mistakes once, as it starts, and runs on. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/doctor/exam.h"
#include "common/process.h"
#include "common/slurm/topology.h"
#include "common/text.h"
#include "common/units.h"

/* The setting that makes messages follow the topology, or NULL. */
static const char *routing(const struct slurm_conf *slurm)
{
    if (strcasestr(slurm_conf_get(slurm, "RoutePlugin", ""), "topology"))
        return "RoutePlugin=route/topology";
    return text_list_has(slurm_conf_get(slurm, "TopologyParam", ""), "RouteTree")
               ? "TopologyParam=RouteTree"
               : NULL;
}

/* Dynamic nodes are known only to slurmctld. */
static void list_known(const struct exam *exam, struct nameset *known)
{
    vec_each (record, &exam->slurm->records) {
        AUTO_STRINGS struct strings names = {0};
        struct err ignored;
        hostlist_expand(record->line->value, &names, &ignored);
        vec_each (name, &names)
            nameset_add(known, *name);
    }
    vec_each (row, &exam->rows)
        nameset_add(known, row->name);
}

static void note_unknown(struct exam *exam, const struct topology *topology,
                         const struct nameset *known)
{
    if (slurm_conf_number(exam->slurm, "MaxNodeCount", 0) > (long)exam->slurm->node_count) {
        report_skip(exam->report, "unknown names in topology.conf: dynamic nodes may take them");
        return;
    }
    struct finding *finding = NULL;
    vec_each (each, &topology->switches) {
        AUTO_STRINGS struct strings unknown = {0};
        vec_each (name, &each->nodes)
            if (nameset_find(known, *name) < 0)
                strings_add(&unknown, *name);
        if (!unknown.count)
            continue;
        AUTO_FREE char *list = report_list(&unknown);
        finding = report_note(exam->report, FAULT_TOPOLOGY_UNKNOWN, "%s:%u puts %s on %s",
                              each->file, each->line, list, each->name);
        finding_add_nodes(finding, &unknown);
    }
    if (finding && routing(exam->slurm)) {
        finding->status = HEALTH_FAIL;
        finding_note(finding, "%s: messages follow the topology", routing(exam->slurm));
    }
}

static size_t count_known(const struct strings *nodes, const struct nameset *known,
                          struct nameset *found)
{
    vec_each (name, nodes)
        if (nameset_find(known, *name) >= 0)
            nameset_add(found, *name);
    return found->names.count;
}

/* slurmd --conf Topology=... places a dynamic node, which no file shows. */
static bool places_itself(const struct exam *exam, const char *node)
{
    const struct slurm_row *row = exam_row(exam, node);
    return exam->lists_topologies && row && strstr(row->state, "DYNAMIC");
}

static void note_missing(struct exam *exam, const char *path, const struct nameset *known,
                         const struct nameset *placed)
{
    AUTO_STRINGS struct strings missing = {0};
    vec_each (name, &known->names)
        if (nameset_find(placed, *name) < 0 && !places_itself(exam, *name))
            strings_add(&missing, *name);
    if (missing.count)
        finding_add_nodes(report_note(exam->report, FAULT_TOPOLOGY_MISSING,
                                      "%s has %zu of the %zu nodes", path, placed->names.count,
                                      known->names.count),
                          &missing);
}

/* Nodes that are on no switch are a finding of their own, and do not count here. */
static void note_no_root(struct exam *exam, const struct topology *topology,
                         const struct nameset *placed)
{
    AUTO_STRINGS struct strings trees = {0};
    vec_each (top, &topology->switches) {
        if (top->has_parent || !top->in_tree)
            continue;
        AUTO_STRINGS struct strings nodes = {0};
        AUTO_NAMESET struct nameset reached = {0};
        topology_nodes_under(topology, top, &nodes);
        if (count_known(&nodes, placed, &reached) == placed->names.count)
            return;
        AUTO_FREE char *list = report_list(&reached.names);
        vec_push(&trees, xformat("%s:%u: %s has no parent, and reaches %s", top->file, top->line,
                                 top->name, *list ? list : "no node"));
    }
    vec_each (tree, &trees)
        report_note(exam->report, FAULT_TOPOLOGY_NO_ROOT, "%s", *tree);
}

/* What topology_read() can live with, but Slurm cannot. */
static int refuse_like_slurm(const struct topology *topology, struct err *err)
{
    vec_each (line, &topology->file.lines)
        if (!line->key)
            return err_set(err, "%s:%u: expected Key=value", line->file, line->number);
    vec_each (each, &topology->switches)
        if (each->nodes.count && each->children.count)
            return err_set(err, "%s:%u: %s has both Nodes and Switches", each->file, each->line,
                           each->name);
    if (topology->is_yaml && !topology->switches.count && !topology->is_flat)
        return err_set(err, "%s: topology %.60s defines nothing", topology->path, topology->name);
    if (!topology->is_yaml && !topology->switches.count)
        return err_set(err, "TopologyPlugin is set, but %s %s", topology->path,
                       topology->found ? "defines nothing" : "does not exist");
    return 0;
}

/* Adds the nodes that it has a place for to covered. */
static int judge_topology(struct exam *exam, const char *name, const struct nameset *known,
                          struct nameset *covered, struct err *err)
{
    AUTO_TOPOLOGY struct topology topology;
    if (topology_read_named(&topology, exam->slurm, name, err) < 0 ||
        refuse_like_slurm(&topology, err) < 0)
        return -1;
    AUTO_NAMESET struct nameset placed = {0};
    vec_each (each, &topology.switches)
        count_known(&each->nodes, known, &placed);
    count_known(topology.is_flat ? &known->names : &placed.names, known, covered);
    note_unknown(exam, &topology, known);
    note_no_root(exam, &topology, &placed);
    return 0;
}

/* Each partition may use another of topology.yaml's, so a node need only be in one. */
static void judge_topologies(struct exam *exam, const struct topology *first)
{
    AUTO_NAMESET struct nameset known = {0}, covered = {0};
    struct err err;
    list_known(exam, &known);
    for (size_t i = 0; i < MAX(first->names.count, 1); i++)
        if (judge_topology(exam, first->names.count ? first->names.items[i] : NULL, &known,
                           &covered, &err) < 0) {
            report_note(exam->report, FAULT_TOPOLOGY_INVALID, "%s", err.text);
            return;
        }
    note_missing(exam, first->path, &known, &covered);
}

/* The findings' own words are about topology.conf. */
static void name_yaml(struct report *report)
{
    vec_each (finding, &report->findings) {
        char *name = strstr((*finding)->summary, "topology.conf");
        AUTO_FREE char *rest = name ? xstrdup(name + strlen("topology.conf")) : NULL;
        if (name)
            text_format(name, strlen(name) + 1, "topology.yaml%s", rest);
    }
}

static void try_reading(void *data)
{
    AUTO_TOPOLOGY struct topology topology;
    struct err ignored;
    topology_read(&topology, *(const struct slurm_conf **)data, &ignored);
}

void examine_topology(struct exam *exam)
{
    if (!process_call(try_reading, &exam->slurm, sizeof(void *), STEP_TIMEOUT)) {
        report_note(exam->report, FAULT_CANNOT_TELL, "topology.conf could not be read in %s",
                    units_duration(STEP_TIMEOUT).text);
        return;
    }
    AUTO_TOPOLOGY struct topology topology;
    struct err err;
    topology_read(&topology, exam->slurm, &err);
    const char *plugin = slurm_conf_get(exam->slurm, "TopologyPlugin", "");
    if (!topology.is_yaml && !strcasestr(plugin, "tree") && !strcasestr(plugin, "block")) {
        if (topology.found)
            report_skip(exam->report, "topology.conf: TopologyPlugin is neither tree nor block");
    } else if (!topology.found && !exam->on_controller) {
        report_skip(exam->report, "topology.conf: run doctor on the controller");
    } else if (topology.found && access(topology.path, R_OK) < 0) {
        report_note(exam->report, FAULT_CANNOT_TELL, "%s", err.text);
    } else {
        strings_add(&exam->report->examined, basename(topology.path));
        judge_topologies(exam, &topology);
        if (topology.is_yaml)
            name_yaml(exam->report);
    }
}
