/* All that the aggregator takes from files and from the user database. To read it may wait for a
 * file server or a directory, so once the loop runs, only site_files.c does, on a thread. */
#pragma once

#include "aggregator/core/evidence.h"
#include "common/config/setup.h"
#include "common/slurm/topology.h"

struct admin {
    uid_t uid;
    char *name;
};

struct site {
    struct setup *setup;
    struct topology topology; /* empty if it cannot be read */
    struct reference reference;
    uid_t slurmd_uid;
    VEC(struct admin) admins;
};

/* Takes the setup over. config is the setup's own, or the one that will be moved into it. */
struct site *site_read(struct setup *setup, const struct config *config);
void site_free(struct site *site);
/* The user's name if this uid may make changes, else NULL. */
const char *site_admin(const struct site *site, uid_t uid);
