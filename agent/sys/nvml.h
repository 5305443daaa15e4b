/* NVIDIA's management library, loaded at run time so that the build needs no CUDA. Any call may
 * hang with the driver, and the library is never unloaded: use it in a disposable worker. */
#pragma once

#include "common/err.h"

enum nvml_code {
    NVML_OK = 0,
    NVML_NO_POWER = 8,
    NVML_NO_DRIVER = 9,
    NVML_IRQ_ISSUE = 11,
    NVML_GPU_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_VERSION_MISMATCH = 18,
    NVML_GPU_NOT_FOUND = 28,
    NVML_UNKNOWN = 999,
};

/* What the driver wants done before the GPU is used again. */
enum nvml_recovery {
    NVML_RECOVERY_NONE,
    NVML_RECOVERY_RESET,
    NVML_RECOVERY_REBOOT,
    NVML_RECOVERY_DRAIN_PEERS,
    NVML_RECOVERY_DRAIN_AND_RESET,
};

/* What a GPU or its driver does not support is left zero. */
struct nvml_gpu {
    int trouble; /* a code that says that the GPU cannot be used, or NVML_OK */
    bool opened;
    char bus[32];
    unsigned long long uncorrectable, slowdown;
    unsigned remap_pending, remap_failed, retirement_pending;
    unsigned recovery; /* an nvml_recovery, or a newer one */
    unsigned links;    /* active NVLinks */
    bool mig;
    unsigned instances; /* with MIG */
};

enum { NVML_SLOWDOWN = 0x8, NVML_SLOWDOWN_THERMAL = 0x40, NVML_SLOWDOWN_POWER_BRAKE = 0x80 };

int nvml_load(const char *name, struct err *err);
/* Returns a code. */
int nvml_start(unsigned *count);
/* A quick reading leaves out the clocks and the links, which take most of the calls. */
struct nvml_gpu nvml_read(unsigned index, bool quick);
void nvml_stop(void);
const char *nvml_explain(int code);
