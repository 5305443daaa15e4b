/* The database's tables, and how an earlier release's become today's. */
#pragma once

#include "aggregator/store/sql.h"

/* The lines of history that `shealth top` counts. An index holds just these, and a query uses it
 * only if it has these very words. */
#define OFFENCE \
    "(kind IN ('drain', 'would-drain') OR onset) AND node IS NOT NULL AND check_name IS NOT NULL"

/* A file that is damaged, foreign or from a later release is refused and left as it is.
 * Returns the format that it had, which is 0 if it is new. */
int schema_update(struct sql *sql, struct err *err);
