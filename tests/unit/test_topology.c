#include "tests/unit/support.h"

#include "common/slurm/topology.h"
#include "common/text.h"

static int read_text(struct topology *topology, const char *text, struct err *err)
{
    scratch_file("topology.conf", text);
    struct slurm_conf slurm = {.path = scratch_file("slurm.conf", "")};
    return topology_read(topology, &slurm, err);
}

static void assert_nodes_under(const struct topology *topology, size_t position, const char *want)
{
    AUTO_STRINGS struct strings nodes = {0};
    topology_nodes_under(topology, &topology->switches.items[position], &nodes);
    AUTO_FREE char *list = strings_join(&nodes, " ");
    assert_string_equal(list, want);
}

static void a_tree_is_read_however_it_was_saved(void **state)
{
    static const char *const files[] = {
        "SwitchName=top Switches=s[9-10]\nSwitchName=s10 Nodes=n3\nSwitchName=s9 Nodes=n[1-2]\n",
        ("\xef\xbb\xbf# racks\r\n switchname = s9 NODES=\"n1,n2\" LinkSpeed=4\r\n"
         "SwitchName=s10 \\\r\n Nodes=n3\r\nSwitchName=top Switches=s9,s10"),
    };
    for (size_t i = 0; i < LENGTH(files); i++) {
        AUTO_TOPOLOGY struct topology topology;
        struct err err;
        assert_int_equal(read_text(&topology, files[i], &err), 0);
        assert_int_equal(topology.switches.count, 3);
        const struct topology_switch *leaf = topology.switches.items, *top = leaf + 2;
        assert_string_equal(leaf->name, "s9");
        assert_true(leaf->has_parent && !top->has_parent);
        assert_int_equal(leaf->level, 0);
        assert_int_equal(top->level, 1);
        assert_ptr_equal(top->children.items[0], leaf);
        assert_nodes_under(&topology, 0, "n1 n2");
        assert_nodes_under(&topology, 2, "n1 n2 n3");
    }
}

static void a_fat_tree_gives_each_switch_once(void **state)
{
    AUTO_TOPOLOGY struct topology topology;
    struct err err;
    assert_int_equal(read_text(&topology,
                               "SwitchName=a Switches=b[1-2]\nSwitchName=b1 Switches=c\n"
                               "SwitchName=b2 Switches=c\nSwitchName=c Nodes=n1\n",
                               &err),
                     0);
    assert_int_equal(topology.switches.items[0].level, 2);
    assert_nodes_under(&topology, 0, "n1");
}

static void blocks_count_as_switches(void **state)
{
    AUTO_TOPOLOGY struct topology topology;
    struct err err;
    assert_int_equal(read_text(&topology, "BlockName=b1 Nodes=n[1-2]\nBlockSizes=2\n", &err), 0);
    assert_int_equal(topology.switches.count, 1);
    assert_nodes_under(&topology, 0, "n1 n2");
}

static void no_file_is_no_mistake(void **state)
{
    const struct slurm_conf confs[] = {{.path = scratch_file("alone/slurm.conf", "")}, {0}};
    for (size_t i = 0; i < LENGTH(confs); i++) {
        AUTO_TOPOLOGY struct topology topology;
        struct err err;
        assert_int_equal(topology_read(&topology, &confs[i], &err), 0);
        assert_false(topology.found);
    }
}

static void what_slurm_refuses_is_refused(void **state)
{
    static const struct {
        const char *text, *want;
    } rows[] = {
        {"SwitchName=a Nodes=n[2-1]", "topology.conf:1: host list 'n[2-1]'"},
        {"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", "topology.conf:2: a is defined twice"},
        {"SwitchName=a Switches=b", "topology.conf:1: switch b, a child of a, is not defined"},
        {"SwitchName=a Switches=a", "form a loop"},
        {"SwitchName=a Switches=b\nSwitchName=b Switches=a", "form a loop"},
        {"Include gone.conf", "gone.conf"},
        {"SwitchName=a Nodes=n[1-250000]\nSwitchName=b Nodes=n[1-250000]\n"
         "SwitchName=c Nodes=n[1-250000]\nSwitchName=d Nodes=n[1-250000]\n"
         "SwitchName=e Nodes=n[1-250000]",
         "topology.conf:5: more than"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_TOPOLOGY struct topology topology;
        struct err err;
        assert_int_equal(read_text(&topology, rows[i].text, &err), -1);
        assert_contains(err.text, rows[i].want);
        assert_int_equal(topology.switches.count, 0);
    }
}

#define FLAT "- topology: none\n  cluster_default: true\n  flat: true\n"
#define BLOCKS "- topology: racks\n  block:\n    blocks:\n      - {block: b, nodes: 'n[1-4]'}\n"
#define TREE                                                                                  \
    "- topology: ib\n  tree:\n    switches:\n      - switch: top\n        children: s[1-2]\n" \
    "      - switch: s1\n        nodes: n[1-2]\n      - switch: s2\n        nodes: n3\n"

static void yaml_and_the_nodes_lines_are_read(void **state)
{
    static const struct {
        const char *yaml, *n1_has, *want;
    } rows[] = {
        {"---\n" TREE, "", "s1=n[1-2] s2=n3 top=n[1-3] "},
        {"\xef\xbb\xbf- Topology: r\r\n  ring:\r\n    rings:\r\n    - ring: a\r\n      nodes: n1",
         "", "a=n1 "},
        {FLAT, "Topology=none", ""},
        {FLAT BLOCKS TREE, "", "b=n[1-4] "},
        {BLOCKS TREE "  cluster_default: true\n", "", "s1=n[1-2] s2=n3 top=n[1-3] "},
        {TREE, "Topology=racks:b,ib:s2", "s1=n2 s2=n[1,3] top=n[1-3] "},
        {TREE, "Topology=ib:top:row:s0", "row=n1 s0=n1 s1=n2 s2=n3 top=n[1-3] "},
        {TREE BLOCKS, "Topology=racks:b", "s1=n2 s2=n3 top=n[2-3] "},
        {TREE "      - switch: x\n        nodes: feature{gpu},n9", "Features=a,gpu", "x=n[1,9] "},
        {TREE, "Topology=ib:s9", "slurm.conf:2: Topology= names s9"},
        {TREE "      - nodes: n9", "", "topology.yaml:10: expected 'switch: NAME'"},
        {TREE "      - {switch: x, nodes: [a, b]}", "", "topology.yaml:10: nodes and children"},
        {TREE "\tx: y", "", "topology.yaml:10: found a tab"},
        {"topology: a", "", "expected a list"},
        {"", "", "expected a list"},
        {"[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "", "brackets are open"},
    };
    scratch_file("yaml/topology.conf", "SwitchName=ignored Nodes=n1");
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_FREE char *text =
            xformat("SlurmctldHost=c\nNodeName=n1 %s\nNodeName=n[2-4]\n", rows[i].n1_has);
        CLEANUP(slurm_conf_free) struct slurm_conf slurm;
        AUTO_TOPOLOGY struct topology topology;
        struct err got = {""};
        scratch_file("yaml/topology.yaml", rows[i].yaml);
        assert_int_equal(slurm_conf_read(&slurm, scratch_file("yaml/slurm.conf", text), &got), 0);
        topology_read(&topology, &slurm, &got);
        vec_each (each, &topology.switches) {
            AUTO_STRINGS struct strings nodes = {0};
            topology_nodes_under(&topology, each, &nodes);
            AUTO_FREE char *list = hostlist_fold(&nodes);
            text_append(got.text, sizeof got.text, "%s=%s ", each->name, list);
        }
        assert_contains(got.text, rows[i].want);
        assert_int_equal(!*got.text, !*rows[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_is_read_however_it_was_saved),
        cmocka_unit_test(a_fat_tree_gives_each_switch_once),
        cmocka_unit_test(blocks_count_as_switches),
        cmocka_unit_test(yaml_and_the_nodes_lines_are_read),
        cmocka_unit_test(no_file_is_no_mistake),
        cmocka_unit_test(what_slurm_refuses_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
