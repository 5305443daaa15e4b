/* What the parts of the running aggregator share. main.c fills it in, and hands it to each part
 * when it starts. There is one of each part, so they keep their own state in file scope. */
#pragma once

#include "aggregator/control/site.h"
#include "aggregator/store/store.h"

struct context {
    uv_loop_t *loop;
    struct fleet *fleet;
    struct store *store; /* NULL while this aggregator stands by, and so is site */
    /* Both are replaced when the files change, so keep no pointer into them. */
    const struct site *site;
    const struct setup *setup; /* the site's */
    uint64_t slurm_errors;     /* calls to Slurm that failed */
    bool stopping;

    /* Runs the policy, and puts its questions to the nodes. */
    void (*review)(void);
    /* Reviews, and acts on the result, once the loop has read what is waiting. */
    void (*wake)(void);
    /* Has the node's agent run one check now. */
    void (*ask)(struct node *node, const struct fleet_check *check);
};

/* Why no change may be sent to Slurm at this moment, or NULL. */
const char *context_doubt(const struct context *context);
void context_notice(const struct context *context, const char *name, enum health status,
                    const char *summary, const char *detail_format, ...) PRINTF(5, 6);
