/* A line with Partitions=mian is valid, and silently checks nothing. */
#pragma once

#include "common/config/setup.h"

/* "FILE:LINE: cause" for each selector that fits nothing in slurm.conf. Without by_node only
 * partitions are compared, which takes no time on any cluster. */
struct strings selectors_unmatched(const struct setup *setup, bool by_node);
