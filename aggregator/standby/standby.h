/* This aggregator's part where Slurm has a backup controller: it stands by, takes the journal over,
 * and gives it up. succession.h has the rules. A lone aggregator is active from the start. */
#pragma once

#include <jansson.h>

#include "aggregator/control/context.h"

struct standby_calls {
    /* Open the journal in this directory, and begin to act. At most once. */
    void (*take_over)(const char *directory);
    /* Another has claimed the journal. At most once, and only after take_over. */
    void (*step_down)(void);
    /* Whether nodes could reach us. */
    bool (*has_port)(void);
};

/* Needs only the context's loop, fleet and setup. A lone aggregator takes over within the call, or
 * fails. */
int standby_start(struct context *shared, const struct standby_calls *given, struct err *err);
void standby_tick(int64_t now);
void standby_stop(void);
void standby_free(void);

/* Why Slurm and the journal must not be changed at this moment, or NULL. */
const char *standby_doubt(void);
/* Why callers should go to another aggregator, or NULL. */
const char *standby_refusal(void);
/* How often nodes must hear from us so as not to look for another; 0 if there is no other. */
int64_t standby_pulse_period(void);

/* "aggregators" of the status document: a new array, which is empty without a backup controller. */
json_t *standby_describe(void);
