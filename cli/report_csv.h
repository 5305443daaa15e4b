#pragma once

#include "cli/output.h"

/* Prints a row for each group of the report or, for a ticket, for each outage. */
void report_csv(const json_t *report, bool ticket);
