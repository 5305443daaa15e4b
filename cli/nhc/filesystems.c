/* check_fs_*: the mount and disk checks. */
#include <stdlib.h>
#include <string.h>

#include "cli/nhc/builtins.h"
#include "cli/nhc/match.h"
#include "common/text.h"
#include "common/units.h"

struct expected {
    char *type, *source;
    struct strings options;
};

/* NHC matches all the options as one string, and shealth each by itself. */
static char *option_pattern(const char *match)
{
    const char *start = text_after(match, "/(^|,)"), *end = strstr(match, "(,|$)/");
    AUTO_FREE char *one = start && end >= start && text_is(end, "(,|$)/")
                              ? xformat("/^%.*s$/", (int)(end - start), start)
                              : xstrdup(match);
    AUTO_FREE char *glob = *one == '!' ? NULL : match_to_glob(one);
    size_t length = glob ? strlen(glob) : 0;
    /* A wildcard in the middle could span two options. */
    bool spans = length > 2 && memchr(glob + 1, '*', length - 2);
    return !length || spans || strpbrk(glob, ", ") ? NULL : xstrdup(glob);
}

static void expect(struct call *call, struct expected *expected, char letter, const char *match)
{
    char **single = letter == 't' ? &expected->type : &expected->source;
    AUTO_FREE char *pattern = letter == 'o' ? option_pattern(match) : match_to_glob(match);
    if (!pattern || (letter != 'o' && *single) || (letter == 't' && strpbrk(pattern, ", ")))
        call_note(call, "left out: -%c %s, which has no equivalent", letter, match);
    else if (letter == 'o')
        strings_add(&expected->options, pattern);
    else
        xreplace(single, pattern);
}

static void add_mount(struct call *call, const char *written, const struct expected *expected)
{
    AUTO_FREE char *path = xstrdup(written);
    for (char *blank; (blank = strstr(path, "\\040"));) {
        *blank = ' ';
        memmove(blank + 1, blank + 4, strlen(blank + 4) + 1);
    }
    AUTO_FREE char *options = strings_join(&expected->options, ",");
    call_add(call, &check_mount, "Path", path, "Type", expected->type, "Source", expected->source,
             "Options", options, NULL);
}

void convert_mount(struct call *call)
{
    struct expected expected = {0};
    const char *mode = text_after(call->name, "check_fs_mount_");
    strings_add(&expected.options, mode ?: "r[ow]");
    bool older_form = !call->options.count;
    for (size_t i = 1; older_form && i <= (mode ? 2 : 3); i++)
        if (call_operand(call, i))
            expect(call, &expected, " sto"[i], call_operand(call, i));
    vec_each (option, &call->options)
        if (strchr("sto", option->letter))
            expect(call, &expected, option->letter, option->value);
    vec_each (option, &call->options)
        if (strchr("fF", option->letter))
            add_mount(call, option->value, &expected);
    for (size_t i = 0; i < (older_form ? 1 : call_operand_count(call)); i++)
        if (call_operand(call, i))
            add_mount(call, call_operand(call, i), &expected);
    free(expected.type);
    free(expected.source);
    strings_free(&expected.options);
}

static bool names_a_disk(const char *path)
{
    static const char *const disks[] = {"/dev/mapper/", "/dev/sd", "/dev/vd", "/dev/md",
                                        "/dev/nvme"};
    for (size_t i = 0; i < LENGTH(disks); i++)
        if (text_after(path, disks[i]))
            return true;
    return false;
}

/* A line with such a name would replace the core check, which also tries a write. */
static bool has_default_check(const struct call *call, const char *path)
{
    AUTO_FREE char *name = xformat("disk:%s", path);
    vec_each (check, &call->site->checks)
        if (text_is(check->name, name))
            return true;
    return false;
}

static void set_percentage(struct call *call, const char *key, const char *limit, bool of_used)
{
    AUTO_FREE char *digits = xstrndup(limit, strlen(limit) - 1);
    double percent = 0;
    struct err err;
    if (units_parse(digits, UNIT_NONE, &percent, &err) < 0 || percent > 100)
        call_refuse(call, "'%.40s' is not a percentage", limit);
    if (strchr(limit, '.'))
        call_warn_only(call, "NHC cannot read this percentage, so the limit was never in force");
    /* df rounds up, so 100% used is anything above 99%. */
    call_set(call, key, "%g%%", !of_used ? percent : percent == 100 ? 1 : 100 - percent);
}

static bool is_surely_local(const char *path)
{
    static const char *const systems[] = {"/tmp", "/var", "/boot", "/dev", "/run", "/local"};
    for (size_t i = 0; i < LENGTH(systems); i++) {
        const char *rest = text_after(path, systems[i]);
        if (rest && (!*rest || *rest == '/'))
            return true;
    }
    return text_is(path, "/") || text_is(path, "/usr");
}

/* NHC passes a filesystem that df does not list, and sites use that to keep df off their servers.
 */
static void follow_df_flags(struct call *call, const char *path, bool of_inodes)
{
    const char *name = of_inodes ? "DFI_FLAGS" : "DF_FLAGS", *flags = call_variable(call, name);
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, flags ?: "", " ");
    bool selects = false, counts_inodes = false;
    vec_each (word, &words) {
        bool is_short = **word == '-' && (*word)[1] != '-';
        int letters = (int)strcspn(*word, "xt");
        selects |= is_short ? strpbrk(*word, "lxt") != NULL
                            : strstr(*word, "--local") || strstr(*word, "-type=") ||
                                  text_list_has("--type,--exclude-type", *word);
        counts_inodes |=
            is_short ? memchr(*word, 'i', (size_t)letters) != NULL : text_is(*word, "--inodes");
    }
    AUTO_FREE char *cause = NULL;
    if (words.count && counts_inodes != of_inodes)
        cause = xformat("with %s=%.40s, NHC has compared %s instead", name, flags,
                        of_inodes ? "space" : "inodes");
    else if (selects && !is_surely_local(path))
        cause = xformat("with %s=%.40s NHC skips some filesystems, perhaps this one", name, flags);
    if (cause)
        call_warn_only(call, cause);
    else if (selects)
        call_note(call, "%s=%.40s was left out: this is checked whatever its type", name, flags);
}

void convert_space(struct call *call)
{
    const char *path = call_operand(call, 0), *limit = call_operand(call, 1);
    bool of_inodes = text_after(call->name, "check_fs_i"), of_used = strstr(call->name, "used");
    const char *key = of_inodes ? "MinInodes" : "MinFree";
    if (!path || !limit || names_a_disk(path)) {
        call_refuse(call, "it needs a mount point and a limit; NHC passes any other path");
        return;
    }
    bool is_percentage = limit[strlen(limit) - 1] == '%';
    if (of_used && !is_percentage) {
        delegate(call);
        return;
    }
    call_add(call, &check_disk, "Path", path, "Writable", "no", "IfMounted", "yes", NULL);
    follow_df_flags(call, path, of_inodes);
    const char *normal = check_text(call->checks.items, "Path");
    if (normal && has_default_check(call, normal))
        call_set(call, "Name", "%s-nhc", normal);
    if (is_percentage)
        set_percentage(call, key, limit, of_used);
    else if (of_inodes)
        call_set(call, key, "%s", limit);
    else
        call_set_size(call, key, call_size(call, limit));
}
