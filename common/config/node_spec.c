#include "common/config/node_spec.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/text.h"

static char *spec_value(const struct setup *setup, const char *key)
{
    /* Such a cluster describes hardware that it does not have, on purpose. */
    if (text_list_has(slurm_conf_get(&setup->slurm, "SlurmdParameters", ""), "config_overrides"))
        return NULL;
    return slurm_record_get(&setup->slurm, setup->node.record, key);
}

static int64_t number(const struct setup *setup, const char *key, int64_t fallback)
{
    AUTO_FREE char *text = spec_value(setup, key);
    return text ? MIN(MAX(strtoll(text, NULL, 10), 0), INT32_MAX) : fallback;
}

static int64_t times(int64_t a, int64_t b)
{
    return MIN(a * b, INT32_MAX);
}

int64_t node_spec_cpus(const struct setup *setup)
{
    int64_t cpus = number(setup, "CPUs", number(setup, "Procs", 0));
    int64_t boards = number(setup, "Boards", 0) ?: 1;
    int64_t cores = number(setup, "CoresPerSocket", 0) ?: 1;
    int64_t threads = times(cores, number(setup, "ThreadsPerCore", 0) ?: 1); /* of a socket */
    /* Sockets counts those of all boards. */
    int64_t sockets = times(boards, number(setup, "SocketsPerBoard", 0))
                          ?: number(setup, "Sockets", cpus % threads ? 0 : cpus / threads)
                          ?: boards;
    /* CPUs may count sockets, cores or threads. Slurm drops any other number. */
    if (cpus != sockets && cpus != times(sockets, cores))
        cpus = times(sockets, threads);
    return cpus > 1 ? cpus : 0;
}

int64_t node_spec_megabytes(const struct setup *setup)
{
    int64_t megabytes = number(setup, "RealMemory", 0);
    return megabytes > 1 ? megabytes : 0;
}

double node_spec_memory_share(const struct setup *setup)
{
    const char *percent = strcasestr(slurm_conf_get(&setup->slurm, "SlurmctldParameters", ""),
                                     "node_reg_mem_percent=");
    AUTO_FREE char *state = spec_value(setup, "State");
    if (percent)
        return MIN(strtod(strchr(percent, '=') + 1, NULL) / 100, 1);
    return text_list_has(state, "CLOUD") ? 0.9 : 1;
}

/* Gres=gpu:a100:4(S:0,1),gpu:1g.10gb:7,shard:32; with no count it is one. */
int64_t node_spec_gpus(const struct setup *setup)
{
    AUTO_FREE char *gres = spec_value(setup, "Gres");
    AUTO_STRINGS struct strings items = {0};
    strings_split(&items, gres ?: "", ",()");
    int64_t total = 0;
    bool shared = false;
    vec_each (item, &items) {
        if (strcasecmp(*item, "gpu") != 0 && strncasecmp(*item, "gpu:", 4) != 0)
            continue;
        const char *last = strrchr(*item, ':');
        char *end = NULL;
        int64_t count = last && isdigit((unsigned char)last[1]) ? strtoll(last + 1, &end, 10) : 1;
        /* What no job uses up need not be one device for each, nor other devices than the rest. */
        if (strcasestr(*item, ":no_consume"))
            shared |= count > 0;
        else
            total += end && *end ? 1 : MIN(count, INT32_MAX);
    }
    return total ?: shared;
}

char *node_spec_tmpfs(const struct setup *setup)
{
    return slurm_conf_node_path(&setup->slurm, &setup->node, "TmpFS", "/tmp");
}

char *node_spec_spool(const struct setup *setup)
{
    return slurm_conf_node_path(&setup->slurm, &setup->node, "SlurmdSpoolDir", "/var/spool/slurmd");
}
