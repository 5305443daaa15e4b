/* Reports the lines of shealth.conf that were skipped, and notices edits to what was read. It is a
 * probe because the files often live on a file server. */
#include "agent/checks/checks.h"
#include "common/config/selectors.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

/* Above this, comparing selectors with every node is left to the agent, which does it once. */
enum { SMALL_CLUSTER = 1024 };

struct memory {
    uint64_t fstab, compared; /* stamps of files */
    char unmatched[DETAIL_SIZE];
};

static void judge_selectors(const struct probe *probe, struct result *result)
{
    const struct setup *setup = probe->setup;
    struct memory *memory = probe->memory;
    uint64_t stamp = setup_stamp(setup);
    if (stamp != memory->compared) {
        AUTO_STRINGS struct strings unmatched =
            selectors_unmatched(setup, probe->resident || setup->slurm.node_count <= SMALL_CLUSTER);
        text_copy(memory->unmatched, sizeof memory->unmatched,
                  unmatched.count ? *unmatched.items : "");
        memory->compared = stamp;
    }
    if (*memory->unmatched)
        result_set(result, HEALTH_WARN, "a line of shealth.conf selects no node", "%s",
                   memory->unmatched);
}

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
    judge_selectors(probe, result);
    result_set(result, HEALTH_OK, "configuration read", "%s%s%s", setup->slurm.path ?: "",
               setup->config.found ? ", " : "", setup->config.found ? setup->config.path : "");
    if (!probe->resident)
        return;
    struct memory *memory = probe->memory;
    uint64_t fstab = file_stamp("/etc/fstab");
    result->reload = setup->outdated || config_changed(&setup->config) ||
                     kv_changed(&setup->slurm.file) || (memory->fstab && fstab != memory->fstab);
    memory->fstab = fstab;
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
    .memory_size = sizeof(struct memory),
};
