/* The node has the processors that it should, and is not overloaded. */
#include <inttypes.h>
#include <stdlib.h>

#include "agent/checks/checks.h"
#include "agent/sys/processors.h"
#include "common/config/node_spec.h"
#include "common/file.h"
#include "common/text.h"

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

const struct prober cpu_prober = {
    .type = &check_cpu,
    .probe = probe_cpu,
};
