/* random_hostlists SEED COUNT: prints lines of LIST;NAMES;FOLDED for Slurm to confirm. */
#include "tests/unit/support.h"

#include "common/hostlist.h"
#include "common/text.h"

enum { LIST_SIZE = 1024 };

#define PICK(seed, array) (array)[random_below(seed, LENGTH(array))]

/* Ranges start near the places where a number gains a digit. */
static void add_bracket(uint64_t *seed, char *list)
{
    static const unsigned starts[] = {0, 7, 42, 97, 997};
    for (unsigned i = 0, ranges = 1 + random_below(seed, 3); i < ranges; i++) {
        unsigned low = PICK(seed, starts);
        low += random_below(seed, 4);
        int width = (int)random_below(seed, 5);
        text_append(list, LIST_SIZE, "%c%0*u", i ? ',' : '[', width, low);
        if (random_below(seed, 4))
            text_append(list, LIST_SIZE, "-%0*u", width, low + random_below(seed, 5));
    }
    text_append(list, LIST_SIZE, "]");
}

/* No text follows the last bracket: Slurm allows that only from 23.11. */
static void add_item(uint64_t *seed, char *list)
{
    static const char *const prefixes[] = {"n", "N", "n0", "n1", "gpu-a", "10.1.", "r2i"};
    static const char *const joints[] = {"n", "-", ".", "c0"};
    text_append(list, LIST_SIZE, "%s", PICK(seed, prefixes));
    for (unsigned i = 0, brackets = random_below(seed, 3); i < brackets; i++) {
        text_append(list, LIST_SIZE, "%s", i ? PICK(seed, joints) : "");
        add_bracket(seed, list);
    }
}

static bool lookups_agree(const char *list, const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        char name[HOST_NAME_SIZE];
        ssize_t found = hostlist_find(list, names->items[i]);
        if (!hostlist_at(list, i, name) || !text_is(name, names->items[i]) || found < 0 ||
            !text_is(names->items[found], name))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    uint64_t seed = strtoull(argv[1], NULL, 10);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        char list[LIST_SIZE] = "";
        for (unsigned i = 0, items = 1 + random_below(&seed, 4); i < items; i++) {
            text_append(list, sizeof list, "%s", !i ? "" : random_below(&seed, 5) ? "," : " ");
            add_item(&seed, list);
        }
        AUTO_STRINGS struct strings names = {0};
        struct err err;
        if (hostlist_expand(list, &names, &err) < 0 || !lookups_agree(list, &names)) {
            fprintf(stderr, "%s is misread\n", list);
            return 1;
        }
        AUTO_FREE char *joined = strings_join(&names, " ");
        AUTO_FREE char *folded = hostlist_fold(&names);
        printf("%s;%s;%s\n", list, joined, folded);
    }
    return 0;
}
