/* The node has its GPUs, and they can be used: NVIDIA's through NVML, AMD's from sysfs. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/checks/fault.h"
#include "agent/sys/nvml.h"
#include "agent/sys/sysfs.h"
#include "common/clock.h"
#include "common/config/node_spec.h"
#include "common/file.h"
#include "common/text.h"
#include "common/trust.h"
#include "common/units.h"

#define VENDOR_NVIDIA "0x10de"
#define VENDOR_AMD "0x1002"
enum { MAX_GPUS = 64 };

struct memory {
    bool in_driver; /* still set if the probe hung there */
};

struct census {
    unsigned gpus;
    unsigned units;    /* what Gres may count instead: MIG instances, or partitions */
    struct err unseen; /* why NVML saw nothing */
    bool has_nvml, incomplete, mismatched;
};

/* A GPU that is being reset, or a driver that is being loaded, may be back within Grace. Slurm
 * runs the hook when it is about to use the node, and cannot wait for that. */
static void fail_unusable(const struct probe *probe, struct result *result, const char *summary,
                          const char *detail)
{
    if (probe->for_hook)
        result_certain(result, summary, "%s", detail);
    else
        result_set(result, HEALTH_FAIL, summary, "%s", detail);
}

static void judge_recovery(const struct check *check, unsigned index, const struct nvml_gpu *gpu,
                           struct result *result)
{
    const struct value *choice = check_value(check, "OnRecovery");
    bool reboot = gpu->recovery == NVML_RECOVERY_REBOOT;
    /* The driver asks for this when a remapping is pending, for which the site has OnRemap. */
    if (gpu->recovery == NVML_RECOVERY_DRAIN_AND_RESET && gpu->remap_pending)
        return;
    if (reboot || gpu->recovery == NVML_RECOVERY_RESET ||
        gpu->recovery == NVML_RECOVERY_DRAIN_AND_RESET)
        fault_set(result, choice, CERTAIN,
                  SUMMARY("gpu%u needs %s", index, reboot ? "reboot" : "reset"),
                  "%s: the driver asks for it", gpu->bus);
    else if (gpu->recovery && (enum action)choice->number != ACTION_OFF)
        result_set(result, HEALTH_WARN, SUMMARY("gpu%u needs recovery", index),
                   "%s: see GPU Recovery Action in nvidia-smi -q", gpu->bus);
}

static void judge_nvidia_gpu(const struct probe *probe, unsigned index, const struct nvml_gpu *gpu,
                             struct result *result)
{
    const struct check *check = probe->check;
    const char *bus = *gpu->bus ? gpu->bus : "bus unknown";
    const struct value *on_remap = check_value(check, "OnRemap");
    if (gpu->trouble == NVML_UNKNOWN && !gpu->opened)
        fail_unusable(probe, result, SUMMARY("gpu%u lost", index), "the driver cannot open it");
    else if (gpu->trouble == NVML_UNKNOWN)
        fail_unusable(probe, result, SUMMARY("gpu%u not responding", index),
                      SUMMARY("%s: %s", bus, nvml_explain(gpu->trouble)));
    else if (gpu->trouble)
        result_certain(result,
                       SUMMARY("gpu%u %s", index,
                               gpu->trouble == NVML_RESET_REQUIRED ? "needs reset" : "lost"),
                       "%s: %s", bus, nvml_explain(gpu->trouble));
    else if (!gpu->opened)
        result_set(result, HEALTH_UNKNOWN, SUMMARY("gpu%u not checked", index),
                   "this process may not open it");
    if (gpu->remap_failed)
        fault_set(result, on_remap, CERTAIN, SUMMARY("gpu%u remap failed", index),
                  "%s: no spare memory row; the GPU needs service", bus);
    if (gpu->uncorrectable)
        fault_set(result, check_value(check, "OnEcc"), CERTAIN, SUMMARY("gpu%u ECC errors", index),
                  "%s: %llu uncorrectable; reset the GPU or reboot", bus, gpu->uncorrectable);
    if (gpu->remap_pending || gpu->retirement_pending)
        fault_set(result, on_remap, CERTAIN, SUMMARY("gpu%u needs reset", index),
                  "%s: %s is pending", bus,
                  gpu->remap_pending ? "row remapping" : "page retirement");
    judge_recovery(check, index, gpu, result);
    if (gpu->slowdown)
        fault_set(result, check_value(check, "OnSlowdown"), MAY_PASS,
                  SUMMARY("gpu%u slowed down", index), "%s: %s", bus,
                  gpu->slowdown & NVML_SLOWDOWN_THERMAL       ? "too hot"
                  : gpu->slowdown & NVML_SLOWDOWN_POWER_BRAKE ? "the power brake is on"
                                                              : "by the hardware");
}

/* MIG turns NVLink off, and a card without a bridge has links that are never active. */
static void judge_links(const struct check *check, const struct nvml_gpu *gpus, unsigned count,
                        struct result *result)
{
    const struct value *wanted = check_value(check, "NvLinks");
    unsigned most = 0;
    for (unsigned i = 0; i < count; i++)
        most = MAX(most, gpus[i].links);
    for (unsigned i = 0; i < count; i++) {
        const struct nvml_gpu *gpu = &gpus[i];
        const char *summary = SUMMARY("gpu%u NVLink down", i);
        if (!gpu->opened || gpu->mig)
            continue;
        if (gpu->links < wanted->number)
            result_set(result, HEALTH_FAIL, summary, "%s: %u of %s links active", gpu->bus,
                       gpu->links, wanted->text);
        else if (!wanted->text && gpu->links && gpu->links < most)
            result_set(result, HEALTH_WARN, summary, "%s: %u links active, another GPU has %u",
                       gpu->bus, gpu->links, most);
    }
}

static void survey_nvidia(const struct probe *probe, struct census *census, struct result *result)
{
    const char *library = check_text(probe->check, "Library");
    if ((library && trust_path(library, &census->unseen) < 0) ||
        nvml_load(library ?: "libnvidia-ml.so.1", &census->unseen) < 0)
        return;
    census->has_nvml = true;
    ((struct memory *)probe->memory)->in_driver = true;
    unsigned count = 0;
    int code = nvml_start(&count);
    if (code != NVML_OK) {
        err_set(&census->unseen, "NVML: %s", nvml_explain(code));
        census->mismatched = code == NVML_VERSION_MISMATCH;
        census->incomplete = code != NVML_NO_DRIVER && code != NVML_VERSION_MISMATCH &&
                             code != NVML_GPU_LOST && code != NVML_GPU_NOT_FOUND &&
                             code != NVML_UNKNOWN;
        return;
    }
    struct nvml_gpu gpus[MAX_GPUS];
    count = MIN(count, MAX_GPUS);
    for (unsigned i = 0; i < count; i++) {
        gpus[i] = nvml_read(i, probe->quick);
        judge_nvidia_gpu(probe, i, &gpus[i], result);
        census->units += gpus[i].mig ? gpus[i].instances : 1;
        census->incomplete |= !gpus[i].opened;
    }
    census->gpus += count;
    if (!probe->quick)
        judge_links(probe->check, gpus, count, result);
    nvml_stop();
}

static void survey_amd(const struct probe *probe, struct census *census, struct result *result)
{
    AUTO_STRINGS struct strings devices = {0};
    AUTO_STRINGS struct strings partitions = {0};
    sysfs_list(&devices, "%s/sys/bus/pci/drivers/amdgpu/*:*", probe->root);
    ((struct memory *)probe->memory)->in_driver = devices.count;
    vec_each (device, &devices) {
        AUTO_STRINGS struct strings blocks = {0};
        sysfs_list(&blocks, "%s/ras/*_err_count", *device);
        vec_each (block, &blocks) {
            char counts[128];
            file_peek(counts, sizeof counts, "%s", *block);
            long errors = strtol(sysfs_field(counts, "ue"), NULL, 10);
            if (errors > 0)
                fault_set(result, check_value(probe->check, "OnEcc"), CERTAIN,
                          SUMMARY("gpu%td ECC errors", device - devices.items),
                          "%s: %ld uncorrectable in ras/%s", strrchr(*device, '/') + 1, errors,
                          strrchr(*block, '/') + 1);
        }
    }
    census->gpus += (unsigned)devices.count;
    sysfs_list(&partitions, "%s/sys/class/kfd/kfd/topology/nodes/*/gpu_id", probe->root);
    vec_each (partition, &partitions)
        census->units += sysfs_number("%s", *partition) > 0;
}

/* Whether the bus has a display controller or an accelerator from this vendor. */
static bool is_on_bus(const struct probe *probe, const char *vendor)
{
    AUTO_STRINGS struct strings devices = {0};
    sysfs_list(&devices, "%s/sys/bus/pci/devices/*", probe->root);
    vec_each (device, &devices) {
        char text[16];
        if (file_peek(text, sizeof text, "%s/vendor", *device) && text_is(text, vendor) &&
            file_peek(text, sizeof text, "%s/class", *device) &&
            (text_after(text, "0x03") || text_after(text, "0x12")))
            return true;
    }
    return false;
}

static void judge_count(const struct probe *probe, const struct census *census,
                        struct result *result)
{
    const struct value *count = check_value(probe->check, "Count");
    int64_t configured = node_spec_gpus(probe->setup);
    int64_t wanted = count->text ? (int64_t)count->number : MAX(configured, 1);
    unsigned found = count->text ? census->gpus : MAX(census->gpus, census->units);
    const char *source = count->text || !configured ? "expected" : "slurm.conf says";
    /* One image often serves all nodes, so the library alone does not show that a card is missing.
     */
    bool nvidia = found < wanted && census->has_nvml &&
                  (probe->check->line || is_on_bus(probe, VENDOR_NVIDIA));
    if (found >= wanted)
        result_set(result, HEALTH_OK, "gpus healthy", "%u GPU%s", census->gpus,
                   text_plural(census->gpus));
    else if (census->incomplete || (!census->has_nvml && is_on_bus(probe, VENDOR_NVIDIA)))
        result_set(result, HEALTH_UNKNOWN, "gpus not checked", "%s", census->unseen.text);
    else if (found || (nvidia && !*census->unseen.text))
        fail_unusable(probe, result, "gpus missing",
                      SUMMARY("%u found, %s %" PRId64, found, source, wanted));
    else if (nvidia && census->mismatched) /* until the module is loaded anew */
        result_certain(result, "gpu driver down", "%s", census->unseen.text);
    else if (nvidia || is_on_bus(probe, VENDOR_AMD))
        fail_unusable(probe, result, "gpu driver down",
                      nvidia ? census->unseen.text : "amdgpu has no device");
    else /* Gres may be another vendor's, or made up for a test cluster. */
        result_set(result, probe->check->line ? HEALTH_FAIL : HEALTH_WARN, "gpus missing",
                   "no NVIDIA or AMD GPU found, %s %" PRId64, source, wanted);
}

static void probe_gpu(const struct probe *probe, struct result *result)
{
    struct memory *memory = probe->memory;
    struct census census = {0};
    survey_amd(probe, &census, result);
    memory->in_driver = false;
    survey_nvidia(probe, &census, result);
    memory->in_driver = false;
    judge_count(probe, &census, result);
    /* A quick look has not seen all that the last probe did, and so can only make things worse. */
    result->skipped = probe->quick && probe->resident && result->status != HEALTH_FAIL;
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    bool in_driver = ((const struct memory *)probe->memory)->in_driver;
    result_set(result, in_driver ? HEALTH_FAIL : HEALTH_UNKNOWN,
               in_driver ? "gpu driver hung" : "gpus not checked", "no answer for %s",
               units_duration(waited).text);
}

const struct prober gpu_prober = {
    .type = &check_gpu,
    .probe = probe_gpu,
    .timed_out = timed_out,
    .memory_size = sizeof(struct memory),
    .disposable = true,
    .before_jobs = true,
};
