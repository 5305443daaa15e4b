#include "common/config/check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

enum { HASH_SIZE = sizeof "...0123456789abcdef" };

const struct key check_common_keys[] = {
    {"Name", KIND_TEXT, "names the check TYPE:NAME"},
    {"Nodes", KIND_NODES, "only on these nodes: a host list, names with * and ?, or /REGEX/"},
    {"ExceptNodes", KIND_NODES, "not on these nodes"},
    {"Partitions", KIND_TEXT, "only on nodes in one of these partitions"},
    {"Features", KIND_TEXT, "only on nodes with one of these features in slurm.conf"},
    {"Action", KIND_CHOICE, "what a failure does", "drain", "drain,warn,off"},
    {"Interval", KIND_PERIOD, "overrides the file's Interval"},
    {"Timeout", KIND_PERIOD, "overrides the file's Timeout"},
    {"Grace", KIND_DURATION, "overrides the file's Grace"},
    {"OnIncident", KIND_CHOICE, "overrides the file's OnIncident", NULL, "hold,drain"},
    {"Mode", KIND_CHOICE, "overrides the file's Mode", NULL, "observe,enforce"},
    {"When", KIND_CHOICE, "resume makes it a test before a drained node returns", "always",
     "always,resume"},
    {"AfterAny", KIND_BOOL, "that test also follows a drain for want of space", "no"},
    {"Repair", KIND_CHOICE, "reboot a node that this has drained", "none", "none,reboot"},
    {0},
};

void check_init(struct check *check, const struct check_type *type)
{
    *check = (struct check){.type = type};
    values_declare(&check->values, type->keys);
    values_declare(&check->values, check_common_keys);
}

void check_name(struct check *check)
{
    const char *target = check_text(check, "Name");
    if (!target && check->type->target)
        target = check_text(check, check->type->target);
    AUTO_FREE char *name = xformat(target ? "%s:%s" : "%s", check->type->name, target);
    /* Cut alone, two names that differ late would be one, and the second replace the first. */
    if (strlen(name) >= CHECK_NAME_SIZE)
        text_format(name + CHECK_NAME_SIZE - HASH_SIZE, HASH_SIZE, "...%016" PRIx64,
                    text_hash(0, name));
    xreplace(&check->name, text_clean(name));
}

void check_free(struct check *check)
{
    free(check->name);
    values_free(&check->values);
}

void checks_add(struct checks *checks, const struct check_type *type, ...)
{
    struct check check;
    struct err err;
    bool valid = true;
    check_init(&check, type);
    va_list args;
    va_start(args, type);
    for (const char *key = NULL; (key = va_arg(args, const char *));) {
        const char *text = va_arg(args, const char *);
        valid = valid && (!text || values_set(&check.values, key, text, NULL, &err) == 0);
    }
    va_end(args);
    check_name(&check);
    /* Defaults come from other programs' files, which may hold what is no path at all. */
    if (valid)
        checks_put(checks, &check);
    else
        check_free(&check);
}

void checks_put(struct checks *checks, struct check *check)
{
    vec_each (old, checks)
        if (text_is(old->name, check->name)) {
            check_free(old);
            *old = *check;
            return;
        }
    vec_push(checks, *check);
}

void checks_free(struct checks *checks)
{
    vec_each (check, checks)
        check_free(check);
    free(checks->items);
    *checks = (struct checks){0};
}

const struct value *check_value(const struct check *check, const char *key)
{
    return values_get(&check->values, key);
}

const char *check_text(const struct check *check, const char *key)
{
    return check_value(check, key)->text;
}

bool check_flag(const struct check *check, const char *key)
{
    return check_value(check, key)->number != 0;
}

enum mode mode_of(const struct values *values)
{
    const struct value *mode = values_get(values, "Mode");
    return !mode->text ? MODE_UNSET : mode->number != 0 ? MODE_ENFORCE : MODE_OBSERVE;
}

bool check_name_matches(const char *pattern, const char *name)
{
    const char *rest = text_after(name, pattern);
    return rest && (!*rest || (*rest == ':' && !strchr(pattern, ':')));
}

bool check_has_selector(const struct check *check)
{
    return check_text(check, "Nodes") || check_text(check, "ExceptNodes") ||
           check_text(check, "Partitions") || check_text(check, "Features");
}
