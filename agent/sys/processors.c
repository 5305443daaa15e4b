#include "agent/sys/processors.h"

#include <stdlib.h>
#include <string.h>

#include "agent/sys/sysfs.h"
#include "common/file.h"

#define CPUS "%s/sys/devices/system/cpu"

int64_t processors_online(const char *root)
{
    char online[4096]; /* 0-3,8-11 */
    file_peek(online, sizeof online, CPUS "/online", root);
    AUTO_STRINGS struct strings ranges = {0};
    strings_split(&ranges, online, ",");
    int64_t threads = 0;
    vec_each (range, &ranges) {
        char *end = NULL;
        int64_t first = strtoll(*range, &end, 10);
        threads += *end == '-' ? strtoll(end + 1, NULL, 10) - first + 1 : 1;
    }
    return threads;
}

/* Each core and each socket is counted at its first thread. */
struct processors processors_read(const char *root)
{
    struct processors found = {.threads = processors_online(root)};
    AUTO_STRINGS struct strings cpus = {0};
    sysfs_list(&cpus, CPUS "/cpu[0-9]*", root);
    vec_each (cpu, &cpus) {
        int64_t id = strtoll(strrchr(*cpu, 'u') + 1, NULL, 10);
        found.cores += sysfs_number("%s/topology/thread_siblings_list", *cpu) == id;
        found.sockets += sysfs_number("%s/topology/core_siblings_list", *cpu) == id;
    }
    return found;
}
