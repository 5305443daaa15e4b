/* The node's hardware, and what its kernel says about it. */
#include <string.h>

#include "common/clock.h"
#include "common/config/node_spec.h"
#include "common/config/types.h"
#include "common/text.h"

#define APPLICATION_XIDS "13,31,43"
/* Lets a site choose what one kind of fault does. */
#define FAULT_KEY(name, help)                              \
    {                                                      \
        name, KIND_CHOICE, help, "drain", "drain,warn,off" \
    }

static const struct key cpu_keys[] = {
    {"Sockets", KIND_COUNT, "exactly this many"},
    {"Cores", KIND_COUNT, "exactly this many in the whole node"},
    {"Threads", KIND_COUNT, "exactly this many; by default at least slurm.conf's CPUs"},
    {"MaxLoad", KIND_NUMBER, "fail when the one-minute load average reaches this"},
    {"MaxLoad5", KIND_NUMBER, "likewise over five minutes"},
    {"MaxLoad15", KIND_NUMBER, "likewise over fifteen minutes"},
    {"LoadPer", KIND_CHOICE, "what the load limits are for", "node", "node,core,thread"},
    {0},
};

static void cpu_defaults(const struct setup *setup, struct checks *checks)
{
    if (node_spec_cpus(setup))
        checks_add(checks, &check_cpu, NULL);
}

const struct check_type check_cpu = {
    .name = "cpu",
    .help = "sockets, cores, threads and load; by default where slurm.conf gives several CPUs",
    .keys = cpu_keys,
    .own_hardware = true,
    .defaults = cpu_defaults,
};

static const struct key memory_keys[] = {
    {"MinTotal", KIND_SIZE, "of RAM; by default slurm.conf's RealMemory"},
    {"MaxTotal", KIND_SIZE, "of RAM"},
    {"MinAvailable", KIND_SIZE_OR_PERCENT, "RAM that can be had without swapping"},
    {"MinAvailableWithSwap", KIND_SIZE_OR_PERCENT, "that and free swap together"},
    {"MinSwap", KIND_SIZE, "of swap in all"},
    {"MaxSwap", KIND_SIZE, "of swap in all; 0 for none"},
    {"MinSwapFree", KIND_SIZE_OR_PERCENT, "of unused swap"},
    FAULT_KEY("OnEcc", "an uncorrectable error in EDAC, until a reboot or `shealth resume`"),
    {"WarnCorrected", KIND_COUNT, "warn above this many corrected errors since then", "1000"},
    {"MaxCorrected", KIND_COUNT, "fail above this many"},
    {0},
};

static void memory_defaults(const struct setup *setup, struct checks *checks)
{
    if (node_spec_megabytes(setup))
        checks_add(checks, &check_memory, NULL);
}

const struct check_type check_memory = {
    .name = "memory",
    .help = "RAM, swap and ECC errors; by default where slurm.conf gives RealMemory",
    .keys = memory_keys,
    .own_hardware = true,
    .defaults = memory_defaults,
};

static const struct key link_keys[] = {
    {"Interface", KIND_TEXT, "a name, or a pattern of which one must pass", .required = true},
    {"Carrier", KIND_BOOL, "no: it may be down", "yes"},
    {"Speed", KIND_COUNT, "at least this: 25G, or 25000 in Mb/s as ethtool prints it"},
    {"Mtu", KIND_COUNT, "exactly this"},
    {0},
};

const struct check_type check_link = {
    .name = "link",
    .help = "a network interface exists, has carrier, and the expected speed and MTU",
    .keys = link_keys,
    .target = "Interface",
};

static const struct key infiniband_keys[] = {
    {"Port", KIND_TEXT, "must be active: mlx5_0:1, a device, or a pattern; by default all in use"},
    {"Ports", KIND_COUNT, "at least this many must be active at Rate; the rest may be down"},
    {"Rate", KIND_NUMBER, "at least this many Gb/s"},
    {"MaxFlaps", KIND_COUNT, "how often a link may go down within an hour", "3"},
    FAULT_KEY("OnFlaps", "more flaps than that"),
    {"MaxErrors", KIND_COUNT, "symbol, receive and link errors allowed within an hour", "120"},
    {"OnErrors", KIND_CHOICE, "more errors than that", "warn", "drain,warn,off"},
    {0},
};

const struct check_type check_infiniband = {
    .name = "infiniband",
    .help = "InfiniBand and RoCE ports: state, rate, number, flaps and error counters",
    .keys = infiniband_keys,
    .target = "Port",
};

static const struct key gpu_keys[] = {
    {"Count", KIND_COUNT, "at least this many; by default slurm.conf's Gres, or one"},
    {"NvLinks", KIND_COUNT, "active links that each GPU needs; by default a difference warns"},
    FAULT_KEY("OnEcc", "an uncorrectable memory error since the driver was loaded"),
    FAULT_KEY("OnRemap", "row remapping is pending or has failed, or page retirement is pending"),
    FAULT_KEY("OnRecovery", "the driver asks for a reset of the GPU or a reboot"),
    FAULT_KEY("OnSlowdown", "the hardware has cut the clocks, for heat or power"),
    {"Library", KIND_PATH, "libnvidia-ml.so.1, if the system's loader does not find it"},
    {0},
};

static void gpu_defaults(const struct setup *setup, struct checks *checks)
{
    if (node_spec_gpus(setup))
        checks_add(checks, &check_gpu, NULL);
}

const struct check_type check_gpu = {
    .name = "gpu",
    .help = "count, lost GPUs, ECC, slowdown and NVLink; by default where slurm.conf gives GPUs",
    .keys = gpu_keys,
    .own_hardware = true,
    .defaults = gpu_defaults,
    .min_timeout = MINUTE, /* without persistence mode, NVML first starts every GPU */
};

static const struct key kernel_keys[] = {
    {"FatalXids", KIND_TEXT, "NVIDIA Xids that drain, or none; the others warn",
     "46,48,62,64,74,79,95,109,110,119,120,136,140,143,144,145,146,147,148,149,150,154,155,156,"
     "158"},
    FAULT_KEY("OnGpuLost", "a GPU falls off the bus or fails to start, or an SXid is fatal"),
    FAULT_KEY("OnMachineCheck", "an uncorrected machine check or memory error"),
    FAULT_KEY("OnIoError", "a disk fails a read or a write"),
    FAULT_KEY("OnReadOnly", "a filesystem turns read-only or shuts down after an error"),
    {"Fatal", KIND_REGEX, "other messages that drain"},
    {"Warn", KIND_REGEX, "other messages that warn"},
    {"Ignore", KIND_REGEX, "messages that mean nothing here, whatever else they fit"},
    {0},
};

static int validate_kernel(const struct check *check, struct err *err)
{
    const char *list = check_text(check, "FatalXids");
    AUTO_STRINGS struct strings xids = {0};
    strings_split(&xids, strcasecmp(list, "none") == 0 ? "" : list, ", ");
    vec_each (xid, &xids) {
        if (**xid == '0' || (*xid)[strspn(*xid, "0123456789")])
            return err_set(err, "FatalXids: '%.40s' is not an Xid; write 48,79 or none", *xid);
        if (text_list_has(APPLICATION_XIDS, *xid))
            return err_set(err, "FatalXids: any job's bug causes Xid %s, so it cannot drain", *xid);
    }
    return 0;
}

const struct check_type check_kernel = {
    .name = "kernel",
    .help = "the kernel's log: Xids, machine checks, I/O errors and a site's own patterns",
    .keys = kernel_keys,
    .own_hardware = true,
    .validate = validate_kernel,
};
