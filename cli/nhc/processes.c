/* check_ps_*: the process and stray checks. */
#include <stdlib.h>
#include <string.h>

#include "cli/nhc/builtins.h"
#include "cli/nhc/match.h"
#include "common/text.h"

static void set_user(struct call *call, const char *match)
{
    AUTO_FREE char *pattern = match ? match_to_glob(match) : NULL;
    if (pattern)
        call_set(call, "User", "%s", pattern);
    else if (match)
        call_refuse(call, "no pattern was found for the user %s", match);
}

/* NHC looks at the first word of a command line, or with -f at all of it. A process that must
 * run may be found more loosely than that, but not one that must not. */
static void set_program(struct call *call, const char *match, bool must_run)
{
    bool whole_line = call_option(call, 'f'), is_regex = match_is_regex(match);
    if (*match != '!' && !is_regex && !whole_line && must_run) {
        call_set(call, "Command", "%s", match);
        return;
    }
    AUTO_FREE char *regex = *match == '!' ? NULL : match_to_regex(match, whole_line ? "." : "[^ ]");
    char *anchor = regex && !whole_line ? strchr(regex, '$') : NULL;
    if (!regex || (anchor && anchor[1]) || (is_regex && !whole_line && !must_run)) {
        call_refuse(call, "no Match= was found for %s", match);
        return;
    }
    if (anchor)
        *anchor = '\0';
    call_set(call, "Command", "*");
    call_set(call, "Match", "%s%s", regex, anchor ? "( |$)" : "");
}

void convert_service(struct call *call)
{
    const char *service = call_operand(call, 0);
    if (!service)
        return;
    bool must_run = !call_has_option(call, "skE");
    AUTO_FREE char *suffix = xformat("*%s", call_option(call, 'd') ?: service);
    call_add(call, &check_process, "Name", service, "Running", must_run ? "yes" : "no", NULL);
    set_program(call, call_option(call, 'm') ?: suffix, must_run);
    set_user(call, call_option(call, 'u'));
    if (call_has_option(call, "vV") && call_has_option(call, "ESckers"))
        call_warn_only(call, "NHC passes once its repair has worked");
}

void convert_daemon(struct call *call)
{
    const char *name = call_operand(call, 0), *arguments = call_operand(call, 2);
    if (!name)
        return;
    AUTO_FREE char *text = xformat("%s%s%s", name, arguments ? " " : "", arguments ?: "");
    AUTO_FREE char *regex = match_literal(text);
    call_add(call, &check_process, "Name", name, "Command", "*", "Match", regex, "Running",
             text_is(call->name, "check_ps_daemon") ? "yes" : "no", NULL);
    set_user(call, call_operand(call, 1));
}

void convert_stray(struct call *call)
{
    const char *highest = shell_value(call->variables, call->target, "MAX_SYS_UID");
    const char *allowed = shell_value(call->variables, call->target, "NHC_AUTH_USERS");
    call_add(call, &check_stray, "ExceptUsers", allowed && *allowed ? allowed : NULL, NULL);
    if (highest && strtod(highest, NULL) >= 1000)
        call_set(call, "MinUid", "%.0f", strtod(highest, NULL) + 1);
    else if (highest && strtod(highest, NULL) < 999)
        call_note(call, "uids under 1000 are spared, whatever MAX_SYS_UID says; see MinUid=");
    bool dies = !call_operand_count(call);
    for (size_t i = 0; i < call_operand_count(call); i++) {
        dies |= text_is(call_operand(call, i), "die");
        if (text_is(call_operand(call, i), "kill"))
            call_note(call, "left out: kill, since shealth kills nothing");
    }
    if (!dies)
        call_warn_only(call, "without die, NHC does not drain");
    else if (call->options.count || (!allowed && shell_find(call->variables, "NHC_AUTH_USERS")) ||
             (!highest && shell_find(call->variables, "MAX_SYS_UID")))
        call_warn_only(call, "its exemptions were left out; see ExceptUsers=");
    else if (strstr(call->name, "unauth"))
        call_warn_only(call, "NHC spares any process of a user who has a job here");
}
