/* The input as a plugin's output, and as a table for `shealth diff --csv`. */
#include "tests/fuzz/support.h"

#include "cli/diff_csv.h"
#include "common/perfdata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    char items[512];
    perfdata_extract(text, items, sizeof items);
    const char *cursor = items;
    for (struct perfdata item; perfdata_next(&cursor, &item);)
        assert_clean(item.label);

    struct err err;
    serve_files(data, size);
    json_t *document = diff_csv("0", size % 2, 5, &err);
    if (!document)
        assert_clean(err.text);
    json_decref(document);
    return 0;
}
