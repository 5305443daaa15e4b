/* A network interface exists, has carrier, and runs at the expected speed and MTU. */
#include <inttypes.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "agent/checks/checks.h"
#include "agent/sys/sysfs.h"
#include "common/file.h"

static void judge(const struct check *check, const char *path, struct result *result)
{
    const char *name = strrchr(path, '/') + 1;
    char flags[32];
    file_peek(flags, sizeof flags, "%s/flags", path);
    bool carrier = sysfs_number("%s/carrier", path) == 1;
    if (!carrier && check_flag(check, "Carrier"))
        result_set(result, HEALTH_FAIL, SUMMARY("%s down", name), "%s",
                   strtol(flags, NULL, 16) & IFF_UP ? "no carrier" : "it is switched off");

    double wanted = check_value(check, "Speed")->number;
    wanted /= wanted >= 1e6 ? 1e6 : 1;
    int64_t speed = wanted > 0 && carrier ? sysfs_number("%s/speed", path) : 0;
    if (speed < 0)
        result_set(result, HEALTH_WARN, SUMMARY("%s speed unknown", name), "its driver gives none");
    else if (carrier && (double)speed < wanted)
        result_set(result, HEALTH_FAIL, SUMMARY("%s slow", name), "%" PRId64 " Mb/s, expected %.0f",
                   speed, wanted);

    const struct value *wanted_mtu = check_value(check, "Mtu");
    int64_t mtu = sysfs_number("%s/mtu", path);
    if (wanted_mtu->text && mtu != (int64_t)wanted_mtu->number)
        result_set(result, HEALTH_FAIL, SUMMARY("%s wrong MTU", name), "%" PRId64 ", expected %.0f",
                   mtu, wanted_mtu->number);
    result_set(result, HEALTH_OK, SUMMARY("%s %s", name, carrier ? "up" : "exists"), "MTU %" PRId64,
               mtu);
}

static void probe_link(const struct probe *probe, struct result *result)
{
    const char *pattern = check_text(probe->check, "Interface");
    AUTO_STRINGS struct strings files = {0};
    sysfs_list(&files, "%s/sys/class/net/%s/mtu", probe->root, pattern);
    vec_each (file, &files) {
        struct result own = {.scope = result->scope};
        *strrchr(*file, '/') = '\0';
        judge(probe->check, *file, &own);
        if (file == files.items || own.status < result->status)
            *result = own;
    }
    if (!files.count)
        result_set(result, HEALTH_FAIL, SUMMARY("%s missing", pattern), "no such interface");
}

const struct prober link_prober = {
    .type = &check_link,
    .probe = probe_link,
};
