/* What the fuzz targets share. */
#pragma once

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* From here on file_read() sees no file but these, so an Include cannot reach the machine's own.
 * Lines of "----" divide the data into the files named 0, 1, 2 and so on, in any directory. */
void serve_files(const uint8_t *data, size_t size);
/* Aborts unless the text is fit for a terminal. */
void assert_clean(const char *text);
