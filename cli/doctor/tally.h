/* Counts one fault's events by node and by time, in memory that does not grow with the log, and
 * turns the counts into findings. */
#pragma once

#include "cli/doctor/report.h"

enum { TALLY_MAX_NAMES = 65536 }; /* Slurm's largest cluster */

struct tally;

struct tally *tally_new(enum fault fault);
void tally_free(struct tally *tally);
/* node may be NULL, and time 0. */
void tally_event(struct tally *tally, const char *node, int64_t time);
/* One event for each node of a host list. */
void tally_events(struct tally *tally, const char *nodes, int64_t time);
/* Where an event was: the directory of a job's files; the log, if that alone tells the node. */
enum place { PLACE_DIRECTORY, PLACE_LOG, PLACES };
void tally_place(struct tally *tally, enum place place, const char *name);
/* Adds one finding. Node failures make up to two: those in bursts, and the others. */
void tally_report(struct tally *tally, struct report *report);
