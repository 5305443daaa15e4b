/* What the parts of the launch check share. launch.c follows a job's way onto the node,
 * launch_files.c judges each file on it, and launch_slurmd.c the slurmd that starts the job. */
#pragma once

#include "agent/checks/checks.h"
#include "agent/checks/slurmd_process.h"

/* Digests of slurm.conf's nodes: when that instance of slurmd was first seen, and now. */
struct node_lists {
    uint64_t slurmd, then, now, conf_stamp;
};

struct launch_memory {
    pid_t slurmd;
    char pending[SUMMARY_SIZE]; /* the file being examined; still set if that hung */
    bool pending_only_warns;
    struct node_lists lists;
};

struct launch {
    const struct probe *probe;
    struct launch_memory *memory;
    struct result *result;
    struct slurmd slurmd;         /* zeroed if it is not running */
    char *program;                /* slurmd's file; NULL if only root may know */
    bool replaced;                /* that file is no longer the one that runs */
    const char *unread_by_slurmd; /* the file now followed, if slurmd has an older one in mind */
};

enum need {
    NEEDED,         /* no job starts without it */
    NEEDED_BY_CONF, /* likewise, if slurmd goes by the files that we have read */
    WANTED,         /* jobs may yet run, so its fault only warns */
};

/* Records a fault of "TaskProlog" or the like, as gravely as need and slurmd's own view allow. */
bool launch_fault(struct launch *launch, enum need need, const char *summary,
                  const char *detail_format, ...) PRINTF(4, 5);
/* Whether the file is there, or may be. */
bool launch_may_exist(struct launch *launch, const char *path);
void launch_judge_file(struct launch *launch, enum need need, const char *what, const char *path);
/* by_users: it runs as the job's owner. */
void launch_judge_program(struct launch *launch, enum need need, const char *what, const char *path,
                          bool by_users);
void launch_judge_base_path(struct launch *launch, const char *path);

/* Whether slurm.conf has changed since slurmd started, and whether it is the file that it reads. */
bool launch_conf_is_newer(const struct launch *launch);
bool launch_file_is_newer(const struct launch *launch, const char *path);
bool launch_conf_is_slurmds(const struct launch *launch);
/* Its age, its memlock limit, and its Prologs and Epilogs. */
void launch_judge_slurmd(const struct launch *launch);
