/* What a node says of itself: its facts, its plugins' numbers, and its line in slurm.conf. */
#include "tests/unit/node_support.h"

#include "agent/sys/facts.h"
#include "common/perfdata.h"
#include "common/slurm/hardware.h"

static void test_facts_are_read(void **state)
{
    char facts[FACTS_SIZE];
    new_node("");
    facts_read(node.root, facts);
    assert_string_equal(facts, "");

    put("NAME=Rocky\nPRETTY_NAME=\"Rocky Linux 8.10\"\n", "etc/os-release");
    put("MemTotal:       527958016 kB\nMemFree: 1 kB\n", "proc/meminfo");
    put("model\t\t: 17\nmodel name\t: AMD EPYC 9654\nmicrocode\t: 0xa101148\n", "proc/cpuinfo");
    put("2.1\033[2J\n", "sys/class/dmi/id/bios_version");
    put("8\n", "sys/bus/pci/drivers/nvidia/0000:17:00.0/current_link_width");
    put("16\n", "sys/bus/pci/drivers/nvidia/0000:2a:00.0/current_link_width");
    put("16\n", "sys/bus/pci/drivers/nvidia/0000:3d:00.0/current_link_width");
    const char *links[][3] = {
        {"eth0", "25000", "device"}, {"eth1", "-1", "device"}, {"veth7", "10000", "iflink"}};
    for (size_t i = 0; i < LENGTH(links); i++) {
        put(links[i][1], "sys/class/net/%s/speed", links[i][0]);
        put("9000", "sys/class/net/%s/mtu", links[i][0]);
        put("", "sys/class/net/%s/%s", links[i][0], links[i][2]);
    }
    facts_read(node.root, facts);
    assert_string_equal(facts, "os=Rocky Linux 8.10\nmemory=503.5 GiB\nbios=2.1?[2J\n"
                               "cpu=AMD EPYC 9654\nmicrocode=0xa101148\ngpu-pcie-width=16, 8\n"
                               "link-speed=25 Gb/s\nlink-mtu=9000\n");
}

static void test_performance_data(void **state)
{
    static const char *const rows[][2] = {
        {"ok | gflops=1003", "'gflops'=1003 "},
        {"a=1 is no data\nnor b=2", ""},
        {"\r\nok|a=1.5s;2;3;0; 'read rate:0'=2GB\r\n", "'a'=1.5s 'read rate:0'=2GB "},
        {"ok | 'it''s'=-1e3", "'it''s'=-1000 "},
        {"ok | a=1\nlong=2\nmore | b=3\nc=4%", "'a'=1 'b'=3 'c'=4% "},
        {"ok | a=0,25ms b=1, c=2", "'a'=0.25ms 'b'=1 'c'=2 "},
        {"ok | a=U b=nan c=inf d= =5 e f=1,003.5 g=7 'h=8", "'g'=7 "},
    };
    char items[64];
    for (size_t i = 0; i < LENGTH(rows); i++) {
        assert_true(perfdata_extract(rows[i][0], items, sizeof items));
        assert_string_equal(items, rows[i][1]);
    }
    assert_false(perfdata_extract("| a=1 gflops=1003", items, 18)); /* not gflops=100 */
    assert_string_equal(items, "");
}

static void test_lines_that_describe_nodes_alike(void **state)
{
    static const struct {
        const char *line;
        bool alike;
    } rows[] = {
        {"CPUs=64 Sockets=2 CoresPerSocket=32 RealMemory=515630 Gres=gpu:4 Features=ib,milan",
         true},
        {"boards=1 socketsperboard=2 corespersocket=32 RealMemory=515632 gres=GPU:4 "
         "Feature=milan,ib Weight=9 NodeAddr=10.0.0.1",
         true},
        {"CPUs=64 Sockets=2 CoresPerSocket=32 RealMemory=257000 Gres=gpu:4 Features=ib,milan"},
        {"CPUs=64 Sockets=2 CoresPerSocket=32 RealMemory=515630 Gres=gpu:8 Features=ib,milan"},
        {"CPUs=64 Sockets=2 CoresPerSocket=32 RealMemory=515630 Gres=gpu:4 Features=ib,rome"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_FREE char *text =
            xformat("SlurmctldHost=ctl\nNodeName=a %s\nNodeName=DEFAULT %s\nNodeName=b[1-9]\n",
                    rows[0].line, rows[i].line);
        CLEANUP(slurm_conf_free) struct slurm_conf conf = {0};
        struct err err;
        assert_int_equal(slurm_conf_read(&conf, scratch_file("slurm.conf", text), &err), 0);
        AUTO_FREE char *a = slurm_record_hardware(&conf, &conf.records.items[0]);
        AUTO_FREE char *b = slurm_record_hardware(&conf, &conf.records.items[1]);
        assert_int_equal(text_is(a, b), rows[i].alike);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_facts_are_read),
        cmocka_unit_test(test_performance_data),
        cmocka_unit_test(test_lines_that_describe_nodes_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
