/* The `jobs` check: gives ended jobs to the rule in job_rule.h, and keeps each node's finding in
 * step with its verdict. Jobs' times are Slurm's, by the wall clock. */
#pragma once

#include "aggregator/core/job_rule.h"
#include "common/result.h"

#define JOB_REPORT_LIFE HOUR /* a job that ended earlier is no longer taken */

struct fleet;
struct node;
struct setup;

/* One allocation, with its strings cleaned and cut to size. */
struct job_record {
    struct job job;
    bool excused;   /* if it failed, that does not count against its node */
    bool unwatched; /* some of its nodes did not report, so the history may lack their faults */
    char text[];
};

/* What is not yet journalled. */
struct job_records {
    struct job_record **items;
    size_t count, room;
};

/* The attempts that were taken lately, so that none counts twice. */
struct seen_jobs {
    struct seen_generation {
        uint64_t *keys;
        size_t count;
        int64_t last_end;
    } newer, older;
    int64_t forgotten_until;
};

struct jobs {
    const struct setup *setup;
    struct job_rule rule;
    struct seen_jobs seen;
    struct job_records unsaved;
    bool hidden;           /* PrivateData=jobs */
    int64_t started_at;    /* 0 while the journal is loaded */
    int64_t now, wall_now; /* of the present call */
    int64_t jobcomp_heard_at;
};

struct node_jobs {
    /* From its Check=jobs line, once .configured is set. */
    bool configured, off, may_drain, drain_in_incident, reboot;
    enum mode mode;
    unsigned min_users;
    unsigned coming;          /* for jobs_may_cause_drain() to count in */
    int64_t other_failure_at; /* another check was last seen to fail */
};

/* The setup must last until the next call. */
void jobs_configure(struct fleet *fleet, const struct setup *setup, int64_t now);
/* False if shealth.conf turns the check off on all nodes. */
bool jobs_are_wanted(const struct fleet *fleet);
/* Takes a job that has ended. One that was taken before, or never started, is ignored. */
void jobs_take(struct fleet *fleet, const struct job *job, int64_t now, int64_t wall_now);
/* Whether taking these could drain a node, if they are the right users'. */
bool jobs_may_cause_drain(struct fleet *fleet, const struct job_records *records);
void jobs_heard_jobcomp(struct fleet *fleet, int64_t now);
/* Call often: it lets evidence lapse, and leaves failures to the checks that explain them. */
void jobs_age(struct fleet *fleet, int64_t now, int64_t wall_now);
/* The user of a job, as the rule knows it. */
bool jobs_is_users(const struct job_failure *failure, uint32_t uid);

/* Loads a job from the journal, before jobs_configure(). */
void jobs_restore(struct fleet *fleet, const struct job_record *record);
/* Empties the fleet's unsaved jobs into *records. False if there were none. */
bool jobs_take_unsaved(struct fleet *fleet, struct job_records *records);
/* For records that could not be written. */
void jobs_put_back(struct fleet *fleet, struct job_records *records);
void job_records_free(struct job_records *records);
void jobs_free(struct jobs *jobs);

struct job_record *job_record_of(const struct job *job);
/* Notes the attempt, and returns whether it is new. */
bool seen_jobs_add(struct seen_jobs *seen, const struct job *job);
bool seen_jobs_have(const struct seen_jobs *seen, const struct job *job);
