/* When a report proves nothing about a check. Both give the reason, or NULL if it can be believed.
 */
#pragma once

#include "aggregator/core/fleet.h"
#include "proto/credential.h"

/* The report leaves the check out. */
const char *doubt_about_absence(const struct node *node, const Shealth__Report *report);
/* The report says that it passes. A default check may stand in for a line that was skipped. */
const char *doubt_about_pass(const struct node *node, const Shealth__Report *report,
                             const Shealth__Result *result);
