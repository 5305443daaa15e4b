/* The daemon's shared state, and the turn of its wheel: evidence comes in, the policy reviews the
 * fleet, questions go out to nodes and changes go out to Slurm. There is one of everything, so the
 * other parts keep their own state in file scope. */
#pragma once

#include "aggregator/evidence.h"
#include "aggregator/journal.h"
#include "common/config/setup.h"
#include "common/daemon.h"

#define TICK (SECOND / 2)

struct admin {
    uid_t uid;
    char *name;
};

extern struct aggregator {
    struct daemon daemon;
    struct setup *setup;
    struct fleet fleet;
    struct journal *journal;
    const struct slurm_backend *slurm;
    /* From the setup, looked up once since the user database may be slow. */
    struct reference reference;
    uid_t slurmd_uid;
    VEC(struct admin) admins;
    bool stopping;
} aggregator;

/* Takes the setup over. */
int aggregator_start(struct setup *setup, struct err *err);
void aggregator_reload(const char *config_path);
/* Closes everything on the loop. */
void aggregator_stop(void);
void aggregator_free(void);

/* Runs the policy and puts its questions. */
void aggregator_review(void);
/* Reviews, and acts on the result, once the loop has read what is waiting. */
void aggregator_wake(void);
/* Journals what is unsaved. A failure is also shown as a notice. */
int aggregator_save(struct err *err);
void aggregator_notice(const char *name, enum health status, const char *summary,
                       const char *detail_format, ...) PRINTF(4, 5);
/* The user's name if this uid may make changes, else NULL. */
const char *aggregator_admin(uid_t uid);
