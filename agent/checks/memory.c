/* The node has the memory and swap that it should, some of it free, and its DIMMs are sound. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agent/checks/checks.h"
#include "agent/checks/fault.h"
#include "agent/checks/latch.h"
#include "agent/sys/sysfs.h"
#include "common/config/node_spec.h"
#include "common/file.h"
#include "common/units.h"

#define CONTROLLERS "%s/sys/devices/system/edac/mc/mc[0-9]*"
#define MIB 0x1p20

/* The counts at the last `shealth resume`. */
struct memory {
    int64_t uncorrected, corrected;
};

static double bytes(const char *meminfo, const char *name)
{
    return strtod(sysfs_field(meminfo, name), NULL) * 1024;
}

static void judge_size(const struct value *min, const struct value *max, const char *what,
                       double size, struct result *result)
{
    /* In MiB, so that two sizes that differ never look the same. */
    if (min->text && size < min->number)
        result_set(result, HEALTH_FAIL, SUMMARY("%s missing", what),
                   "%.0f MiB, expected at least %.0f MiB", size / MIB, min->number / MIB);
    if (max->text && size > max->number)
        result_set(result, HEALTH_FAIL, SUMMARY("%s too large", what),
                   "%.0f MiB, expected at most %.0f MiB", size / MIB, max->number / MIB);
}

static void judge_free(const struct value *min, const char *what, double left, double total,
                       struct result *result)
{
    if (min->text && left < value_of_total(min, total))
        result->consumable |=
            result_set(result, HEALTH_FAIL, SUMMARY("%s low", what), "%s of %s available, needs %s",
                       units_bytes(left).text, units_bytes(total).text,
                       units_bytes(value_of_total(min, total)).text);
}

static int64_t count_errors(const struct probe *probe, const char *counter, int64_t *forgiven)
{
    AUTO_STRINGS struct strings files = {0};
    sysfs_list(&files, CONTROLLERS "/%s", probe->root, counter);
    int64_t count = 0;
    vec_each (file, &files) {
        int64_t own = sysfs_number("%s", *file);
        count += own > 0 ? own : 0;
    }
    if (probe->forget || count < *forgiven) /* the counters can be reset */
        *forgiven = probe->forget ? count : 0;
    return count - *forgiven;
}

/* ", most on LABEL", so that a person knows which DIMM to pull. */
static char *worst_dimm(const struct probe *probe, const char *counter)
{
    AUTO_STRINGS struct strings dimms = {0};
    sysfs_list(&dimms, CONTROLLERS "/[dr][ia][mn][mk][0-9]*", probe->root); /* dimm or rank */
    char label[64] = "";
    int64_t most = 0;
    vec_each (dimm, &dimms) {
        int64_t count = sysfs_number("%s/dimm_%s", *dimm, counter);
        if (count > most && file_peek(label, sizeof label, "%s/dimm_label", *dimm))
            most = count;
    }
    return xformat("%s%s", *label ? ", most on " : "", label);
}

static void judge_errors(const struct probe *probe, struct result *result)
{
    struct memory *memory = probe->memory;
    int64_t uncorrected = count_errors(probe, "ue_count", &memory->uncorrected);
    int64_t corrected = count_errors(probe, "ce_count", &memory->corrected);
    if (uncorrected) {
        AUTO_FREE char *where = worst_dimm(probe, "ue_count");
        fault_set(result, check_value(probe->check, "OnEcc"), CERTAIN, "memory errors",
                  "%" PRId64 " uncorrectable%s", uncorrected, where);
    }
    const struct value *max = check_value(probe->check, "MaxCorrected");
    bool too_many = max->text && (double)corrected > max->number;
    if (too_many || (double)corrected > check_value(probe->check, "WarnCorrected")->number) {
        AUTO_FREE char *where = worst_dimm(probe, "ce_count");
        result_set(result, too_many ? HEALTH_FAIL : HEALTH_WARN, "memory errors",
                   "%" PRId64 " corrected%s", corrected, where);
    }
}

static void probe_memory(const struct probe *probe, struct result *result)
{
    const struct check *check = probe->check;
    char meminfo[4096];
    file_peek(meminfo, sizeof meminfo, "%s/proc/meminfo", probe->root);
    double total = bytes(meminfo, "MemTotal"), available = bytes(meminfo, "MemAvailable");
    double swap = bytes(meminfo, "SwapTotal"), swap_free = bytes(meminfo, "SwapFree");
    if (total <= 0) {
        result_set(result, HEALTH_UNKNOWN, "memory not checked", "cannot read /proc/meminfo");
        return;
    }
    double share = node_spec_memory_share(probe->setup);
    int64_t configured = node_spec_megabytes(probe->setup), found = (int64_t)(total / MIB);
    if (!check_text(check, "MinTotal") && (double)found < (double)configured * share)
        result_certain(result, "memory missing",
                       "%" PRId64 " MiB, slurm.conf says RealMemory=%" PRId64, found, configured);
    judge_size(check_value(check, "MinTotal"), check_value(check, "MaxTotal"), "memory", total,
               result);
    judge_size(check_value(check, "MinSwap"), check_value(check, "MaxSwap"), "swap", swap, result);

    AUTO_STRINGS struct strings controllers = {0};
    sysfs_list(&controllers, CONTROLLERS, probe->root);
    if (controllers.count)
        latch_probe(probe, result, judge_errors);
    else if (check_text(check, "MaxCorrected"))
        result_set(result, HEALTH_WARN, "memory errors not counted",
                   "MaxCorrected is set, but no EDAC driver is loaded");

    judge_free(check_value(check, "MinAvailable"), "memory", available, total, result);
    judge_free(check_value(check, "MinAvailableWithSwap"), "memory and swap", available + swap_free,
               total + swap, result);
    judge_free(check_value(check, "MinSwapFree"), "swap", swap_free, swap, result);
    result_set(result, HEALTH_OK, "memory present", "%s of %s available",
               units_bytes(available).text, units_bytes(total).text);
}

const struct prober memory_prober = {
    .type = &check_memory,
    .latches = true,
    .probe = probe_memory,
    .memory_size = sizeof(struct memory),
};
