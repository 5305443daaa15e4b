/* shealth import-nhc: prints the shealth.conf that an nhc.conf means. It executes nothing, and
 * every active line ends up as a check, as a comment that says why not, or as both. */
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/nhc/builtins.h"
#include "cli/nhc/draft.h"
#include "cli/nhc/match.h"
#include "common/file.h"
#include "common/log.h"
#include "common/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    MAX_FILE = 1 << 20,
    MAX_LINES = 4096,
    MAX_LINE = 4096,
    ROOM_FOR_DEFAULTS = 64, /* among a node's MAX_CHECKS */
};

struct import {
    struct setup *site;
    struct variables variables;
    struct draft draft;
    struct strings differences, missing;
    size_t lines, native, changed, delegated, refused, settings;
};

static void import_free(struct import *import)
{
    setup_free(import->site);
    variables_free(&import->variables);
    draft_free(&import->draft);
    strings_free(&import->differences);
    strings_free(&import->missing);
}

static size_t line_end(const char *s)
{
    return text_after(s, "\r\n") ? 2 : *s == '\r' || *s == '\n';
}

/* Cuts a line off in place, as bash's `read` and NHC's unquoted `eval` leave it: continued, with
 * its backslashes gone even within quotes, and its blanks run together. */
static char *take_line(char **cursor, unsigned *number)
{
    char *line = *cursor, *in = line, *out = line;
    while (*in && !line_end(in)) {
        if (*in == '\\' && line_end(in + 1)) {
            in += 1 + line_end(in + 1);
            ++*number;
            continue;
        }
        in += *in == '\\' && in[1];
        const char *after_hard_space = text_after(in, NO_BREAK_SPACE);
        char c = *in == '\t' || after_hard_space ? ' ' : *in;
        in += after_hard_space ? strlen(NO_BREAK_SPACE) : 1;
        if (c != ' ' || (out > line && out[-1] != ' '))
            *out++ = c;
    }
    *cursor = in + line_end(in);
    ++*number;
    *out = '\0';
    return text_trim(line);
}

/* Returns whether the line does nothing but set variables. */
static bool assign(struct import *import, struct call *call)
{
    const struct strings *words = &call->words.all;
    bool exported = text_is(*words->items, "export");
    for (size_t i = exported; i < words->count; i++)
        if (!shell_assignment(words->items[i]))
            return false;
    bool known = !*call->words.unknown.text && !call->words.per;
    for (size_t i = exported; i < words->count; i++)
        shell_assign(&import->variables, call->target, words->items[i], known, exported,
                     &call->refusal);
    return true;
}

static void select_nodes(struct call *call, const char *target)
{
    bool negated = *target == '!';
    const char *note = NULL;
    struct err err;
    AUTO_FREE char *nodes = match_to_nodes(target + negated, &note, &err);
    if (!nodes)
        call_refuse(call, "%s", err.text);
    if (note)
        call_note(call, "%s", note);
    if (note && negated)
        call_warn_only(call, "the nodes that it leaves out may be others than in NHC");
    vec_each (check, &call->checks)
        if (!*call->refusal.text && !text_is(target, "*"))
            draft_set(check, negated ? "ExceptNodes" : "Nodes", nodes, &call->refusal);
}

static void finish_checks(struct call *call)
{
    const struct variable *marking = shell_find(call->variables, "MARK_OFFLINE");
    if (marking && !text_is(marking->value, "1"))
        call_warn_only(call, "MARK_OFFLINE is off, at least for some nodes");
    if (!call->checks.count)
        call_refuse(call, "it names nothing to check");
    vec_each (check, &call->checks) {
        if (call->warn_only && !*call->refusal.text)
            draft_set(check, "Action", "warn", &call->refusal);
        if (check->type->validate && !*call->refusal.text)
            check->type->validate(check, &call->refusal);
    }
}

/* Returns whether the line is a setting. */
static bool convert(struct import *import, struct call *call, char *line)
{
    char *separator = strstr(line, "||");
    if (separator)
        *separator = '\0';
    call->target = text_trim(line);
    if (separator && *call->target &&
        shell_split(call->variables, call->target, separator + 2, &call->words, &call->refusal) < 0)
        return false;
    const struct strings *words = &call->words.all;
    if (!words->count) {
        call_refuse(call, "NHC ignores a line that is not TARGET || CHECK");
        return false;
    }
    if (assign(import, call))
        return true;
    if (*call->words.unknown.text) {
        call_refuse(call, "%s", call->words.unknown.text);
        return false;
    }
    while (shell_assignment(words->items[call->first]))
        call->first++;
    call->name = words->items[call->first];
    builtins_convert(call);
    select_nodes(call, call->target);
    finish_checks(call);
    return false;
}

static void add_once(struct strings *strings, const char *text)
{
    if (text && !strings_have(strings, text))
        strings_add(strings, text);
}

static void note_differences(struct import *import, const struct call *call,
                             struct strings *comments)
{
    add_once(&import->differences, call->difference);
    if (call->checks.items->type == &check_command)
        add_once(
            &import->differences,
            "A program that is missing, or that others can change, gives unknown and no drain.");
    vec_each (program, &call->missing) {
        add_once(&import->missing, *program);
        if (!call->delegated)
            vec_push(comments,
                     xformat("  this host has no %s: where it is missing, NHC drains and shealth "
                             "says unknown",
                             *program));
    }
}

static void import_line(struct import *import, char *line, unsigned number)
{
    CLEANUP(call_free) struct call call = {.site = import->site, .variables = &import->variables};
    AUTO_STRINGS struct strings comments = {0};
    vec_push(&comments, xformat("line %u: %s", number, line));
    bool is_setting = convert(import, &call, line);
    if (*call.refusal.text) {
        import->refused++;
        vec_push(&comments, xformat("  not carried over: %s", call.refusal.text));
        draft_comment(&import->draft, &comments);
        return;
    }
    if (is_setting) {
        import->settings++;
        strings_add(&comments, "  a variable: filled in where a later line needs it");
        draft_comment(&import->draft, &comments);
        return;
    }
    import->delegated += call.delegated;
    import->native += !call.delegated;
    import->changed += call.notes.count > 0;
    vec_each (note, &call.notes)
        vec_push(&comments, xformat("  %s", *note));
    note_differences(import, &call, &comments);
    vec_each (check, &call.checks)
        draft_add(&import->draft, check,
                  comments.count > 1 && check == call.checks.items ? &comments
                                                                   : &(struct strings){0});
    call.checks.count = 0;
}

static int import_text(struct import *import, const char *path, char *text, struct err *err)
{
    bool ends_well = !*text || line_end(strchr(text, '\0') - 1);
    char *cursor = text + (text_after(text, "\xef\xbb\xbf") ? 3 : 0);
    for (unsigned next_number = 1; *cursor;) {
        unsigned number = next_number;
        char *line = take_line(&cursor, &next_number);
        if (!*line || *line == '#')
            continue;
        if (strlen(line) > MAX_LINE)
            return err_set(err, "%s:%u is longer than %d characters", path, number, MAX_LINE);
        if (!*cursor && !ends_well)
            log_warning("%s:%u has no newline, so NHC has been ignoring it; shealth will not", path,
                        number);
        import_line(import, line, number);
        if (++import->lines > MAX_LINES || import->draft.checks > MAX_LINES)
            return err_set(err, "%s has more than %d active lines or checks", path, MAX_LINES);
        if (import->draft.for_all_nodes > MAX_CHECKS - ROOM_FOR_DEFAULTS)
            return err_set(err, "%s gives each node more than %d checks", path,
                           MAX_CHECKS - ROOM_FOR_DEFAULTS);
    }
    if (!import->lines)
        return err_set(err, "%s has no active line; is it an nhc.conf?", path);
    return 0;
}

static int import_file(struct import *import, const char *path, struct err *err)
{
    size_t length = 0;
    AUTO_FREE char *text =
        file_read(text_is(path, "-") ? "/dev/stdin" : path, MAX_FILE, &length, err);
    if (!text)
        return -1;
    if (strlen(text) != length)
        return err_set(err, "%s holds NUL bytes; if it is UTF-16, save it as UTF-8", path);
    return import_text(import, path, text, err);
}

int command_import_nhc(const struct invocation *invocation)
{
    CLEANUP(import_free) struct import import = {.site = setup_view(invocation->config)};
    checks_free(&import.site->config.checks);
    setup_plan(import.site, NULL);
    struct err err;
    if (import_file(&import, invocation->arguments[0], &err) < 0) {
        log_error("%s", err.text);
        return EXIT_ERROR;
    }
    puts("# Made by shealth import-nhc. The default checks run too, and need no line.\n"
         "# Keys such as Carrier=no and OnEcc=warn keep a check as lenient as NHC's: remove them\n"
         "# to catch more. Change Mode to enforce once `shealth status` shows what you expect.");
    if (import.differences.count)
        puts("#\n# Unlike in NHC:");
    vec_each (difference, &import.differences)
        printf("# - %s\n", *difference);
    puts("Mode=observe");
    draft_print(&import.draft);
    fflush(stdout);
    log_info(
        "%zu active line%s: %zu native, %zu through nhc -e, %zu setting%s, %zu not carried over",
        import.lines, text_plural(import.lines), import.native, import.delegated, import.settings,
        text_plural(import.settings), import.refused);
    if (import.changed)
        log_info("%zu of the converted lines lost or changed a part; the comments say which",
                 import.changed);
    AUTO_FREE char *missing = strings_join(&import.missing, ", ");
    if (*missing)
        log_warning("the checks run programs that this host lacks; the nodes need them: %s",
                    text_clean(missing));
    return 0;
}
