/* Reports the lines of shealth.conf that were skipped, and notices edits to what was read. It is a
 * probe because the files often live on a file server. */
#include "agent/checks/checks.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

static void probe_config(const struct probe *probe, struct result *result)
{
    const struct setup *setup = probe->setup;
    const struct strings *problems = &setup->config.problems;
    if (setup->outdated)
        result_set(result, HEALTH_WARN, "configuration not reloaded", "%s", setup->outdated);
    if (problems->count)
        result_set(result, HEALTH_WARN,
                   SUMMARY("shealth.conf has %zu mistake%s", problems->count,
                           text_plural(problems->count)),
                   "%s", problems->items[0]);
    if (!setup->slurm.path)
        result_set(result, HEALTH_WARN, "no slurm.conf", "using Slurm's defaults: %s",
                   setup->slurm_error.text);
    result_set(result, HEALTH_OK, "configuration read", "%s%s%s", setup->slurm.path ?: "",
               setup->config.found ? ", " : "", setup->config.found ? setup->config.path : "");
    if (!probe->resident)
        return;
    uint64_t *seen_fstab = probe->memory, fstab = file_stamp("/etc/fstab");
    result->reload = setup->outdated || config_changed(&setup->config) ||
                     kv_changed(&setup->slurm.file) || (*seen_fstab && fstab != *seen_fstab);
    *seen_fstab = fstab;
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    (void)probe;
    result_set(result, HEALTH_WARN, "configuration unreachable",
               "no answer for %s; going on with what was read", units_duration(waited).text);
}

const struct prober config_prober = {
    .type = &check_config,
    .probe = probe_config,
    .timed_out = timed_out,
    .memory_size = sizeof(uint64_t),
};
