/* The journal, off the event loop. One thread at a time writes. Each question has a thread and a
 * connection of its own, and SQLite's write-ahead log lets neither side wait for the other. */
#pragma once

#include <uv.h>

#include "aggregator/store/history.h"

/* Loads the journal into an empty fleet. This alone blocks: call it before the loop runs. */
struct store *store_open(uv_loop_t *loop, const char *directory, struct fleet *fleet,
                         struct err *err);
/* While doubt() gives a reason, no write begins, and none counts as done: another aggregator may
 * have copied the journal already. */
void store_guard(struct store *store, const char *(*doubt)(void));
/* That reason, or NULL. Slurm must not be changed meanwhile either. */
const char *store_doubt(const struct store *store);
/* Saves what is unsaved, and now and then deletes the history beyond keep. A database that
 * was deleted is written again, and shown as a notice. */
void store_tick(struct store *store, int64_t keep, int64_t now);

/* error is NULL on success. */
typedef void store_done(const char *error, void *owner);
/* Calls done, once, when the fleet as it is now is on the disk: at once if it is there already.
 * A failure is also shown as a notice. */
void store_save(struct store *store, store_done *done, void *owner);

/* Runs work on a thread, where it must not touch the fleet, and then done on the loop. It sees
 * all that has happened until now, unless the disk is slow to take that. */
typedef int store_work(struct sql *sql, void *owner, struct err *err);
void store_read(struct store *store, store_work *work, store_done *done, void *owner);

/* Ends the questions, and begins the last write. */
void store_stop(struct store *store);
bool store_is_writing(const struct store *store);
/* Call once the loop has ended. Accepts NULL. */
void store_close(struct store *store);
