/* What `shealth why` shows of a node beside its peers. */
#pragma once

#include <jansson.h>

void diff_print_node(const json_t *reply, int indent);
