/* What the files of `shealth jobs` and `shealth why --job` share. */
#pragma once

#include "cli/period.h"
#include "cli/query.h"

/* Judges the jobs of `sacct -P` that ended in the period. Returns what --json prints, or NULL. */
json_t *jobs_judge_file(const char *path, const struct period *period, struct err *err);

/* "FAILED 1:0 after 3 s" */
struct job_ending {
    char text[80];
};
struct job_ending jobs_ending(const json_t *job);

command command_why_job;
