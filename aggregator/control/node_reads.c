#include "aggregator/control/node_reads.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "aggregator/control/slurm.h"
#include "aggregator/core/node_table.h"
#include "aggregator/core/ownership.h"

#define TABLE_PERIOD MINUTE
#define RETRY_PERIOD (5 * SECOND)
#define MIDNIGHT_RESET \
    (5 * SECOND) /* slurmctld begins its statistics anew so soon after midnight */

struct read {
    int64_t began_at;
    node_reads_done *done;
};

static struct context *context;

static struct table {
    int64_t began_at, wanted_within;
    bool reading, failed;
} table;

static int64_t start_asked_at; /* 0 unless the question is under way */

static void on_start(int64_t counting_since)
{
    int64_t now = clock_steady(), started_at = counting_since + now - clock_wall();
    if (counting_since % DAY < MIDNIGHT_RESET) /* so the start was earlier */
        started_at = 1;
    if (!context->stopping)
        ownership_see_start(context->fleet, counting_since ? MAX(started_at, 1) : 0, start_asked_at,
                            now);
    start_asked_at = 0;
    context->wake();
}

static void ask_start_if_wanted(void)
{
    if (!context->fleet->start_wanted_at || start_asked_at)
        return;
    start_asked_at = clock_steady();
    slurm_backend(context)->ask_start(context, on_start);
}

static void check_file_limit(void)
{
    struct rlimit files;
    size_t needed = SPARE_FILES;
    vec_each (node, &context->fleet->nodes)
        needed += (*node)->slurm.listed;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < needed)
        context_notice(context, "files", HEALTH_WARN,
                       "the limit on open files is too low for this cluster",
                       "it is %zu; set LimitNOFILE or ulimit -Hn to at least %zu",
                       (size_t)files.rlim_cur, needed);
    else
        context_notice(context, "files", HEALTH_OK, "the limit on open files is enough", "%s", "");
}

static void enter(const struct slurm_rows *rows, bool whole, const char *error, int64_t read_at)
{
    table.failed = error;
    context->slurm_errors += error != NULL;
    if (error) {
        context_notice(context, "slurmctld", HEALTH_FAIL,
                       "Slurm cannot be read, so nothing is changed", "%s", error);
        return;
    }
    context_notice(context, "slurmctld", HEALTH_OK, "slurmctld answers", "%s", "");
    if (whole)
        node_table_enter_whole(context->fleet, &context->setup->config, rows, read_at,
                               clock_steady());
    else
        node_table_enter_states(context->fleet, rows, read_at, clock_steady());
    ask_start_if_wanted();
}

static void on_rows(const struct slurm_rows *rows, bool whole, const char *error, void *owner)
{
    AUTO_FREE struct read *read = owner;
    if (!context->stopping)
        enter(rows, whole, error, read->began_at);
    read->done(read->began_at, context->stopping ? "the aggregator is stopping" : error);
    context->wake();
}

void node_reads_begin(const struct nodes *nodes, node_reads_done *done)
{
    struct read *read = xcalloc(1, sizeof *read);
    *read = (struct read){clock_steady(), done};
    slurm_backend(context)->read(context, nodes, on_rows, read);
}

static void on_table(int64_t read_at, const char *error)
{
    (void)read_at, (void)error;
    table.reading = false;
    check_file_limit();
}

void node_reads_soon(int64_t within)
{
    table.wanted_within = MIN(table.wanted_within, within);
}

void node_reads_tick(int64_t now)
{
    ask_start_if_wanted();
    int64_t period =
        MIN(2 * context->fleet->settings.interval, table.failed ? RETRY_PERIOD : TABLE_PERIOD);
    if (table.reading || now - table.began_at < MIN(period, table.wanted_within))
        return;
    table = (struct table){now, FOREVER, true, table.failed};
    node_reads_begin(NULL, on_table);
}

void node_reads_start(struct context *shared)
{
    context = shared;
    table = (struct table){0};
}
