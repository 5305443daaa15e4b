/* check_cmd_*, a site's programs, and the lines that only NHC can run: the command check. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/nhc/builtins.h"
#include "common/text.h"

/* They steer NHC itself, and mean nothing to a check. */
#define DRIVER_VARIABLES \
    "HOSTNAME,HOSTNAME_S,MARK_OFFLINE,DEBUG,VERBOSE,SILENT,TS,LOGFILE,NHC_CHECK_ALL,DETACHED_MODE"
#define BUILTIN_VARIABLES                                           \
    "TIMEOUT,NHC_RM,DF_FLAGS,DFI_FLAGS,MAX_SYS_UID,NHC_AUTH_USERS," \
    "MCELOG_MAX_CORRECTED_RATE,MCELOG_MAX_UNCORRECTED_RATE"
enum { USUAL_INTERVAL = 300, DAY_SECONDS = 86400 };

static char *quoted_words(char *const *words, size_t count)
{
    AUTO_STRINGS struct strings quoted = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&quoted, shell_quote(words[i]));
    return strings_join(&quoted, " ");
}

/* As often as Slurm runs NHC now. */
static void set_interval(struct call *call)
{
    long seconds = slurm_conf_number(&call->site->slurm, "HealthCheckInterval", 0);
    call_set(call, "Interval", "%lds", seconds > 0 ? MIN(seconds, DAY_SECONDS) : USUAL_INTERVAL);
}

static bool nhc_runs_beside_jobs(const struct slurm_conf *slurm)
{
    const char *states = slurm_conf_get(slurm, "HealthCheckNodeState", "ANY");
    return slurm_conf_number(slurm, "HealthCheckInterval", 0) > 0 &&
           (!strcasestr(states, "IDLE") || strcasestr(states, "ANY") ||
            strcasestr(states, "ALLOC") || strcasestr(states, "MIXED"));
}

/* A site's check may be a benchmark, which a job or another check would upset. NHC runs one at a
 * time, with one deadline for all that is usually set outside nhc.conf. */
static void add_site_check(struct call *call, const char *name, const char *run)
{
    double timeout = strtod(shell_value(call->variables, call->target, "TIMEOUT") ?: "0", NULL);
    call_add(call, &check_command, "Name", name, "Run", run, "Exit", "0", "Lock", "nhc", "IdleOnly",
             nhc_runs_beside_jobs(&call->site->slurm) ? "no" : "yes", NULL);
    set_interval(call);
    call_set(call, "Timeout", "%.0fs", MIN(MAX(timeout, 2 * USUAL_INTERVAL), DAY_SECONDS));
}

static void look_for(struct call *call, const char *program)
{
    const char *path = call_variable(call, "PATH") ?: "";
    AUTO_STRINGS struct strings directories = {0};
    strings_split(&directories, *program == '/' ? "/" : path, ":");
    vec_each (directory, &directories) {
        AUTO_FREE char *file = xformat("%s/%s", *directory, program);
        if (access(file, X_OK) == 0)
            return;
    }
    if (!strings_have(&call->missing, program))
        strings_add(&call->missing, program);
}

static void add_assignment(struct strings *statements, const char *name, const char *value)
{
    AUTO_FREE char *quoted = shell_quote(value);
    vec_push(statements, xformat("export %s=%s;", name, quoted));
}

void delegate(struct call *call)
{
    const struct strings *words = &call->words.all;
    AUTO_STRINGS struct strings statements = {0};
    vec_each (variable, call->variables) {
        if (variable != shell_find(call->variables, variable->name) ||
            text_list_has(DRIVER_VARIABLES, variable->name))
            continue;
        const char *value = call_variable(call, variable->name);
        if (value)
            add_assignment(&statements, variable->name, value);
    }
    for (size_t i = 0; i < call->first; i++) {
        AUTO_FREE char *name = xstrndup(words->items[i], shell_assignment(words->items[i]));
        add_assignment(&statements, name, words->items[i] + strlen(name) + 1);
    }
    vec_push(&statements, quoted_words(words->items + call->first, words->count - call->first));
    AUTO_FREE char *line = strings_join(&statements, " ");
    AUTO_FREE char *quoted = shell_quote(line);
    AUTO_FREE char *run = xformat("nhc -e %s", quoted);
    add_site_check(call, text_after(call->name, "check_") ?: basename(call->name), run);
    look_for(call, "nhc");
    call->delegated = true;
}

/* A command check starts from a clean environment. */
static void set_environment(struct call *call)
{
    AUTO_STRINGS struct strings pairs = {0};
    vec_each (variable, call->variables) {
        if (variable != shell_find(call->variables, variable->name) ||
            text_list_has(DRIVER_VARIABLES "," BUILTIN_VARIABLES, variable->name) ||
            !shell_exports(call->variables, variable->name))
            continue;
        const char *value = call_variable(call, variable->name);
        if (value)
            vec_push(&pairs, xformat("%s=%s", variable->name, value));
    }
    for (size_t i = 0; i < call->first; i++)
        if (!strings_have(&pairs, call->words.all.items[i]))
            strings_add(&pairs, call->words.all.items[i]);
    AUTO_FREE char *text = quoted_words(pairs.items, pairs.count);
    if (pairs.count)
        call_set(call, "Environment", "%s", text);
}

void convert_program(struct call *call)
{
    const struct strings *words = &call->words.all;
    AUTO_FREE char *run = quoted_words(words->items + call->first, words->count - call->first);
    add_site_check(call, basename(call->name), run);
    set_environment(call);
    look_for(call, call->name);
}

void add_command(struct call *call, const struct strings *words, const char *status,
                 const char *seconds)
{
    AUTO_FREE char *run = quoted_words(words->items, words->count);
    call_add(call, &check_command, "Name", basename(*words->items), "Run", run, "Exit", status,
             NULL);
    call_set(call, "Timeout", "%ss", seconds);
    set_interval(call);
    set_environment(call);
    look_for(call, *words->items);
}

static void add_matches(struct call *call, const struct strings *words)
{
    const char *status = call_option(call, 'r') ?: "0", *seconds = call_option(call, 't') ?: "5";
    vec_each (option, &call->options)
        if (option->letter == 'm') {
            add_command(call, words, status, seconds);
            call_set_match(call, option->value);
        }
    if (!call->checks.count)
        add_command(call, words, status, seconds);
    if (call_has_option(call, "MO"))
        call_note(call, "left out: -M and -O; shealth words the message itself");
}

static void read_command(const struct call *call, struct strings *words)
{
    /* A whole command in quotes is split, as its author meant. */
    const char *whole = call_option(call, 'e');
    if (!whole && call_operand_count(call) == 1)
        whole = call_operand(call, 0);
    strings_split(words, whole ?: "", " ");
    for (size_t i = 0; !whole && i < call_operand_count(call); i++)
        strings_add(words, call_operand(call, i) ?: "");
}

void convert_command(struct call *call)
{
    AUTO_STRINGS struct strings words = {0};
    read_command(call, &words);
    if (words.count)
        add_matches(call, &words);
}

void convert_dmesg(struct call *call)
{
    AUTO_STRINGS struct strings words = {0};
    read_command(call, &words);
    if (!words.count)
        strings_add(&words, "dmesg");
    add_matches(call, &words);
}

void convert_ping(struct call *call)
{
    const char *deadline = call_option(call, 'w') ?: "1";
    AUTO_FREE char *seconds = xformat("%.0f", MIN(strtod(deadline, NULL), DAY_SECONDS) + 5);
    for (size_t i = 0; i < call_operand_count(call); i++) {
        AUTO_STRINGS struct strings words = {0};
        strings_split(&words, "ping -q -n", " ");
        for (const char *letter = "IisWtcw"; *letter; letter++) {
            const char *fallback = *letter == 't' ? "2" : strchr("cw", *letter) ? "1" : NULL;
            const char *value = call_option(call, *letter) ?: fallback;
            if (value)
                vec_push(&words, xformat("-%c%s", *letter, value));
        }
        strings_add(&words, call_operand(call, i) ?: "");
        add_command(call, &words, "0", seconds);
        call_set(call, "Name", "ping-%s", words.items[words.count - 1]);
    }
}
