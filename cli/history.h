/* The history, as `shealth log` and `shealth why` print it. */
#pragma once

#include <jansson.h>

void history_print(const json_t *reply);
