/* A small copy of what no agent can tell us again: whose drains are ours, mutes, pauses and
 * incidents. It shows that there was a journal, and starts the next one. These calls block. */
#pragma once

#include "aggregator/store/sql.h"

int spare_save(struct sql *sql, const char *directory, struct err *err);
/* Fills a new database. Returns 1 if it did, and 0 if there is no spare. */
int spare_restore(struct sql *sql, const char *directory, struct err *err);
