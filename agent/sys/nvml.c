#include "agent/sys/nvml.h"

#include <dlfcn.h>
#include <string.h>

#include "common/text.h"

enum { MAX_LINKS = 36, UNCORRECTED = 1, SINCE_DRIVER_LOAD = 0, NOT_SUPPORTED = 3 };
enum { FIELD_RECOVERY_ACTION = 230 };

typedef struct nvml_device *device;

struct pci_info {
    char short_bus_id[16];
    unsigned ids[5];
    char bus_id[32];
};

struct field_value {
    unsigned field, scope;
    long long timestamp, latency;
    int type, code;
    union {
        unsigned number;
        unsigned long long widest;
    };
};

static void *library;

/* Calls a function that older drivers may lack. Each argument must have the parameter's type. */
#define CALL(name, parameters, ...)                                               \
    ({                                                                            \
        int(*function_) parameters = (__typeof__(function_))dlsym(library, name); \
        function_ ? function_(__VA_ARGS__) : NOT_SUPPORTED;                       \
    })

int nvml_load(const char *name, struct err *err)
{
    library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    return library && dlsym(library, "nvmlInit_v2") ? 0 : err_set(err, "%s", dlerror());
}

int nvml_start(unsigned *count)
{
    int code = CALL("nvmlInit_v2", (void));
    return code ?: CALL("nvmlDeviceGetCount_v2", (unsigned *), count);
}

void nvml_stop(void)
{
    CALL("nvmlShutdown", (void));
}

const char *nvml_explain(int code)
{
    const char *(*explain)(int) = (__typeof__(explain))dlsym(library, "nvmlErrorString");
    return explain ? explain(code) : "no explanation";
}

static bool answered(struct nvml_gpu *gpu, int code)
{
    if (code == NVML_GPU_LOST || code == NVML_RESET_REQUIRED || code == NVML_NO_POWER ||
        code == NVML_IRQ_ISSUE)
        gpu->trouble = code;
    else if (code == NVML_UNKNOWN && !gpu->trouble)
        gpu->trouble = NVML_UNKNOWN;
    return code == NVML_OK;
}

static void read_memory(device handle, struct nvml_gpu *gpu)
{
    unsigned long long errors = 0;
    unsigned corrected_rows = 0, uncorrected_rows = 0, pending = 0, failed = 0;
    if (answered(gpu, CALL("nvmlDeviceGetTotalEccErrors", (device, int, int, unsigned long long *),
                           handle, UNCORRECTED, SINCE_DRIVER_LOAD, &errors)))
        gpu->uncorrectable = errors;
    /* NVML does not support the rest on a GPU with MIG instances. Its recovery action tells. */
    if (gpu->instances)
        return;
    if (answered(gpu, CALL("nvmlDeviceGetRemappedRows",
                           (device, unsigned *, unsigned *, unsigned *, unsigned *), handle,
                           &corrected_rows, &uncorrected_rows, &pending, &failed))) {
        gpu->remap_pending = pending;
        gpu->remap_failed = failed;
    } else if (answered(gpu, CALL("nvmlDeviceGetRetiredPagesPendingStatus", (device, unsigned *),
                                  handle, &pending))) {
        gpu->retirement_pending = pending;
    }
}

/* Older drivers lack the field, so no failure here is the GPU's. */
static void read_recovery(device handle, struct nvml_gpu *gpu)
{
    struct field_value value = {.field = FIELD_RECOVERY_ACTION, .code = NOT_SUPPORTED};
    int code =
        CALL("nvmlDeviceGetFieldValues", (device, int, struct field_value *), handle, 1, &value);
    if (code == NVML_OK && value.code == NVML_OK)
        gpu->recovery = value.number;
}

static void read_slowdown(device handle, struct nvml_gpu *gpu)
{
    unsigned long long reasons = 0;
    /* Driver 535 renamed it. */
    if (answered(gpu, CALL("nvmlDeviceGetCurrentClocksEventReasons", (device, unsigned long long *),
                           handle, &reasons)) ||
        answered(gpu, CALL("nvmlDeviceGetCurrentClocksThrottleReasons",
                           (device, unsigned long long *), handle, &reasons)))
        gpu->slowdown =
            reasons & (NVML_SLOWDOWN | NVML_SLOWDOWN_THERMAL | NVML_SLOWDOWN_POWER_BRAKE);
}

static void read_links(device handle, struct nvml_gpu *gpu)
{
    for (unsigned link = 0, active = 0; link < MAX_LINKS; link++)
        if (CALL("nvmlDeviceGetNvLinkState", (device, unsigned, unsigned *), handle, link,
                 &active) == NVML_OK)
            gpu->links += active != 0;
}

static void read_instances(device handle, struct nvml_gpu *gpu)
{
    unsigned mode = 0, next_mode = 0, most = 0;
    device instance = NULL;
    gpu->mig = CALL("nvmlDeviceGetMigMode", (device, unsigned *, unsigned *), handle, &mode,
                    &next_mode) == NVML_OK &&
               mode;
    if (gpu->mig)
        CALL("nvmlDeviceGetMaxMigDeviceCount", (device, unsigned *), handle, &most);
    for (unsigned i = 0; i < most; i++)
        gpu->instances += CALL("nvmlDeviceGetMigDeviceHandleByIndex", (device, unsigned, device *),
                               handle, i, &instance) == NVML_OK;
}

struct nvml_gpu nvml_read(unsigned index, bool quick)
{
    struct nvml_gpu gpu = {0};
    device handle = NULL;
    struct pci_info pci = {0};
    int code = CALL("nvmlDeviceGetHandleByIndex_v2", (unsigned, device *), index, &handle);
    if (!(gpu.opened = answered(&gpu, code))) {
        /* Recent drivers say this, or NVML_UNKNOWN, of a GPU that has fallen off the bus. */
        if (code == NVML_GPU_NOT_FOUND)
            gpu.trouble = NVML_UNKNOWN;
        return gpu;
    }
    if (answered(&gpu, CALL("nvmlDeviceGetPciInfo_v3", (device, struct pci_info *), handle, &pci)))
        text_format(gpu.bus, sizeof gpu.bus, "%.15s", pci.short_bus_id);
    read_instances(handle, &gpu);
    read_memory(handle, &gpu);
    read_recovery(handle, &gpu);
    if (!quick) {
        read_slowdown(handle, &gpu);
        read_links(handle, &gpu);
    }
    return gpu;
}
