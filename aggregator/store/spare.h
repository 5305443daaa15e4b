/* A small copy of all that the journal knows, but for its history: whose drains are ours, mutes and
 * pauses. It shows that there was a journal, and starts the next one. These calls block. */
#pragma once

#include "aggregator/store/sql.h"

int spare_save(struct sql *sql, const char *directory, struct err *err);
/* Fills a new database. Returns 1 if it did, and 0 if there is no spare. */
int spare_restore(struct sql *sql, const char *directory, struct err *err);
