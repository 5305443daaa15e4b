/* What slurmctld knows about nodes, and the parsers for how scontrol and sinfo print it. */
#pragma once

#include "common/base.h"

/* The base state and the flags that matter to us, as one set. Other words are ignored. */
enum slurm_flag {
    SLURM_DOWN = 1 << 0,
    SLURM_FUTURE = 1 << 1,
    SLURM_DRAIN = 1 << 2,
    SLURM_FAIL = 1 << 3,
    SLURM_NOT_RESPONDING = 1 << 4,
    SLURM_INVALID_REG = 1 << 5,
    SLURM_MAINTENANCE = 1 << 6,
    SLURM_CLOUD = 1 << 7,
    SLURM_COMPLETING = 1 << 8,
    SLURM_REBOOT = 1 << 9, /* requested or issued */
    SLURM_POWER_PENDING = 1 << 10,
    SLURM_POWERING_UP = 1 << 11,
    SLURM_POWERING_DOWN = 1 << 12,
    SLURM_POWERED_DOWN = 1 << 13,
    SLURM_ALLOCATED = 1 << 14, /* in whole or in part */
};

/* The strings belong to whoever made the row. Only name, state and reason are never NULL. */
struct slurm_row {
    const char *name;
    const char *state;  /* "IDLE+DRAIN", in either case */
    const char *reason; /* in one line; "" if there is none */
    const char *reason_user;
    int64_t reason_time;
    const char *partitions; /* comma-separated */
    const char *address;
    int port; /* 0 for SlurmdPort */
};

struct slurm_rows {
    struct slurm_row *items;
    size_t count, room;
};

unsigned slurm_state_flags(const char *state);

/* Both parse in place and append rows that point into text. Set SLURM_TIME_FORMAT=%s. */

/* From `scontrol -a --future show node`. A Comment can imitate a record: distrust a name that
 * occurs twice. */
void slurm_parse_scontrol(char *text, struct slurm_rows *rows);
/* False for a line that the parser would skip: most of a large table. */
bool slurm_scontrol_line_matters(const char *line);
/* From `sinfo -a -h -O SINFO_FORMAT`. Each row's name is a host list. */
void slurm_parse_sinfo(char *text, struct slurm_rows *rows);
#define SINFO_FORMAT "NodeList:0|,StateComplete:0|,TimeStamp:0|,User:0|,Reason:0\x1f"

/* In place. A person may have added a line to a Reason. */
char *slurm_reason_in_one_line(char *reason);
void slurm_repeated_names(const struct slurm_rows *rows, size_t most, struct strings *repeated);

/* Slurm's words for a change that only SlurmUser and root may make. */
#define SLURM_NO_RIGHT "Invalid user id"
