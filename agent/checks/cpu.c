/* The node has the processors that it should, and is not overloaded. */
#include <inttypes.h>
#include <stdlib.h>

#include "agent/checks/checks.h"
#include "agent/sys/processors.h"
#include "common/config/node_spec.h"
#include "common/file.h"
#include "common/text.h"

static const struct key keys[] = {
    {"Sockets", KIND_COUNT, "exactly this many"},
    {"Cores", KIND_COUNT, "exactly this many in the whole node"},
    {"Threads", KIND_COUNT, "exactly this many; by default at least slurm.conf's CPUs"},
    {"MaxLoad", KIND_NUMBER, "fail when the one-minute load average reaches this"},
    {"MaxLoad5", KIND_NUMBER, "likewise over five minutes"},
    {"MaxLoad15", KIND_NUMBER, "likewise over fifteen minutes"},
    {"LoadPer", KIND_CHOICE, "what the load limits are for", "node", "node,core,thread"},
    {0},
};

static void defaults(const struct setup *setup, struct checks *checks)
{
    if (node_spec_cpus(setup))
        checks_add(checks, &check_cpu, NULL);
}

static void judge_count(const struct value *wanted, const char *what, int64_t found,
                        struct result *result)
{
    if (wanted->text && !found)
        result_set(result, HEALTH_UNKNOWN, "cpu not checked", "the kernel lists no %s", what);
    else if (wanted->text && found != (int64_t)wanted->number)
        result_certain(result, "cpu count wrong", "%" PRId64 " %s, expected %s", found, what,
                       wanted->text);
}

static void judge_load(const struct probe *probe, const struct processors *found,
                       struct result *result)
{
    static const struct {
        const char *key, *period;
    } averages[] = {{"MaxLoad", "1 min"}, {"MaxLoad5", "5 min"}, {"MaxLoad15", "15 min"}};
    const int64_t scales[] = {1, found->cores, found->threads};
    double scale = (double)scales[(int)check_value(probe->check, "LoadPer")->number];
    char text[128], *cursor = text;
    file_peek(text, sizeof text, "%s/proc/loadavg", probe->root);
    for (size_t i = 0; i < LENGTH(averages) && scale > 0; i++) {
        const struct value *limit = check_value(probe->check, averages[i].key);
        double load = strtod(cursor, &cursor);
        if (limit->text && load >= limit->number * scale)
            result->consumable |=
                result_set(result, HEALTH_FAIL, "load high", "%.2f over %s, limit %g", load,
                           averages[i].period, limit->number * scale);
    }
}

static void probe_cpu(const struct probe *probe, struct result *result)
{
    const struct check *check = probe->check;
    bool needs_cores = check_text(check, "Sockets") || check_text(check, "Cores") ||
                       text_is(check_text(check, "LoadPer"), "core");
    struct processors found = needs_cores
                                  ? processors_read(probe->root)
                                  : (struct processors){.threads = processors_online(probe->root)};
    judge_count(check_value(check, "Sockets"), "sockets", found.sockets, result);
    judge_count(check_value(check, "Cores"), "cores", found.cores, result);
    judge_count(check_value(check, "Threads"), "threads", found.threads, result);
    int64_t configured = check_text(check, "Threads") ? 0 : node_spec_cpus(probe->setup);
    if (found.threads && found.threads < configured)
        result_certain(result, "cpus missing", "%" PRId64 " online, slurm.conf says %" PRId64,
                       found.threads, configured);
    judge_load(probe, &found, result);
    result_set(result, HEALTH_OK, "cpus present", "%" PRId64 " online", found.threads);
}

const struct check_type check_cpu = {
    .name = "cpu",
    .help = "sockets, cores, threads and load; by default where slurm.conf gives several CPUs",
    .keys = keys,
    .defaults = defaults,
    .probe = probe_cpu,
};
