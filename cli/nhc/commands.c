/* check_cmd_*, a site's programs, and the lines that only NHC can run: the command check. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/nhc/builtins.h"
#include "common/text.h"

/* They steer NHC itself, and mean nothing to a check. */
#define DRIVER_VARIABLES \
    "HOSTNAME,HOSTNAME_S,MARK_OFFLINE,DEBUG,VERBOSE,SILENT,TS,LOGFILE,NHC_CHECK_ALL,DETACHED_MODE"
#define BUILTIN_VARIABLES "TIMEOUT,NHC_RM,DF_FLAGS,DFI_FLAGS,MAX_SYS_UID,NHC_AUTH_USERS"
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
        const char *value = shell_value(call->variables, call->target, variable->name);
        AUTO_FREE char *cause = xformat("it may need $%s, which was left out", variable->name);
        if (value)
            add_assignment(&statements, variable->name, value);
        else
            call_warn_only(call, cause);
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
    call->delegated = true;
}

/* A command check has a clean environment. */
static bool needs_environment(const struct call *call)
{
    vec_each (variable, call->variables)
        if ((variable->exported || text_is(variable->name, "PATH")) &&
            !text_list_has(DRIVER_VARIABLES "," BUILTIN_VARIABLES, variable->name))
            return true;
    return call->first > 0;
}

void convert_program(struct call *call)
{
    AUTO_FREE char *run = quoted_words(call->words.all.items, call->words.all.count);
    if (needs_environment(call))
        delegate(call);
    else
        add_site_check(call, basename(call->name), run);
}

static void add_command(struct call *call, const struct strings *words)
{
    AUTO_FREE char *run = quoted_words(words->items, words->count);
    call_add(call, &check_command, "Name", basename(*words->items), "Run", run, "Exit",
             call_option(call, 'r') ?: "0", NULL);
    call_set(call, "Timeout", "%ss", call_option(call, 't') ?: "5");
    set_interval(call);
}

void convert_command(struct call *call)
{
    /* A whole command in quotes is split, as its author meant. */
    const char *whole = call_option(call, 'e');
    if (!whole && call_operand_count(call) == 1)
        whole = call_operand(call, 0);
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, whole ?: "", " ");
    for (size_t i = 0; !whole && i < call_operand_count(call); i++)
        strings_add(&words, call_operand(call, i) ?: "");
    if (!words.count)
        return;
    if (needs_environment(call)) {
        delegate(call);
        return;
    }
    vec_each (option, &call->options)
        if (option->letter == 'm') {
            add_command(call, &words);
            call_set_match(call, option->value);
        }
    if (!call->checks.count)
        add_command(call, &words);
    if (call_has_option(call, "MO"))
        call_note(call, "left out: -M and -O; shealth words the message itself");
}
