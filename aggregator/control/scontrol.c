/* The Slurm back end that runs scontrol and sinfo. */
#include <stdlib.h>
#include <string.h>

#include "aggregator/control/context.h"
#include "aggregator/control/slurm.h"
#include "aggregator/control/slurm_command.h"
#include "common/text.h"

enum { MAX_REPEATED = 64 };

struct call {
    bool whole;
    slurm_read_done *read_done;
    slurm_update_done *update_done;
    slurm_start_done *start_done;
    struct context *context;
    void *owner;
};

/* A node's Comment can imitate another node's record. Asked for alone, the true one comes first. */
struct table {
    struct call call;
    struct slurm_rows rows;
    struct strings texts, repeated;
    size_t asked;
};

static void run(struct context *context, const char *const *argv, int64_t timeout, child_done *done,
                struct call *call);
static void settle_next(struct table *table);

static void on_one_node(void *owner, char *output, const char *error)
{
    struct table *table = owner;
    const char *name = table->repeated.items[table->asked++];
    struct slurm_rows own = {0};
    if (!error)
        slurm_parse_scontrol(vec_push(&table->texts, xstrdup(output)), &own);
    if (own.count && text_is(own.items[0].name, name)) {
        vec_each (row, &table->rows)
            row->state = text_is(row->name, name) ? "" : row->state;
        vec_push(&table->rows, own.items[0]);
    }
    free(own.items);
    settle_next(table);
}

static void settle_next(struct table *table)
{
    struct context *context = table->call.context;
    while (table->asked < table->repeated.count &&
           !fleet_find(context->fleet, table->repeated.items[table->asked]))
        table->asked++;
    if (table->asked < table->repeated.count && !context->stopping) {
        const char *name = table->repeated.items[table->asked];
        run(context, (const char *[]){"scontrol", "-a", "--future", "show", "node", name, NULL},
            SLURM_TIMEOUT, on_one_node, &table->call);
        return;
    }
    table->call.read_done(&table->rows, true, NULL, table->call.owner);
    free(table->rows.items);
    strings_free(&table->texts);
    strings_free(&table->repeated);
    free(table);
}

static void take_table(const struct call *call, const char *output)
{
    struct table *table = xcalloc(1, sizeof *table);
    table->call = *call;
    slurm_parse_scontrol(vec_push(&table->texts, xstrdup(output)), &table->rows);
    slurm_repeated_names(&table->rows, MAX_REPEATED, &table->repeated);
    settle_next(table);
}

/* "Data since      DATE (SECONDS)" */
static int64_t counting_since(const char *sdiag)
{
    const char *line = strstr(sdiag, "Data since"), *number = line ? strchr(line, '(') : NULL;
    return number ? (int64_t)(uint32_t)strtoul(number + 1, NULL, 10) * SECOND : 0;
}

static void on_output(void *owner, char *output, const char *error)
{
    AUTO_FREE struct call *call = owner;
    struct slurm_rows rows = {0};
    if (call->update_done) {
        call->update_done(error, call->owner);
    } else if (call->start_done) {
        call->start_done(error ? 0 : counting_since(output));
    } else if (call->whole && !error) {
        take_table(call, output);
    } else {
        if (!error)
            slurm_parse_sinfo(output, &rows);
        call->read_done(&rows, call->whole, error, call->owner);
        free(rows.items);
    }
}

static void run(struct context *context, const char *const *argv, int64_t timeout, child_done *done,
                struct call *call)
{
    slurm_command_run(context, argv, timeout, call->whole ? slurm_scontrol_line_matters : NULL,
                      done, call);
}

static void begin(struct context *context, const char *const *argv, int64_t timeout,
                  struct call call)
{
    struct call *kept = xcalloc(1, sizeof *kept);
    *kept = call;
    kept->context = context;
    run(context, argv, timeout, on_output, kept);
}

static void read_nodes(struct context *context, const struct nodes *nodes, slurm_read_done *done,
                       void *owner)
{
    struct call call = {!nodes, .read_done = done, .owner = owner};
    for (size_t i = 0; nodes && i < nodes->count; i++) /* sinfo omits a node in no partition */
        call.whole |= !nodes->items[i]->slurm.partition_names;
    if (call.whole) {
        begin(context, (const char *[]){"scontrol", "-a", "--future", "show", "node", NULL},
              SLURM_TABLE_TIMEOUT, call);
        return;
    }
    AUTO_FREE char *list = nodes->count <= SLURM_MAX_BATCH ? nodes_fold(nodes) : NULL;
    begin(context,
          (const char *[]){"sinfo", "--local", "-a", "-h", "-O", SINFO_FORMAT, list ? "-n" : NULL,
                           list, NULL},
          SLURM_TIMEOUT, call);
}

static void update_nodes(struct context *context, const struct nodes *nodes, const char *state,
                         const char *reason, slurm_update_done *done, void *owner)
{
    AUTO_FREE char *list = nodes_fold(nodes);
    AUTO_STRINGS struct strings argv = {0};
    strings_split(&argv, "scontrol update", " ");
    vec_push(&argv, xformat("NodeName=%s", list));
    if (state)
        vec_push(&argv, xformat("State=%s", state));
    if (reason)
        vec_push(&argv, xformat("Reason=%s", reason));
    vec_push(&argv, NULL);
    begin(context, (const char *const *)argv.items, SLURM_TIMEOUT,
          (struct call){.update_done = done, .owner = owner});
}

/* With ASAP or a nextstate, some releases would lift the drain. */
void slurm_reboot(struct context *context, const struct nodes *nodes, slurm_update_done *done,
                  void *owner)
{
    AUTO_FREE char *list = nodes_fold(nodes);
    begin(context, (const char *[]){"scontrol", "reboot", list, NULL}, SLURM_TIMEOUT,
          (struct call){.update_done = done, .owner = owner});
}

static void ask_start(struct context *context, slurm_start_done *done)
{
    begin(context, (const char *[]){"sdiag", NULL}, SLURM_TIMEOUT,
          (struct call){.start_done = done});
}

const struct slurm_backend slurm_scontrol = {read_nodes, update_nodes, ask_start};
