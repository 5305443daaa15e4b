/* The fleet's memory across restarts, and its history, in SQLite. Each write is one transaction,
 * so that the history always agrees with the claims. These calls block: store.c makes them. */
#pragma once

#include "aggregator/core/snapshot.h"
#include "common/err.h"

/* Opens or creates DIRECTORY/shealth.db, and loads it into an empty fleet. */
struct journal *journal_open(const char *directory, struct fleet *fleet, struct err *err);
const char *journal_path(const struct journal *journal);
int journal_write(struct journal *journal, const struct snapshot *snapshot, struct err *err);
/* Deletes a bounded part of what is older than this, by the wall clock. */
int journal_prune(struct journal *journal, int64_t before, struct err *err);
void journal_close(struct journal *journal);
