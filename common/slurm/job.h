/* How a job ended, as sacct and jobcomp/script tell it. A requeued job has one record for each
 * attempt. Steps are left out: their failures are the job's own business. */
#pragma once

#include "common/slurm/table.h"
#include "common/slurm/timestamp.h"

enum job_outcome {
    JOB_OTHER, /* cancelled, timed out, preempted, requeued...: it says nothing about its nodes */
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_NODE_FAIL,
};

static inline bool job_failed(enum job_outcome outcome)
{
    return outcome == JOB_FAILED || outcome == JOB_NODE_FAIL;
}

/* The strings belong to whoever made the record. None is NULL, and none is safe to print yet. */
struct job {
    const char *id;  /* as users know it: 17, 12_5 or 16+1 */
    uint32_t number; /* JobIDRaw; 0 if that is not known */
    uint32_t uid;    /* JOB_NO_UID if that is not known */
    const char *user, *name;
    const char *nodes;             /* a host list; "" if it never started */
    const char *state, *exit_code; /* "FAILED", "1:0" */
    int64_t start, end;            /* by the wall clock; 0 if it has not */
};
#define JOB_NO_UID UINT32_MAX

enum job_outcome job_outcome(const char *state);

/* Free text comes last, and -D shows every attempt. */
#define SACCT_FORMAT "JobID,JobIDRaw,User,UID,AllocNodes,NodeList,Start,End,State,ExitCode,JobName"

struct sacct {
    struct slurm_table table;
    struct slurm_time_cache times;
};
/* Then read .table, and free it. */
void sacct_init(struct sacct *sacct);
/* The table's present row: 1 for a job, 0 for a step, or -1. */
int sacct_job(struct sacct *sacct, struct job *job, struct err *err);
/* Whether AllocNodes says so of the present row. */
bool sacct_has_one_node(const struct sacct *sacct);

/* From what jobcomp/script puts in the environment. The id is written to the buffer. */
enum { JOB_ID_SIZE = 32 };
int job_from_environment(struct job *job, char id[JOB_ID_SIZE], struct err *err);
