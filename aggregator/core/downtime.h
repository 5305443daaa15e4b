/* What a node's state and Reason say about its being in service, whether they were read from
 * slurmctld or from sacctmgr's events. */
#pragma once

#include "common/base.h"

/* The numbers are stored. */
enum downtime_kind {
    DOWNTIME_NONE,    /* in service, powered down to save energy, or not yet installed */
    DOWNTIME_PLANNED, /* maintenance, or a reboot that was asked for */
    DOWNTIME_FAULT,
    DOWNTIME_POWER, /* power saving may have drained it: this prolongs an outage, but begins none */
};

/* A stretch of time in which one node had one kind of state, and one Reason. */
struct downtime {
    const char *node, *reason;
    const char *by, *evidence; /* may be NULL */
    int64_t began, ended;      /* times of day; ended is 0 while it lasts */
    enum downtime_kind kind;
};

enum { CAUSE_SIZE = 256 };

/* flags is a set of enum slurm_flag. */
enum downtime_kind downtime_kind(unsigned flags, const char *reason);
/* The flags that a short state such as "DRAIN*" or "DOWN~" shows. False if Slurm has no such. */
bool downtime_flags(const char *short_state, unsigned *flags);

/* A Reason without what Slurm appends to it, and without the detail of one of ours. */
void downtime_cause(const char *reason, char cause[CAUSE_SIZE]);
/* Equal for causes that differ only in their numbers and their letter case. */
void downtime_cause_key(const char *cause, char key[CAUSE_SIZE]);
/* Puts a # for each number of name that is another in cause, which has the same key. */
void downtime_cause_widen(char *name, const char *cause);
