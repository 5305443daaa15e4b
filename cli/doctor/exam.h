/* One examination of a live cluster, and its steps. A step changes nothing, and whatever may hang
 * (Slurm, munged, the resolver, a filesystem) is asked from a child process with a deadline. */
#pragma once

#include <jansson.h>

#include "cli/doctor/report.h"
#include "common/config/setup.h"
#include "common/slurm/state.h"

#define STEP_TIMEOUT (5 * SECOND)

struct exam {
    const struct setup *setup; /* planned, so that .node describes this host */
    const struct slurm_conf *slurm;
    struct report *report;
    char host[HOST_NAME_SIZE];
    bool on_controller, on_node;
    bool slurm_answers;
    /* What slurmctld says about the nodes; empty if it does not answer. */
    char *listing;
    struct slurm_rows rows;
    struct nameset listed; /* a name's position is its row's */
    bool lists_topologies; /* some node has Topology= */
    /* Whether a Prolog runs the hook, or may do so for all that can be seen from here. */
    bool may_gate_jobs;
    bool may_report_jobs; /* likewise, JobCompLoc and shealth-jobcomp */
};

#define AUTO_EXAM CLEANUP(exam_free)

void exam_init(struct exam *exam, const struct setup *setup, struct report *report);
void exam_free(struct exam *exam);

/* Runs a Slurm command; argv[0] is its bare name. Returns its output, which the caller frees, or
 * NULL after reporting why there is none. Pass --local to one that lists nodes, partitions or jobs:
 * with fed_display it would list a whole federation's. */
char *exam_ask(struct exam *exam, const char *const *argv);
#define EXAM_ASK(exam, ...) exam_ask(exam, (const char *const[]){__VA_ARGS__, NULL})
/* The same, but leaves the judging to the caller. False if the command could not be started. */
struct process_outcome;
bool exam_run(struct exam *exam, const char *const *argv, struct process_outcome *outcome);

/* Takes over the output of `scontrol show node`. */
void exam_take_listing(struct exam *exam, char *listing);
/* NULL if slurmctld does not list the node. */
const struct slurm_row *exam_row(const struct exam *exam, const char *node);

/* For a child process: becomes SlurmUser or SlurmdUser, and returns whether that was possible. */
bool exam_become(const struct exam *exam, const char *user_key);

/* The steps, in the order in which they need each other. */
void examine_controller(struct exam *exam);
void examine_nodes(struct exam *exam);
void examine_topology(struct exam *exam);
void examine_addresses(struct exam *exam);
void examine_programs(struct exam *exam);
void examine_settings(struct exam *exam);
void examine_waiting_jobs(struct exam *exam);
void examine_shealth(struct exam *exam);

/* The parts of the steps that do no I/O. They may write into the text that they are given. */
void judge_sdiag(struct exam *exam, const char *output);
void judge_nodes(struct exam *exam);
void judge_partitions(struct exam *exam, char *output);
void judge_waiting_jobs(struct exam *exam, char *output, int64_t now);
void judge_memory(struct exam *exam, long total_mib);
void judge_cloud_drains(struct exam *exam);
void judge_power_saving(struct exam *exam);
void judge_job_source(struct exam *exam);
void judge_status(struct exam *exam, const json_t *status);
