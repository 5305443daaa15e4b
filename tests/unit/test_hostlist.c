#include "tests/unit/support.h"

#include "common/hostlist.h"

static void lists_expand_in_order(void **state)
{
    static const struct {
        const char *list, *want;
    } rows[] = {
        {"", ""},
        {"n[08-10]", "n08 n09 n10"},
        {"n[8-10]", "n8 n9 n10"},
        {"n[1,02]", "n1 n02"},
        {"b,a b\tc\r\n", "b a b c"},
        {"r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2"},
        {"n[1-2]-ib", "n1-ib n2-ib"},
        {"n[1, 3 - 4],,", "n1 n3 n4"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_STRINGS struct strings names = {0};
        struct err err;
        assert_int_equal(hostlist_expand(rows[i].list, &names, &err), 0);
        AUTO_FREE char *got = strings_join(&names, " ");
        assert_string_equal(got, rows[i].want);
    }
}

static void bad_lists_are_refused_with_the_cause(void **state)
{
    static const struct {
        const char *list, *cause;
    } rows[] = {
        {"n[1-", "expected a number"},
        {"n[]", "expected a number"},
        {"n[4-1]", "at '[4-1]'"},
        {"n[a-c]", "expected a number"},
        {"n[1[2]]", "expected a number"},
        {"n[1234567890123456789]", "expected a number"},
        {"n1]", "a ']' has no '['"},
        {"n[0-999999999999]", "more than 262144 hosts"},
        {"a[1-1000]b[1-1000]", "more than 262144 hosts"},
        {"a[1-200000],b[1-200000]", "more than 262144 hosts"},
        {"[1][1][1][1][1][1][1][1][1]", "more than 8 brackets"},
    };
    struct err err;
    for (size_t i = 0; i < LENGTH(rows); i++) {
        assert_int_equal(hostlist_count(rows[i].list, &err), -1);
        assert_contains(err.text, rows[i].cause);
    }
    AUTO_FREE char *long_name = xformat("%0*d", HOST_NAME_SIZE, 0);
    assert_int_equal(hostlist_count(long_name, &err), -1);
    assert_int_equal(hostlist_count(long_name + 1, &err), 1);
}

static void names_are_found_without_expanding(void **state)
{
    static const struct {
        const char *list, *name;
        ssize_t want;
    } rows[] = {
        {"n[1-65536]", "n65536", 65535}, {"n[1-10]", "n01", -1},      {"n[01-10]", "n1", -1},
        {"n[1-10]", "N1", -1},           {"n[1-10]", "n1x", -1},      {"n1", "n", -1},
        {"a,n[1-12]0", "n110", 11},      {"r[1-3]n[1-4]", "r3n2", 9}, {"n[1-", "n1", -1},
    };
    for (size_t i = 0; i < LENGTH(rows); i++)
        if (hostlist_find(rows[i].list, rows[i].name) != rows[i].want)
            fail_msg("%s in %s", rows[i].name, rows[i].list);
}

static void names_fold_into_short_lists(void **state)
{
    static const struct {
        const char *names, *want;
    } rows[] = {
        {"", ""},
        {"n1", "n1"},
        {"n3 n1 n2 n2 n7", "n[1-3,7]"},
        {"n9 n10 n11", "n[9-11]"},
        {"n1 n02 n03", "n[1,02-03]"},
        {"login n n1 n2", "login,n,n[1-2]"},
        {"r2n1 r1n2 r1n1", "r1n[1-2],r2n1"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_STRINGS struct strings names = {0};
        strings_split(&names, rows[i].names, " ");
        AUTO_FREE char *got = hostlist_fold(&names);
        assert_string_equal(got, rows[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_expand_in_order),
        cmocka_unit_test(bad_lists_are_refused_with_the_cause),
        cmocka_unit_test(names_are_found_without_expanding),
        cmocka_unit_test(names_fold_into_short_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
