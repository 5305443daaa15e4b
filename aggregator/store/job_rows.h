/* The jobs that have ended. The questions block: ask them in the work of a store_read(). */
#pragma once

#include "aggregator/store/history.h"

void job_rows_save(struct sql *sql, const struct job_records *records);
/* Gives the latest to the rule again. */
void job_rows_load(struct sql *sql, struct fleet *fleet);
void job_rows_prune(struct sql *sql, int64_t before);

/* The record lasts until the call returns. */
typedef void job_visitor(const struct job_record *record, void *owner);

enum { ALL_USERS = -1 };

struct job_filter {
    int64_t since, until; /* of a job's end; until may be 0 */
    int64_t uid;          /* or ALL_USERS */
    int64_t limit;
};

/* The newest first. */
int job_rows_each(struct sql *sql, const struct job_filter *filter, job_visitor *each, void *owner,
                  struct err *err);
/* The attempts of 17, 12_5 or 16+1, or of all the parts of 12 or 16; those that did not complete
 * first, and then the newest. It takes the filter's uid and limit. */
int job_rows_named(struct sql *sql, const char *id, const struct job_filter *filter,
                   job_visitor *each, void *owner, struct err *err);
