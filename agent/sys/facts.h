/* What a node is made of and runs: things that should be alike among its peers, and seldom change.
 * Only small files are read, but a driver may block on one. */
#pragma once

#include <stddef.h>

enum { FACTS_SIZE = 4096 };

/* Writes a line "NAME=VALUE" for each fact that the node has. root is "" except in tests. */
void facts_read(const char *root, char facts[FACTS_SIZE]);
