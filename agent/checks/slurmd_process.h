/* This node's slurmd, as /proc shows it. */
#pragma once

#include "common/config/setup.h"

struct slurmd {
    pid_t pid;
    char state;
    int64_t age;
    uint64_t instance; /* changes when it is started, or executes itself again to reconfigure */
};

/* remembered is a pid to try first, or 0. */
bool slurmd_find(const struct setup *setup, pid_t remembered, struct slurmd *slurmd);

/* The words of a process's "cmdline" or "environ". Reading either may wait for that process. */
struct strings process_words(pid_t pid, const char *file);
/* The value of "-N", "--conf-server" or "SLURM_CONF=" among such words, or NULL. */
const char *words_value(const struct strings *words, const char *prefix);
