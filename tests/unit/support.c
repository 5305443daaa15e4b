#include "tests/unit/support.h"

#include <ftw.h>
#include <sys/stat.h>

static char directory[] = "/tmp/shealth-unit.XXXXXX";
static struct strings paths;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return remove(path);
}

static void clean_up(void)
{
    nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    strings_free(&paths);
}

const char *scratch_directory(void)
{
    static bool made;
    if (!made) {
        assert_non_null(mkdtemp(directory));
        atexit(clean_up);
    }
    made = true;
    return directory;
}

const char *scratch_file(const char *name, const char *content)
{
    char *path = xformat("%s/%s", scratch_directory(), name);
    vec_push(&paths, path);
    for (char *slash = path + strlen(directory); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    AUTO_FCLOSE FILE *file = must(fopen(path, "w"));
    fputs(content, file);
    return path;
}

uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*state >> 33) % bound;
}
