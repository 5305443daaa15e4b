/* What the two queries about jobs share. */
#pragma once

#include "aggregator/api/request.h"

json_t *describe_job(const struct job *job);
