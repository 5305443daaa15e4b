/* Where the journal is in StateDir. Journal 0 is StateDir/shealth.db. An aggregator that takes over
 * copies the journal to StateDir/journal.N/, so that no file is ever written by two hosts, and
 * SQLite needs no lock or shared memory that works between them. These calls block. */
#pragma once

#include "common/err.h"

#define JOURNAL_DATABASE "shealth.db"
#define JOURNAL_WAL JOURNAL_DATABASE "-wal"
#define JOURNAL_SPARE "spare.db"

/* The caller frees it. */
char *journal_directory(const char *state_dir, int64_t number);
bool journal_exists(const char *state_dir, int64_t number);
/* The highest number there, or 0. */
int64_t journal_newest(const char *state_dir);
/* The copy appears whole or not at all, and has every transaction that was committed before the
 * call, even if the former holder is in the middle of a write. Journals before from are deleted. */
int journal_copy(const char *state_dir, int64_t from, int64_t to, struct err *err);

/* Deletes the database, with the files that SQLite keeps beside it. */
void journal_remove_database(const char *directory);
