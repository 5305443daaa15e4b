/* The Slurm back end that runs scontrol and sinfo. */
#include <stdlib.h>

#include "aggregator/control/context.h"
#include "aggregator/control/slurm.h"
#include "aggregator/control/slurm_command.h"

struct call {
    bool whole;
    slurm_read_done *read_done;
    slurm_update_done *update_done;
    void *owner;
};

static void on_output(void *owner, char *output, const char *error)
{
    AUTO_FREE struct call *call = owner;
    if (call->update_done) {
        call->update_done(error, call->owner);
        return;
    }
    struct slurm_rows rows = {0};
    if (!error)
        (call->whole ? slurm_parse_scontrol : slurm_parse_sinfo)(output, &rows);
    call->read_done(&rows, call->whole, error, call->owner);
    free(rows.items);
}

static void run(struct context *context, const char *const *argv, int64_t timeout, struct call call)
{
    struct call *kept = xcalloc(1, sizeof *kept);
    *kept = call;
    slurm_command_run(context, argv, timeout, call.whole ? slurm_scontrol_line_matters : NULL,
                      on_output, kept);
}

static void read_nodes(struct context *context, const struct nodes *nodes, slurm_read_done *done,
                       void *owner)
{
    struct call call = {!nodes, .read_done = done, .owner = owner};
    for (size_t i = 0; nodes && i < nodes->count; i++) /* sinfo omits a node in no partition */
        call.whole |= !nodes->items[i]->slurm.partition_names;
    if (call.whole) {
        run(context, (const char *[]){"scontrol", "-a", "--future", "show", "node", NULL},
            SLURM_TABLE_TIMEOUT, call);
        return;
    }
    AUTO_FREE char *list = nodes->count <= SLURM_MAX_BATCH ? nodes_fold(nodes) : NULL;
    run(context,
        (const char *[]){"sinfo", "-a", "-h", "-O", SINFO_FORMAT, list ? "-n" : NULL, list, NULL},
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
    run(context, (const char *const *)argv.items, SLURM_TIMEOUT,
        (struct call){.update_done = done, .owner = owner});
}

const struct slurm_backend slurm_scontrol = {read_nodes, update_nodes};
