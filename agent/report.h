/* What a node says, whether the agent or the hook on its own says it. */
#pragma once

#include "agent/return_test.h"
#include "agent/runner.h"
#include "proto/session.h"

/* Both return a frame sealed for the session. */
struct frame report_identity(struct session *session, const struct setup *setup, bool resident,
                             uid_t slurm_uid);
/* A partial report holds only the checks that have been probed. */
struct frame report_results(struct session *session, const struct setup *setup,
                            const struct slot *slots, const struct return_test *test, bool partial);

/* Writes the failures as one line, which is empty if there are none. */
void report_failures(const struct slot *slots, size_t count, char *line, size_t size);
