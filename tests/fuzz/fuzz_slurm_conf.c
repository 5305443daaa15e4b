/* slurm.conf, and every question that is asked of it. */
#include "tests/fuzz/support.h"

#include "common/slurm/conf.h"

static void ask_about(const struct slurm_conf *conf, const struct slurm_node *node)
{
    free(slurm_conf_node_path(conf, node, "SlurmdSpoolDir", "/spool"));
    slurm_node_has_feature(conf, node, "gpu");
    slurm_node_in_partition(conf, node, "main");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(slurm_conf_free) struct slurm_conf conf = {0};
    struct slurm_node node, named;
    struct err err;
    serve_files(data, size);
    if (slurm_conf_read(&conf, "/nowhere/0", &err) < 0) {
        assert_clean(err.text);
        return 0;
    }
    slurm_conf_digest(&conf);
    slurm_conf_number(&conf, "SlurmdPort", 0);
    free(slurm_conf_munge_socket(&conf));
    slurm_conf_node_of_host(&conf, "n1.example", &node);
    ask_about(&conf, &node);
    for (size_t left = conf.node_count; left; left /= 4) {
        slurm_conf_node_at(&conf, left - 1, &node);
        slurm_conf_node_named(&conf, node.name, &named);
        assert(named.record && named.record <= node.record);
        ask_about(&conf, &node);
    }
    return 0;
}
