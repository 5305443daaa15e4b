#include "tests/unit/support.h"

#include <fcntl.h>
#include <unistd.h>

#include "agent/sys/file_owners.h"
#include "common/text.h"

static const char *describe(const char *name, int64_t patience)
{
    static char text[DETAIL_SIZE];
    AUTO_FREE char *path = xformat("%s/%s", scratch_directory(), name);
    file_owners_describe(path, false, clock_steady() + patience, text);
    return text;
}

static void links_are_not_followed_and_open_files_count_once(void **state)
{
    scratch_file("elsewhere/a", "x");
    scratch_file("elsewhere/b", "x");
    const char *doomed = scratch_file("tmp/deep/doomed", "x");
    AUTO_FREE char *link = xformat("%s/tmp/link", scratch_directory());
    assert_int_equal(symlink("../elsewhere", link), 0);
    assert_contains(describe("tmp", MINUTE), " in 3 files");
    assert_null(strstr(describe("tmp", MINUTE), "deleted"));

    AUTO_CLOSE int first = open(doomed, O_RDONLY), second = open(doomed, O_RDONLY);
    assert_true(first >= 0 && second >= 0 && unlink(doomed) == 0);
    assert_contains(describe("tmp", MINUTE), " in 3 files (");
    assert_contains(describe("tmp", MINUTE), "deleted but still open)");
}

static void it_says_when_time_ran_out(void **state)
{
    scratch_file("full/a", "x");
    assert_contains(describe("full", 0), ", as far as there was time to count: no files");
    assert_string_equal(describe("absent", MINUTE), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_are_not_followed_and_open_files_count_once),
        cmocka_unit_test(it_says_when_time_ran_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
