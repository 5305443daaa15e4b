/* --watch: a command's output, redrawn. */
#pragma once

#include "cli/command.h"

/* Runs show once, or with --watch until it is interrupted. */
int watch_or_show(const struct invocation *invocation, command *show);
