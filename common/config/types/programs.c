/* Processes, units and the site's own programs. */
#include <string.h>

#include "common/config/types.h"
#include "common/text.h"

static const struct key process_keys[] = {
    {"Command", KIND_TEXT, "the program's name or path; a pattern", .required = true},
    {"Match", KIND_REGEX, "its whole command line must fit this too"},
    {"User", KIND_TEXT, "its owner's name or uid; a pattern, such as !(root)"},
    {"Running", KIND_BOOL, "no: there must be no such process", "yes"},
    {0},
};

const struct check_type check_process = {
    .name = "process",
    .help = "a process is running, or is not, as a given user",
    .keys = process_keys,
    .target = "Command",
};

static const struct key unit_keys[] = {
    {"Unit", KIND_TEXT, "such as sshd or scratch.mount", .required = true},
    {"Active", KIND_BOOL, "no: it must not be active", "yes"},
    {0},
};

const struct check_type check_unit = {
    .name = "unit",
    .help = "a systemd unit is active, or is not",
    .keys = unit_keys,
    .target = "Unit",
};

static const struct key stuck_keys[] = {
    {"Max", KIND_COUNT, "how many are tolerated", "0"},
    {0},
};

static void stuck_defaults(const struct setup *setup, struct checks *checks)
{
    (void)setup;
    checks_add(checks, &check_stuck, "Action", "warn", NULL);
}

const struct check_type check_stuck = {
    .name = "stuck",
    .help = "no process is stuck in the kernel after SIGKILL; without a line it only warns",
    .keys = stuck_keys,
    .defaults = stuck_defaults,
};

static const struct key stray_keys[] = {
    {"MinUid", KIND_COUNT, "lower uids are the system's", "1000"},
    {"ExceptUsers", KIND_TEXT, "names or uids that may run anything"},
    {0},
};

const struct check_type check_stray = {
    .name = "stray",
    .help = "no user has a process that belongs to no job",
    .keys = stray_keys,
};

static const struct key command_keys[] = {
    {"Run", KIND_TEXT, "a program and its arguments, which '...' may quote", .required = true},
    {"User", KIND_TEXT, "run it as this user"},
    {"Environment", KIND_TEXT,
     "NAME=value words to add to its clean environment; PATH finds it too"},
    {"Exit", KIND_COUNT, "any other status fails; by default 0 ok, 1 warn, 2 fail, else unknown"},
    {"Contains", KIND_REGEX, "some line of its standard output must fit"},
    {"Lacks", KIND_REGEX, "no line of it may fit"},
    {"IdleOnly", KIND_BOOL, "yes: not while jobs run; the last result stands", "no"},
    {"Lock", KIND_TEXT, "commands with the same word here take turns, within their Timeout"},
    {"Better", KIND_CHOICE, "compares its performance data with its peers'", NULL, "higher,lower"},
    {"Tolerance", KIND_PERCENT, "how much worse than its peers is still alike", "5%"},
    {"OnOutlier", KIND_CHOICE, "what the odd one out gets", "warn", "warn,drain,off"},
    {0},
};

static bool split_words(const char *text, struct strings *words)
{
    AUTO_FREE char *word = xstrdup(text);
    while (*(text += strspn(text, " \t"))) {
        char *out = word;
        bool quoted = false;
        for (; *text && (quoted || !strchr(" \t", *text)); text++) {
            if (*text == '\'')
                quoted = !quoted;
            else
                *out++ = *text == '\\' && !quoted && text[1] ? *++text : *text;
        }
        if (quoted)
            return false;
        vec_push(words, xstrndup(word, (size_t)(out - word)));
    }
    return true;
}

int command_environment(const struct check *check, struct strings *pairs, struct err *err)
{
    if (!split_words(check_text(check, "Environment") ?: "", pairs))
        return err_set(err, "Environment: a ' is not closed");
    vec_each (pair, pairs)
        if (**pair == '=' || !strchr(*pair, '='))
            return err_set(err, "Environment: '%.40s' is not NAME=value", *pair);
    return 0;
}

int command_split(const char *text, struct strings *words, struct err *err)
{
    if (!split_words(text, words))
        return err_set(err, "Run: a ' is not closed");
    if (!words->count || !**words->items || (**words->items != '/' && strchr(*words->items, '/')))
        return err_set(err, "Run: the program must be an absolute path, or a name alone");
    return 0;
}

static int validate_comparison(const struct check *check, struct err *err)
{
    const struct value *on_outlier = check_value(check, "OnOutlier");
    if (!check_text(check, "Better") && (on_outlier->line || check_value(check, "Tolerance")->line))
        return err_set(err, "Tolerance and OnOutlier need Better=higher or Better=lower");
    if (text_is(on_outlier->text, "drain") && text_is(check_text(check, "Action"), "warn"))
        return err_set(err, "OnOutlier=drain contradicts Action=warn");
    return 0;
}

static int validate_command(const struct check *check, struct err *err)
{
    AUTO_STRINGS struct strings words = {0};
    if (check_value(check, "Exit")->number > UINT8_MAX)
        return err_set(err, "Exit: a status is at most 255");
    AUTO_STRINGS struct strings pairs = {0};
    if (command_environment(check, &pairs, err) < 0 || validate_comparison(check, err) < 0)
        return -1;
    return command_split(check_text(check, "Run"), &words, err);
}

const struct check_type check_command = {
    .name = "command",
    .help = "a site's script or a Nagios plugin",
    .keys = command_keys,
    .target = "Run",
    .validate = validate_command,
};
