#include "cli/nhc/draft.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

/* Marks the values that were set. */
static const struct kv_line imported;

/* What would drain by default, though no line of NHC's asked for it. */
static const struct {
    const char *type, *key, *value;
} unasked[] = {
    {"disk", "MinFree", "0"},      {"disk", "MinInodes", "0"}, {"memory", "OnEcc", "warn"},
    {"gpu", "OnEcc", "warn"},      {"gpu", "OnRemap", "warn"}, {"gpu", "OnRecovery", "warn"},
    {"gpu", "OnSlowdown", "warn"}, {"link", "Carrier", "no"},  {"infiniband", "OnFlaps", "warn"},
};

static bool needs_quotes(const char *text)
{
    return strchr(text, ' ') || *text == '"' || *text == '\'' || (unsigned char)*text > '~';
}

int draft_set(struct check *check, const char *key, const char *text, struct err *err)
{
    AUTO_FREE char *clean = text_clean(xstrdup(text));
    if (!text_is(clean, text))
        return err_set(err, "it holds a control character, or is not UTF-8");
    if (needs_quotes(text) && strchr(text, '"'))
        return err_set(err, "%s= cannot hold both a blank and a \"; use a script", key);
    return values_set(&check->values, key, text, &imported, err);
}

static bool can_merge(const struct check *a, const struct check *b)
{
    for (size_t i = 0; i < a->values.count; i++) {
        const struct value *x = &a->values.items[i], *y = &b->values.items[i];
        /* All keys of a process check describe one process. */
        bool even_unset = text_list_has("Nodes,ExceptNodes,Action", x->key->name) ||
                          text_is(a->type->name, "process");
        if ((even_unset || (x->line && y->line)) && !text_is(x->text, y->text))
            return false;
    }
    return true;
}

static void add_comments(struct entry *entry, const struct strings *comments)
{
    vec_each (comment, comments)
        strings_add(&entry->comments, *comment);
}

static bool has_namesake(const struct draft *draft, const struct check *check)
{
    vec_each (entry, &draft->entries)
        if (&entry->check != check && text_is(entry->check.name, check->name))
            return true;
    return false;
}

static void number(struct check *check, const char *plain_name, size_t position)
{
    const char *target = strchr(plain_name, ':');
    AUTO_FREE char *name =
        xformat("%.200s%s%zu", target ? target + 1 : "", target ? "-" : "", position);
    struct err cannot_fail;
    if (needs_quotes(name))
        for (char *quote; (quote = strchr(name, '"'));)
            *quote = '\'';
    values_set(&check->values, "Name", text_clean(name), &imported, &cannot_fail);
    check_name(check);
}

void draft_add(struct draft *draft, struct check *check, const struct strings *comments)
{
    check_name(check);
    vec_each (entry, &draft->entries)
        if (text_is(entry->plain_name, check->name) && can_merge(&entry->check, check)) {
            values_overlay(&entry->check.values, &check->values);
            add_comments(entry, comments);
            check_free(check);
            return;
        }
    struct entry entry = {.check = *check, .plain_name = xstrdup(check->name)};
    add_comments(&entry, comments);
    vec_push(&draft->entries, entry);
    draft->checks++;
    draft->for_all_nodes += !check_text(check, "Nodes");
}

void draft_comment(struct draft *draft, const struct strings *comments)
{
    struct entry entry = {0};
    add_comments(&entry, comments);
    vec_push(&draft->entries, entry);
}

static void print_value(const struct value *value)
{
    const char *quote = needs_quotes(value->text) ? "\"" : "";
    printf(" %s=%s", value->key->name, quote);
    for (const char *s = value->text; *s; s++)
        printf("%s%c", *s == '#' || *s == '\\' ? "\\" : "", *s);
    fputs(quote, stdout);
}

static bool goes_without_saying(const struct check *check, const struct value *value)
{
    /* With Lacks alone, a file may be missing. */
    return text_is(value->text, value->key->fallback) &&
           !(text_is(value->key->name, "Exists") && check_text(check, "Lacks"));
}

static void print_check(struct check *check)
{
    struct err cannot_fail;
    for (size_t i = 0; i < LENGTH(unasked); i++)
        if (text_is(unasked[i].type, check->type->name) &&
            !check_value(check, unasked[i].key)->line)
            draft_set(check, unasked[i].key, unasked[i].value, &cannot_fail);
    printf("Check=%s", check->type->name);
    if (check_text(check, "Name"))
        print_value(check_value(check, "Name"));
    vec_each (value, &check->values)
        if (value->line && !goes_without_saying(check, value) && !text_is(value->key->name, "Name"))
            print_value(value);
    putchar('\n');
}

static void make_names_distinct(struct draft *draft)
{
    vec_each (entry, &draft->entries) {
        size_t position = 1;
        for (const struct entry *earlier = draft->entries.items; earlier < entry; earlier++)
            position += entry->plain_name && text_is(earlier->plain_name, entry->plain_name);
        for (bool clash = position > 1; clash; position++) {
            number(&entry->check, entry->plain_name, position);
            clash = has_namesake(draft, &entry->check);
        }
    }
}

void draft_print(struct draft *draft)
{
    make_names_distinct(draft);
    const struct entry *previous = NULL;
    vec_each (entry, &draft->entries) {
        if (!previous || previous->check.type != entry->check.type || entry->comments.count ||
            previous->comments.count)
            putchar('\n');
        vec_each (comment, &entry->comments)
            printf("# %s\n", text_clean(*comment));
        if (entry->check.type)
            print_check(&entry->check);
        previous = entry;
    }
}

void draft_free(struct draft *draft)
{
    vec_each (entry, &draft->entries) {
        check_free(&entry->check);
        free(entry->plain_name);
        strings_free(&entry->comments);
    }
    free(draft->entries.items);
}
