#include "agent/sys/facts.h"

#include <stdlib.h>
#include <string.h>

#include "agent/sys/sysfs.h"
#include "common/file.h"
#include "common/text.h"

enum { VALUE_SIZE = 128 };

/* A file may stand for many, as with each GPU's; the fact then lists their different values. */
static const struct source {
    const char *name, *pattern, *field;
} sources[] = {
    {"kernel", "/proc/sys/kernel/osrelease"},
    {"machine", "/sys/class/dmi/id/product_name"},
    {"bios", "/sys/class/dmi/id/bios_version"},
    {"cpu", "/proc/cpuinfo", "model name\t"},
    {"microcode", "/proc/cpuinfo", "microcode\t"},
    {"cpus-online", "/sys/devices/system/cpu/online"},
    {"numa-nodes", "/sys/devices/system/node/online"},
    {"cpu-governor", "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"},
    {"hugepages", "/sys/kernel/mm/transparent_hugepage/enabled"},
    {"nvidia-driver", "/sys/module/nvidia/version"},
    {"amdgpu-driver", "/sys/module/amdgpu/version"},
    /* Not the speed, which an idle GPU lowers. */
    {"gpu-pcie-width", "/sys/bus/pci/drivers/nvidia/*:*/current_link_width"},
    {"ib-firmware", "/sys/class/infiniband/*/fw_ver"},
    {"ib-rate", "/sys/class/infiniband/*/ports/*/rate"},
    {"ib-pcie-width", "/sys/class/infiniband/*/device/current_link_width"},
    {"lustre", "/sys/fs/lustre/version"},
};

static void add(char *facts, const char *name, const char *value)
{
    char line[2 * VALUE_SIZE];
    text_format(line, sizeof line, "%s=%.*s", name, VALUE_SIZE, value);
    if (*value && strlen(facts) + sizeof line < FACTS_SIZE)
        text_append(facts, FACTS_SIZE, "%s\n", text_clean(line));
}

/* Sorted, and not by device: the names of devices differ among nodes that are alike. */
static void add_all(char *facts, const char *name, struct strings *values)
{
    AUTO_STRINGS struct strings different = {0};
    vec_each (value, values)
        if (**value && !strings_have(&different, *value))
            strings_add(&different, *value);
    strings_sort(&different);
    AUTO_FREE char *joined = strings_join(&different, ", ");
    add(facts, name, joined);
}

static void add_source(char *facts, const char *root, const struct source *source)
{
    AUTO_STRINGS struct strings paths = {0}, values = {0};
    sysfs_list(&paths, "%s%s", root, source->pattern);
    vec_each (path, &paths) {
        char text[512]; /* of /proc/cpuinfo, the kernel then makes up only the first processor */
        file_peek(text, sizeof text, "%s", *path);
        const char *value = source->field ? sysfs_field(text, source->field) : text;
        vec_push(&values, xstrndup(value, strcspn(value, "\n")));
    }
    add_all(facts, source->name, &values);
}

static void add_os(char *facts, const char *root)
{
    char text[2048] = "\n";
    file_peek(text + 1, sizeof text - 1, "%s/etc/os-release", root);
    char *line = strstr(text, "\nPRETTY_NAME=");
    if (line)
        add(facts, "os", strtok_r(strchr(line, '=') + 1, "\"'\n", &line) ?: "");
}

static void add_memory(char *facts, const char *root)
{
    char text[64];
    file_peek(text, sizeof text, "%s/proc/meminfo", root);
    double kibibytes = strtod(sysfs_field(text, "MemTotal"), NULL);
    text_format(text, sizeof text, "%.1f GiB", kibibytes / (1 << 20));
    add(facts, "memory", kibibytes > 0 ? text : "");
}

/* Of the ports that are up. Interfaces with no device come and go with jobs' containers. */
static void add_links(char *facts, const char *root)
{
    AUTO_STRINGS struct strings devices = {0}, speeds = {0}, mtus = {0};
    sysfs_list(&devices, "%s/sys/class/net/*/device", root);
    vec_each (device, &devices) {
        *strrchr(*device, '/') = '\0';
        int64_t speed = sysfs_number("%s/speed", *device);
        if (speed <= 0)
            continue;
        vec_push(&speeds, xformat("%g Gb/s", (double)speed / 1000));
        vec_push(&mtus, xformat("%lld", (long long)sysfs_number("%s/mtu", *device)));
    }
    add_all(facts, "link-speed", &speeds);
    add_all(facts, "link-mtu", &mtus);
}

void facts_read(const char *root, char facts[FACTS_SIZE])
{
    *facts = '\0';
    add_os(facts, root);
    add_memory(facts, root);
    for (size_t i = 0; i < LENGTH(sources); i++)
        add_source(facts, root, &sources[i]);
    add_links(facts, root);
}
