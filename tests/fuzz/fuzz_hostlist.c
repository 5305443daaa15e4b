/* Counting, expanding, indexing, finding and folding must agree about any list. */
#include "tests/fuzz/support.h"

#include "common/hostlist.h"
#include "common/text.h"

enum { MOST_TO_EXPAND = 200 };

static void expand_and_fold(const char *list, size_t count)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_STRINGS struct strings again = {0};
    struct err err;
    assert(hostlist_expand(list, &names, &err) == 0 && names.count == count);
    AUTO_FREE char *folded = hostlist_fold(&names);
    assert(hostlist_expand(folded, &again, &err) == 0);
    vec_each (name, &names)
        assert(strings_have(&again, *name));
    vec_each (name, &again)
        assert(hostlist_find(list, *name) >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *list = xstrndup((const char *)data, size);
    char name[HOST_NAME_SIZE], first_alike[HOST_NAME_SIZE];
    struct err err;
    ssize_t count = hostlist_count(list, &err);
    if (count < 0) {
        assert_clean(err.text);
        hostlist_find(list, "n1");
        return 0;
    }
    assert(!hostlist_at(list, (size_t)count, name));
    for (ssize_t position = count - 1; position > 0; position /= 3) {
        assert(hostlist_at(list, (size_t)position, name));
        ssize_t found = hostlist_find(list, name);
        assert(found >= 0 && hostlist_at(list, (size_t)found, first_alike));
        assert(text_is(first_alike, name));
    }
    if (count <= MOST_TO_EXPAND)
        expand_and_fold(list, (size_t)count);
    return 0;
}
