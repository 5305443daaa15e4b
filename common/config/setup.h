/* Everything that a program knows from files: shealth.conf, slurm.conf and, on a node, which
 * node this is and which checks it runs. It never changes; a reload makes a new one. */
#pragma once

#include "common/config/config.h"
#include "common/slurm/conf.h"

struct setup {
    struct config config;
    bool config_unreadable;  /* as a whole: config holds the defaults, and one problem */
    struct slurm_conf slurm; /* .path is NULL if it could not be read... */
    struct err slurm_error;  /* ...and this says why */
    bool slurm_missing;      /* no file was named and none was found */
    char *munge_socket;
    /* Set by setup_plan(). */
    struct slurm_node node;
    struct checks checks, return_tests; /* those have When=resume */
    char *outdated; /* set by the agent: why it does not use the files as they are now */
};

#define AUTO_SETUP CLEANUP(setup_free_at)

/* Always returns a setup: what is wrong with shealth.conf is in config.problems. Root
 * refuses a file that another user can change: it names commands, and a slurm.conf whose plugins
 * scontrol loads. */
struct setup *setup_read(const char *config_path) __attribute__((returns_nonnull));
/* Logs each problem of shealth.conf and then returns NULL. */
struct setup *setup_read_strictly(const char *config_path);
/* The same two without that refusal, for a command that runs no check and no program. */
struct setup *setup_view(const char *config_path) __attribute__((returns_nonnull));
struct setup *setup_view_strictly(const char *config_path);
/* Chooses this node's checks. node may be NULL: then $SLURMD_NODENAME, then the host's name. */
void setup_plan(struct setup *setup, const char *node);
/* A check that the aggregator makes, as it is set for that node. It only warns, unless its line
 * says otherwise. The caller frees it. */
struct check setup_check_of(const struct setup *setup, const struct check_type *type,
                            const char *node);
bool setup_is_off_everywhere(const struct setup *setup, const struct check_type *type);
void setup_free(struct setup *setup);
void setup_free_at(struct setup **setup);

/* Differs between setups that were read from different versions of the files. */
uint64_t setup_stamp(const struct setup *setup);
/* The hosts that may run the aggregator, from 0: Aggregator=, or else each SlurmctldHost. NULL
 * after the last. */
const char *setup_aggregator(const struct setup *setup, size_t position);
