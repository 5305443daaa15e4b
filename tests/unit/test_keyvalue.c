#include "tests/unit/support.h"

#include "common/keyvalue.h"
#include "common/text.h"
#include <unistd.h>

#define AUTO_KV CLEANUP(kv_free)

/* "LINE:KEY<VALUE>KEY<VALUE> LINE:...", with '!' for a mistake. */
static void assert_reads_as(const char *path, const char *want)
{
    AUTO_KV struct kv_file file = {0};
    struct err err;
    char got[256] = "";
    if (kv_read(&file, path, &err) < 0)
        fail_msg("%s", err.text);
    vec_each (line, &file.lines) {
        text_append(got, sizeof got, "%s%u:", *got ? " " : "", line->number);
        if (line->key)
            text_append(got, sizeof got, "%s<%s>", line->key, line->value);
        AUTO_FREE char *rest = xstrdup(line->rest);
        int found = 0;
        for (char *cursor = rest, *key, *value; (found = kv_next(&cursor, &key, &value, &err)) > 0;)
            text_append(got, sizeof got, "%s<%s>", key, value);
        text_append(got, sizeof got, "%s", found < 0 ? "!" : "");
    }
    assert_string_equal(got, want);
}

static void the_grammar_is_slurms(void **state)
{
    static const struct {
        const char *text, *want;
    } rows[] = {
        {"A=1 B=2\n\n  C = 3\t", "1:A<1>B<2> 3:C<3>"},
        {"A=\"x y\" B='x y'", "1:A<x y>B<'x>!"},
        {"A=1 # B=2\n#C=3", "1:A<1>"},
        {"A=\"x # y\"", "1:!"},
        {"A=x\\#y", "1:A<x#y>"},
        {"A=x\\\ny\nB=2", "1:A<xy> 3:B<2>"},
        {"A=1 \\  # why\n B=2", "1:A<1>B<2>"},
        {"A=x\\\\\nB=2", "1:A<x\\> 2:B<2>"},
        {"A=1 \\", "1:A<1>"},
        {"A+=1 B=a=b C=", "1:A<1>B<a=b>C<>"},
        {"words\n=1", "1:! 2:!"},
        {"IncludeMe=1", "1:IncludeMe<1>"},
        {"\xef\xbb\xbf"
         "A=1 \\\r\n B=2\r\nC=3\r\n",
         "1:A<1>B<2> 3:C<3>"},
        {"A=1\rB=2\r", "1:A<1> 2:B<2>"},
        {"A=/x\xc2\xa0"
         "B=2\xc2\xa0",
         "1:A</x>B<2>"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++)
        assert_reads_as(scratch_file("grammar", rows[i].text), rows[i].want);
}

static void includes_are_found_as_any_slurm_finds_them(void **state)
{
    scratch_file("sub/one", "include beside_main\nINCLUDE beside_includer \r\n");
    scratch_file("beside_main", "A=1");
    scratch_file("sub/beside_includer", "B=2");
    scratch_file("lab.conf", "C=3");
    assert_reads_as(scratch_file("main", "ClusterName=Lab\nInclude sub/one\nInclude %c.conf\nD=4"),
                    "1:ClusterName<Lab> 1:A<1> 1:B<2> 1:C<3> 4:D<4>");
}

static void unreadable_files_are_refused_with_the_cause(void **state)
{
    static const struct {
        const char *text, *cause;
    } rows[] = {
        {"\nInclude gone", "bad:2: cannot read"},
        {"Include *.conf", "No such file"},
        {"Include .", "Is a directory"},
        {"Include bad", "does a file include itself?"},
        {"Include /dev/zero", "larger than the limit of 64 MiB"},
        {"Include /proc/self/cmdline", "if it is UTF-16, save it as UTF-8"},
        {"Include hundred", "more than 4096 included files"},
    };
    char hundred[2048] = "", fifty[2048] = "";
    for (int i = 0; i < 100; i++) {
        text_append(hundred, sizeof hundred, "Include fifty\n");
        text_append(fifty, sizeof fifty, "%s", i % 2 ? "Include /dev/null\n" : "");
    }
    scratch_file("hundred", hundred);
    scratch_file("fifty", fifty);
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_KV struct kv_file file = {0};
        struct err err;
        assert_int_equal(kv_read(&file, scratch_file("bad", rows[i].text), &err), -1);
        assert_contains(err.text, rows[i].cause);
    }
}

static void a_missing_include_is_noticed_when_it_appears(void **state)
{
    AUTO_KV struct kv_file file = {0};
    struct err err;
    assert_int_equal(kv_read_leniently(&file, scratch_file("main", "Include late\nA=1"), &err), 0);
    assert_int_equal(file.lines.count, 1);
    assert_int_equal(file.skipped.count, 1);
    assert_false(kv_changed(&file));
    scratch_file("late", "");
    assert_true(kv_changed(&file));
}

static void a_glob_takes_files_in_the_order_of_their_bytes(void **state)
{
    static const char *const names[] = {"b.conf",
                                        "9.conf",
                                        "B.conf",
                                        "10.conf",
                                        ".hidden.conf",
                                        "b.conf.rpmsave",
                                        "directory.conf/inside"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        AUTO_FREE char *name = xformat("odd[1]/conf.d/%s", names[i]),
                       *text = xformat("A=%s", names[i]);
        scratch_file(name, text);
    }
    scratch_file("odd[1]/n[1-2]", "A=literal");
    const char *path = scratch_file("odd[1]/main", "A=first\nInclude conf.d/*.conf\r\n"
                                                   "Include none/*.conf\nInclude n[1-2]\nA=last");
    AUTO_KV struct kv_file file = {0};
    struct err err;
    char got[256] = "";
    assert_int_equal(kv_read_leniently(&file, path, &err), 0);
    vec_each (line, &file.lines)
        text_append(got, sizeof got, "%s ", line->value);
    assert_string_equal(got, "first 10.conf 9.conf B.conf b.conf literal last ");
    assert_int_equal(file.skipped.count, 0);

    scratch_file("odd[1]/conf.d/notes.txt", "");
    assert_false(kv_changed(&file));
    const char *added = scratch_file("odd[1]/none/new.conf", "");
    assert_true(kv_changed(&file));
    unlink(added);
    assert_false(kv_changed(&file));
}

static void a_glob_says_what_it_cannot_read(void **state)
{
    AUTO_KV struct kv_file file = {0}, looping = {0};
    struct err err;
    AUTO_FREE char *link = xformat("%s/circle", scratch_directory());
    assert_int_equal(symlink("circle", link), 0);
    assert_int_equal(kv_read_leniently(&file, scratch_file("main", "Include circle/*"), &err), 0);
    assert_int_equal(file.skipped.count, 1);
    assert_contains(file.skipped.items[0], "main:1: cannot list the directory of");
    assert_int_equal(
        kv_read_leniently(&looping, scratch_file("own/a.conf", "Include *.conf"), &err), -1);
    assert_contains(err.text, "does a file include itself?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_grammar_is_slurms),
        cmocka_unit_test(includes_are_found_as_any_slurm_finds_them),
        cmocka_unit_test(unreadable_files_are_refused_with_the_cause),
        cmocka_unit_test(a_missing_include_is_noticed_when_it_appears),
        cmocka_unit_test(a_glob_takes_files_in_the_order_of_their_bytes),
        cmocka_unit_test(a_glob_says_what_it_cannot_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
