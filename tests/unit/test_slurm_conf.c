#include "tests/unit/support.h"

#include "common/slurm/conf.h"
#include "common/text.h"

#define AUTO_CONF CLEANUP(slurm_conf_free)

static struct slurm_conf conf_of(const char *text)
{
    AUTO_FREE char *whole = xformat("ControlMachine=ctl\n%s", text);
    struct slurm_conf conf;
    struct err err;
    if (slurm_conf_read(&conf, scratch_file("slurm.conf", whole), &err) < 0)
        fail_msg("%s", err.text);
    return conf;
}

static void a_host_finds_its_node(void **state)
{
    static const struct {
        const char *text, *host, *want; /* name, address and port */
    } rows[] = {
        {"NodeName=n[1-4]", "n2.example.org", "n2 n2 6818"},
        {"SlurmdPort=1\nslurmdport=7000\nNodeName=n1", "n1", "n1 n1 7000"},
        {"NodeName=n[3,1] NodeAddr=10.0.0.[5-6]", "n1", "n1 10.0.0.6 6818"},
        {"NodeName=n[1-2] NodeHostname=h[1-2]", "h2", "n2 h2 6818"},
        {"NodeName=a NodeHostname=b\nNodeName=b NodeHostname=a", "a", "b a 6818"},
        {"NodeName=n1 NodeHostname=h.example.org", "h.example.org", "n1 h.example.org 6818"},
        {"NodeName=n[1-2] NodeHostname=localhost Port=7001-7002", "pc", "n1 localhost 7001"},
        {"NodeName=n[1-2] NodeAddr=lo Port=[7001-7002]", "n2", "n2 lo 7002"},
        {"NodeName=default Port=7\nNodeName=DEFAULT CPUs=2\nNodeName=n1", "n1", "n1 n1 7"},
        {"NodeName=n1\nNodeName=DEFAULT Port=7", "n1", "n1 n1 6818"},
        {"NodeName=n1", "dynamic.example.org", "dynamic.example.org dynamic.example.org 6818"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_CONF struct slurm_conf conf = conf_of(rows[i].text);
        struct slurm_node node;
        slurm_conf_node_of_host(&conf, rows[i].host, &node);
        AUTO_FREE char *got = xformat("%s %s %d", node.name, node.address, node.port);
        assert_string_equal(got, rows[i].want);
    }
}

static void controllers_are_read_in_every_form(void **state)
{
    static const struct {
        const char *text, *want;
    } rows[] = {
        {"SlurmctldHost=a(10.0.0.1)\nSlurmCtldHost=b", "0a=10.0.0.1 1b=b "},
        {"SlurmctldHost=a,b(vip)\nSlurmctldHost=c", "0a=vip 0b=vip 1c=c "},
        {"ControlAddr=x\nBackupController=b\nBackupAddr=y", "0ctl=x 1b=y "},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_CONF struct slurm_conf conf = conf_of(rows[i].text);
        char got[128] = "";
        vec_each (controller, &conf.controllers)
            text_append(got, sizeof got, "%zu%s=%s ", controller->rank, controller->name,
                        controller->address);
        assert_string_equal(got, rows[i].want);
    }
}

static void partitions_hold_lists_sets_and_defaults(void **state)
{
    AUTO_CONF struct slurm_conf conf =
        conf_of("NodeName=n[1-2] Feature=big,gpu\nNodeName=n[3-4]\n"
                "NodeSet=fast Feature=gpu\nNodeSet=last Nodes=n4\n"
                "PartitionName=empty\nPartitionName=DEFAULT Nodes=n[2-3]\n"
                "PartitionName=inherits\nPartitionName=every Nodes=ALL\n"
                "PartitionName=sets Nodes=fast,last\nPartitionName=mixed Nodes=n1,last\n"
                "PartitionName=function Nodes=n4,feature{gpu}\nNodeSet=by Nodes=feature{big}\n"
                "PartitionName=both Nodes=by,feature{gp}");
    static const struct {
        const char *partition, *want;
    } rows[] = {
        {"empty", ""},     {"inherits", "n2n3"}, {"every", "n1n2n3n4"},  {"sets", "n1n2n4"},
        {"mixed", "n1n4"}, {"unknown", ""},      {"function", "n1n2n4"}, {"both", "n1n2"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        char got[32] = "";
        for (size_t position = 0; position < conf.node_count; position++) {
            struct slurm_node node;
            slurm_conf_node_at(&conf, position, &node);
            if (slurm_node_in_partition(&conf, &node, rows[i].partition))
                text_append(got, sizeof got, "%s", node.name);
        }
        assert_string_equal(got, rows[i].want);
    }
}

static void paths_take_the_first_host_and_node_marks(void **state)
{
    AUTO_CONF struct slurm_conf conf = conf_of("TmpFs=/%h/%n/%n\nNodeName=n1 NodeHostname=h.org");
    struct slurm_node node;
    slurm_conf_node_named(&conf, "n1", &node);
    AUTO_FREE char *path = slurm_conf_node_path(&conf, &node, "TmpFS", "/tmp");
    assert_string_equal(path, "/h/n1/%n");
}

static void the_munge_socket_comes_from_authinfo(void **state)
{
    static const struct {
        const char *text, *want;
    } rows[] = {
        {"AuthInfo=/a/socket", "/a/socket"},
        {"AuthInfo=ttl=5,socket=/b/socket,cred_expire=9", "/b/socket"},
        {"AuthInfo=cred_expire=9", "/munge.socket.2"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_CONF struct slurm_conf conf = conf_of(rows[i].text);
        AUTO_FREE char *socket = slurm_conf_munge_socket(&conf);
        assert_true(strlen(socket) >= strlen(rows[i].want));
        assert_string_equal(strchr(socket, '\0') - strlen(rows[i].want), rows[i].want);
    }
}

static uint64_t digest_of(const char *text)
{
    AUTO_CONF struct slurm_conf conf = conf_of(text);
    return slurm_conf_digest(&conf);
}

static void the_digest_sees_meaning_and_not_form(void **state)
{
    uint64_t digest = digest_of("NodeName=a CPUs=1\nNodeName=b CPUs=2");
    assert_true(digest == digest_of("# c\r\nnodename = a \\\n cpus=1\r\nNodeName=b CPUs=\"2\""));
    assert_true(digest != digest_of("NodeName=a CPUs=2\nNodeName=b CPUs=1"));
}

static void the_ttl_comes_from_authinfo(void **state)
{
    static const struct {
        const char *text;
        int want;
    } rows[] = {{"", 0}, {"AuthInfo=socket=/s,ttl=900,cred_expire=5", 900}, {"AuthInfo=ttl=-1", 0}};
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_CONF struct slurm_conf conf = conf_of(rows[i].text);
        assert_int_equal(slurm_conf_munge_ttl(&conf), rows[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_finds_its_node),
        cmocka_unit_test(controllers_are_read_in_every_form),
        cmocka_unit_test(partitions_hold_lists_sets_and_defaults),
        cmocka_unit_test(paths_take_the_first_host_and_node_marks),
        cmocka_unit_test(the_ttl_comes_from_authinfo),
        cmocka_unit_test(the_munge_socket_comes_from_authinfo),
        cmocka_unit_test(the_digest_sees_meaning_and_not_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
