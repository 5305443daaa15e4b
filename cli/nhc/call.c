#include "cli/nhc/call.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/nhc/draft.h"
#include "cli/nhc/match.h"
#include "common/text.h"
#include "common/units.h"

const char *call_option(const struct call *call, char letter)
{
    const char *value = NULL;
    vec_each (option, &call->options)
        if (option->letter == letter)
            value = option->value;
    return value;
}

bool call_has_option(const struct call *call, const char *letters)
{
    vec_each (option, &call->options)
        if (strchr(letters, option->letter))
            return true;
    return false;
}

size_t call_operand_count(const struct call *call)
{
    return call->words.all.count - call->operands;
}

const char *call_operand(const struct call *call, size_t position)
{
    if (position >= call_operand_count(call))
        return NULL;
    const char *word = call->words.all.items[call->operands + position];
    return *word ? word : NULL;
}

const char *call_variable(struct call *call, const char *name)
{
    for (size_t i = call->first; i-- > 0;) {
        const char *value = text_after(call->words.all.items[i], name);
        if (value && *value == '=')
            return value + 1;
    }
    const char *value = shell_value(call->variables, call->target, name);
    AUTO_FREE char *cause = xformat("it may need $%s, which was left out", name);
    if (!value && shell_find(call->variables, name))
        call_warn_only(call, cause);
    return value;
}

static PRINTF(1, 0) char *format_list(const char *format, va_list args)
{
    char *text = NULL;
    return must(vasprintf(&text, format, args) < 0 ? NULL : text);
}

void call_set(struct call *call, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = format_list(format, args);
    va_end(args);
    if (!*call->refusal.text)
        draft_set(&call->checks.items[call->checks.count - 1], key, text, &call->refusal);
}

void call_add(struct call *call, const struct check_type *type, ...)
{
    struct check check;
    check_init(&check, type);
    vec_push(&call->checks, check);
    va_list args;
    va_start(args, type);
    for (const char *key = NULL; (key = va_arg(args, const char *));) {
        const char *text = va_arg(args, const char *);
        if (text)
            call_set(call, key, "%s", text);
    }
    va_end(args);
}

void call_set_match(struct call *call, const char *match)
{
    bool negated = *match == '!';
    AUTO_FREE char *regex = match_to_regex(match + negated, ".");
    if (regex)
        call_set(call, negated ? "Lacks" : "Contains", "%s", regex);
    else
        call_refuse(call, "no regular expression was found for %s", match);
}

void call_set_size(struct call *call, const char *key, double bytes)
{
    const char *unit = "KMGT";
    uint64_t count = bytes > 0 && bytes < 0x1p62 ? (uint64_t)bytes / 1024 : 0;
    for (; count && count % 1024 == 0 && unit[1]; unit++)
        count /= 1024;
    call_set(call, key, "%llu%.*s", (unsigned long long)count, count != 0, unit);
}

double call_size(struct call *call, const char *text)
{
    if (!text) {
        call_refuse(call, "a size is missing");
        return 0;
    }
    int digits = (int)strspn(text, "0123456789");
    const char *unit = text + digits;
    bool kilobytes = !*unit || text_list_has("b", unit);
    AUTO_FREE char *size = kilobytes ? xformat("%.*sK", digits, text) : xstrdup(text);
    double bytes = 0;
    struct err err;
    if (units_parse(size, UNIT_BYTES, &bytes, &err) < 0)
        call_refuse(call, "%s", err.text);
    else if (!kilobytes && !text_list_has("k,m,g,t,p,kb,mb,gb,tb,pb", unit))
        call_warn_only(call, "NHC cannot read this size, so the limit was never in force");
    return bytes;
}

void call_note(struct call *call, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *note = format_list(format, args);
    va_end(args);
    if (!strings_have(&call->notes, note))
        strings_add(&call->notes, note);
}

void call_warn_only(struct call *call, const char *cause)
{
    call->warn_only = true;
    call_note(call, "Action=warn: %s", cause);
}

void call_refuse(struct call *call, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!*call->refusal.text)
        vsnprintf(call->refusal.text, sizeof call->refusal.text, format, args);
    va_end(args);
}

void call_free(struct call *call)
{
    strings_free(&call->words.all);
    free(call->options.items);
    checks_free(&call->checks);
    strings_free(&call->notes);
    strings_free(&call->missing);
}
