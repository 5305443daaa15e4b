/* The fleet's memory across restarts, and its history, in SQLite. Each write is one transaction,
 * so that the history always agrees with the claims. These calls block: store.c makes them. */
#pragma once

#include "aggregator/core/snapshot.h"
#include "common/err.h"

/* Where the database in use has come from. */
enum journal_origin {
    JOURNAL_FOUND,
    JOURNAL_NEW,      /* there was none: a first start, unless all of StateDir was deleted */
    JOURNAL_OF_SPARE, /* it was gone at the start, and has all but its history again */
    JOURNAL_RESCUED,  /* it was deleted while open, and is whole again */
    JOURNAL_EMPTIED,  /* the same, but it could no longer be read: save the whole fleet again */
};

/* Opens or creates DIRECTORY/shealth.db, and loads it into an empty fleet. */
struct journal *journal_open(const char *directory, struct fleet *fleet, struct err *err);
const char *journal_path(const struct journal *journal);
enum journal_origin journal_origin(const struct journal *journal);
/* Makes the files again if they were deleted or replaced, and then returns 1. After a failure, call
 * nothing but this, and journal_close(). */
int journal_mend(struct journal *journal, struct err *err);
int journal_save_spare(struct journal *journal, struct err *err);
int journal_write(struct journal *journal, const struct snapshot *snapshot, struct err *err);
/* Deletes a bounded part of the history. It keeps this much time in which an aggregator ran, so a
 * clock that jumps ahead deletes nothing. */
int journal_prune(struct journal *journal, int64_t keep, struct err *err);
void journal_close(struct journal *journal);
