/* shealth config suggest: a short starting file, which this node passes as it is now. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/sys/processors.h"
#include "agent/sys/sysfs.h"
#include "agent/sys/tasks.h"
#include "cli/command.h"
#include "common/config/node_spec.h"
#include "common/config/setup.h"
#include "common/file.h"
#include "common/text.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,/[]:"
#define MEMORY_SHARE 0.97 /* kernels differ in what they keep, but by less than a DIMM */

static bool is_plain(const char *text)
{
    return !text[strspn(text, PLAIN)];
}

static void suggest_defaults(const struct setup *setup)
{
    printf("# These run with no line here:");
    vec_each (check, &setup->checks)
        printf(" %s", check->name);
    puts("\n\n# Change this to enforce once `shealth status` shows what you expect.\nMode=observe");
}

static void suggest_processors_and_memory(const char *nodes)
{
    struct processors found = processors_read("");
    char meminfo[4096];
    file_peek(meminfo, sizeof meminfo, "/proc/meminfo");
    if (found.sockets && found.cores)
        printf("Check=cpu Nodes=%s Sockets=%d Cores=%d Threads=%d\n", nodes, (int)found.sockets,
               (int)found.cores, (int)found.threads);
    printf("Check=memory Nodes=%s MinTotal=%.0fM\n", nodes,
           strtod(sysfs_field(meminfo, "MemTotal"), NULL) / 1024 * MEMORY_SHARE);
}

static void suggest_links(const char *nodes)
{
    AUTO_STRINGS struct strings devices = {0};
    sysfs_list(&devices, "/sys/class/net/*/device");
    vec_each (path, &devices) {
        *strrchr(*path, '/') = '\0';
        const char *name = strrchr(*path, '/') + 1;
        int speed = (int)sysfs_number("%s/speed", *path);
        if (sysfs_number("%s/carrier", *path) != 1 || !is_plain(name))
            continue;
        printf("Check=link Nodes=%s Interface=%s Mtu=%d", nodes, name,
               (int)sysfs_number("%s/mtu", *path));
        if (speed > 0)
            printf(" Speed=%d", speed);
        putchar('\n');
    }
}

static void suggest_infiniband(const char *nodes)
{
    AUTO_STRINGS struct strings ports = {0};
    sysfs_list(&ports, "/sys/class/infiniband/*/ports/*");
    double best_rate = 0;
    int count = 0;
    vec_each (port, &ports) {
        char state[32], speed[32];
        AUTO_FREE char *parent_function = xformat("%s/../../device/physfn", *port);
        file_peek(state, sizeof state, "%s/state", *port);
        file_peek(speed, sizeof speed, "%s/rate", *port);
        double rate = strtod(speed, NULL);
        if (!strstr(state, "ACTIVE") || rate < best_rate || access(parent_function, F_OK) == 0)
            continue;
        count = rate > best_rate ? 1 : count + 1;
        best_rate = rate;
    }
    if (count)
        printf("Check=infiniband Nodes=%s Ports=%d Rate=%g\n", nodes, count, best_rate);
}

static void suggest_gpus(const struct setup *setup, const char *nodes)
{
    AUTO_STRINGS struct strings gpus = {0};
    sysfs_list(&gpus, "/proc/driver/nvidia/gpus/*");
    sysfs_list(&gpus, "/sys/bus/pci/drivers/amdgpu/*:*");
    if (gpus.count && !node_spec_gpus(setup))
        printf("Check=gpu Nodes=%s Count=%zu\n", nodes, gpus.count);
}

static void suggest_daemons(const char *nodes)
{
    /* By the first 15 characters, which is all that the kernel keeps. Not sshd: where a socket
     * starts it, it runs only on nodes that someone has logged in to. */
    static const char *const daemons[] = {"chronyd",         "ntpd",           "sssd", "automount",
                                          "nvidia-persiste", "nv-fabricmanage"};
    AUTO_TASKS struct tasks tasks = tasks_read("");
    for (size_t i = 0; i < LENGTH(daemons); i++)
        vec_each (task, &tasks)
            if (text_is(task->name, daemons[i]) && task->state != 'Z') {
                printf("Check=process Nodes=%s Command=%s\n", nodes, task->name);
                break;
            }
}

int command_config_suggest(const struct invocation *invocation)
{
    /* Leniently: the file that it replaces may be the one that is broken. */
    AUTO_SETUP struct setup *setup = setup_view(invocation->config);
    checks_free(&setup->config.checks);
    setup_plan(setup, invocation->node);
    const char *nodes = setup->node.record ? setup->node.record->line->value : setup->node.name;
    if (!is_plain(nodes))
        nodes = "ALL";
    printf("# A starting shealth.conf, from what %s has now.\n", setup->node.name);
    suggest_defaults(setup);
    puts("\n# For every node.");
    AUTO_CLOSE int kernel_log = open("/dev/kmsg", O_RDONLY | O_CLOEXEC);
    puts(kernel_log >= 0 ? "Check=kernel" : "#Check=kernel");
    puts("Check=stuck\n#Check=user User=AN_ACCOUNT_FROM_LDAP\n\n# For nodes like this one.");
    suggest_processors_and_memory(nodes);
    suggest_links(nodes);
    suggest_infiniband(nodes);
    suggest_gpus(setup, nodes);
    suggest_daemons(nodes);
    return 0;
}
