/* check_file_*: the file check. */
#include <stdlib.h>
#include <string.h>

#include "cli/nhc/builtins.h"
#include "cli/nhc/match.h"
#include "common/text.h"

static void add_test(struct call *call, const char *path)
{
    static const char *const types[] = {
        ['b'] = "block", ['c'] = "char", ['d'] = "directory", ['f'] = "file", ['h'] = "link",
        ['L'] = "link",  ['p'] = "fifo", ['S'] = "socket",    ['x'] = NULL};
    char access[4] = "";
    unsigned bits = 0;
    call_add(call, &check_file, "Path", path, "FollowLinks",
             call_has_option(call, "hL") ? "no" : "yes", "Exists",
             call_option(call, '!') ? "no" : "yes", NULL);
    vec_each (option, &call->options) {
        char letter = option->letter;
        bits |= letter == 'u' ? 04000U : letter == 'g' ? 02000U : letter == 'k' ? 01000U : 0;
        if (types[(int)letter])
            call_set(call, "Type", "%s", types[(int)letter]);
        else if (strchr("rwx", letter) && !strchr(access, letter))
            text_append(access, sizeof access, "%c", letter);
        else if (letter == 's')
            call_set(call, "MinSize", "1B");
        else if (letter == 'O' || letter == 'G')
            call_set(call, letter == 'O' ? "Owner" : "Group", "0");
    }
    if (*access)
        call_set(call, "Access", "%s", access);
    if (bits)
        call_set(call, "ModeHas", "%o", bits);
}

/* Later releases of NHC expand these. */
static bool has_glob(const struct call *call)
{
    for (size_t i = 0; i < call_operand_count(call); i++)
        if (strpbrk(call_operand(call, i) ?: "", "*?[("))
            return true;
    return false;
}

void convert_file_test(struct call *call)
{
    /* Negated, NHC passes if any one test is false; and all tests but -h follow a link. */
    bool only_absence =
        call->options.count == 2 && call_has_option(call, "ae") && call_operand_count(call) == 1;
    if (call_has_option(call, "tN") || (call_option(call, '!') && !only_absence) ||
        (call_has_option(call, "hL") && call->options.count > 1) || has_glob(call)) {
        delegate(call);
        return;
    }
    for (size_t i = 0; i < call_operand_count(call) && call->options.count; i++)
        add_test(call, call_operand(call, i) ?: "");
}

void convert_file_stat(struct call *call)
{
    const char *major = call_option(call, 't'), *minor = call_option(call, 'T');
    if (call_has_option(call, "dDNO") || !major != !minor) {
        delegate(call);
        return;
    }
    for (size_t i = 0; i < call_operand_count(call); i++) {
        call_add(call, &check_file, "Path", call_operand(call, i) ?: "", "Exists", "yes",
                 "FollowLinks", "no", "Owner", call_option(call, 'u') ?: call_option(call, 'U'),
                 "Group", call_option(call, 'g') ?: call_option(call, 'G'), "Mode",
                 call_option(call, 'm'), "ModeHas", call_option(call, 'M'), "MaxAge",
                 call_option(call, 'n'), "MinAge", call_option(call, 'o'), NULL);
        if (major)
            call_set(call, "Device", "%s:%s", major, minor);
    }
}

void allow_padding(struct call *call, const char *key)
{
    const char *regex = check_text(&call->checks.items[call->checks.count - 1], key) ?: "";
    int length = (int)strlen(regex);
    bool start = *regex == '^' && !text_after(regex, "^.*");
    bool end = length >= 2 && regex[length - 1] == '$' && regex[length - 2] != '\\' &&
               !(length >= 3 && text_is(regex + length - 3, ".*$"));
    if (start || end)
        call_set(call, key, "%s%.*s%s", start ? "^[[:blank:]]*" : "", length - start - end,
                 regex + start, end ? "[[:blank:]]*$" : "");
}

void convert_file_contents(struct call *call)
{
    for (size_t i = 1; i < call_operand_count(call); i++) {
        const char *match = call_operand(call, i) ?: "";
        call_add(call, &check_file, "Path", call_operand(call, 0) ?: "", "Exists",
                 *match == '!' ? NULL : "yes", NULL);
        call_set_match(call, match);
        allow_padding(call, "Contains");
    }
}
