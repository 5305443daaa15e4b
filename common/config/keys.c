#include "common/config/keys.h"

#include <assert.h>
#include <ctype.h>
#include <fnmatch.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"

enum { MAX_REGEX_LENGTH = 1024, MAX_REGEX_EXPANSION = 4096 };

static const struct {
    const char *syntax;
    enum unit unit;
    bool takes_percent;
} kinds[] = {
    [KIND_TEXT] = {"text"},
    [KIND_PATH] = {"path"},
    [KIND_BOOL] = {"yes|no"},
    [KIND_CHOICE] = {NULL},
    [KIND_NUMBER] = {"number", UNIT_NONE},
    [KIND_COUNT] = {"count", UNIT_COUNT},
    [KIND_COUNT_OR_PERCENT] = {"count|N%", UNIT_COUNT, true},
    [KIND_PERCENT] = {"N%", UNIT_NONE, true},
    [KIND_PORT] = {"port", UNIT_COUNT},
    [KIND_LISTEN] = {"[address:]port"},
    [KIND_URL] = {"url"},
    [KIND_SIZE] = {"size", UNIT_BYTES},
    [KIND_SIZE_OR_PERCENT] = {"size|N%", UNIT_BYTES, true},
    [KIND_DURATION] = {"duration", UNIT_DURATION},
    [KIND_PERIOD] = {"duration", UNIT_DURATION},
    [KIND_DURATION_OR_NEVER] = {"duration|never", UNIT_DURATION},
    [KIND_NODES] = {"nodes"},
    [KIND_REGEX] = {"regex"},
};

const char *key_syntax(const struct key *key)
{
    return key->kind == KIND_CHOICE ? key->choices : kinds[key->kind].syntax;
}

static int parse_path(char *path, struct err *err)
{
    if (*path != '/')
        return err_set(err, "'%.60s' is not an absolute path", path);
    char *out = path + 1;
    for (const char *in = out; *in; in++)
        if (*in != '/' || out[-1] != '/')
            *out++ = *in;
    out[out > path + 1 && out[-1] == '/' ? -1 : 0] = '\0';
    return 0;
}

static int parse_bool(struct value *value, struct err *err)
{
    value->number = text_list_has("yes,true,on,1", value->text);
    if (value->number == 0 && !text_list_has("no,false,off,0", value->text))
        return err_set(err, "'%.40s' is neither yes nor no", value->text);
    return 0;
}

static int parse_choice(struct value *value, struct err *err)
{
    AUTO_STRINGS struct strings choices = {0};
    struct spelling spelling = {.typed = value->text};
    strings_split(&choices, value->key->choices, ",");
    vec_each (choice, &choices) {
        if (strcasecmp(*choice, value->text) == 0) {
            value->number = (double)(choice - choices.items);
            xreplace(&value->text, *choice);
            return 0;
        }
        spelling_offer(&spelling, *choice);
    }
    return err_set(err, "'%.40s' is not one of %s; did you mean %s?", value->text,
                   value->key->choices, spelling.best);
}

static int parse_quantity(struct value *value, struct err *err)
{
    enum kind kind = value->key->kind;
    AUTO_FREE char *text = xstrdup(value->text);
    char *last = strchr(text, '\0') - 1;
    if (kind == KIND_DURATION_OR_NEVER && strcasecmp(text, "never") == 0) {
        value->number = (double)FOREVER;
        return 0;
    }
    value->percent = kinds[kind].takes_percent && *last == '%';
    if (value->percent)
        *last = '\0';
    if (units_parse(text, value->percent ? UNIT_NONE : kinds[kind].unit, &value->number, err) < 0)
        return -1;
    if (kind == KIND_PERCENT && !value->percent)
        return err_set(err, "'%.40s' is not a percentage, such as 5%%", text);
    if (value->percent && value->number > 100)
        return err_set(err, "'%s' is more than 100%%", value->text);
    if (kind == KIND_PORT && (value->number < 1 || value->number > UINT16_MAX))
        return err_set(err, "'%s' is not a port from 1 to 65535", text);
    if (kind == KIND_PERIOD && (value->number < 100 || value->number > DAY))
        return err_set(err, "'%s' is not between 100ms and 1d", text);
    return 0;
}

static int parse_listen(struct value *value, struct err *err)
{
    char *colon = strrchr(value->text, ':');
    struct value port = {&(struct key){.kind = KIND_PORT}, colon ? colon + 1 : value->text};
    if (!*port.text || parse_quantity(&port, err) < 0)
        return err_set(err, "'%.60s' is neither PORT nor ADDRESS:PORT", value->text);
    value->number = port.number;
    return 0;
}

static int parse_url(char *url, struct err *err)
{
    for (char *at = url; *at && *at != ':'; at++)
        *at = (char)tolower((unsigned char)*at);
    const char *host = text_after(url, "http://") ?: text_after(url, "https://");
    if (host && memchr(host, '@', strcspn(host, "/")))
        return err_set(err, "a password does not belong in this file, which every user can read");
    if (host ? *host : text_after(url, "unix:/") != NULL)
        return 0;
    return err_set(err, "'%.60s' does not start with http://, https:// or unix:/", url);
}

/* regcomp copies what {N} and + repeat, so a few nested ones could take all memory. */
static bool regex_explodes(const char *pattern)
{
    double copies = 1;
    for (const char *s = pattern; *s; s++) {
        if (*s == '{') {
            const char *bound = s + 1 + strspn(s + 1, "0123456789");
            double most = strtod(*bound == ',' && bound[1] != '}' ? bound + 1 : s + 1, NULL);
            copies *= s > pattern && strchr(")}+*?", s[-1]) ? most + 1 : 1;
            if (most > MAX_REGEX_EXPANSION)
                return true;
        } else if (strchr("+*?", *s) && s > pattern && strchr(")}+*?", s[-1])) {
            copies *= 2;
        }
    }
    return copies > MAX_REGEX_EXPANSION;
}

static int compile_regex(regex_t *regex, const char *pattern, size_t length, struct err *err)
{
    AUTO_FREE char *text = xstrndup(pattern, length);
    if (length > MAX_REGEX_LENGTH || regex_explodes(text))
        return err_set(err, "the regular expression is too long or repeats too much");
    int code = regcomp(regex, text, REG_EXTENDED | REG_NOSUB);
    if (code == 0)
        return 0;
    char cause[128];
    regerror(code, regex, cause, sizeof cause);
    return err_set(err, "'%.60s' is not a regular expression: %s", text, cause);
}

static int validate_regex(const char *pattern, size_t length, struct err *err)
{
    regex_t regex;
    if (compile_regex(&regex, pattern, length, err) < 0)
        return -1;
    regfree(&regex);
    return 0;
}

static bool is_slashed(const char *text)
{
    return strlen(text) > 2 && *text == '/' && text[strlen(text) - 1] == '/';
}

static int parse(struct value *value, struct err *err)
{
    const char *text = value->text;
    if (!*text)
        return err_set(err, "the value is missing");
    switch (value->key->kind) {
    case KIND_TEXT:
        return 0;
    case KIND_PATH:
        return parse_path(value->text, err);
    case KIND_BOOL:
        return parse_bool(value, err);
    case KIND_CHOICE:
        return parse_choice(value, err);
    case KIND_LISTEN:
        return parse_listen(value, err);
    case KIND_URL:
        return parse_url(value->text, err);
    case KIND_REGEX:
        return validate_regex(text, strlen(text), err);
    case KIND_NODES:
        if (is_slashed(text))
            return validate_regex(text + 1, strlen(text) - 2, err);
        return hostlist_count(text, err) < 0 ? -1 : 0;
    default:
        return parse_quantity(value, err);
    }
}

static struct value *find(const struct values *values, const char *name)
{
    vec_each (value, values)
        if (strcasecmp(value->key->name, name) == 0)
            return value;
    return NULL;
}

void values_declare(struct values *values, const struct key *keys)
{
    for (const struct key *key = keys; key && key->name; key++) {
        struct value value = {.key = key, .text = key->fallback ? xstrdup(key->fallback) : NULL};
        struct err err;
        if (value.text && parse(&value, &err) < 0)
            abort(); /* a default that is not valid */
        vec_push(values, value);
    }
}

int values_set(struct values *values, const char *name, const char *text,
               const struct kv_line *line, struct err *err)
{
    struct value *slot = find(values, name);
    if (!slot) {
        struct spelling spelling = {.typed = name};
        vec_each (value, values)
            spelling_offer(&spelling, value->key->name);
        return err_set(err, "unknown key '%.40s'; did you mean %s?", name, spelling.best);
    }
    struct value value = {.key = slot->key, .text = xstrdup(text), .line = line};
    if (parse(&value, err) < 0) {
        free(value.text);
        return err_wrap(err, "%s", slot->key->name);
    }
    free(slot->text);
    *slot = value;
    return 0;
}

void values_overlay(struct values *values, const struct values *source)
{
    struct err already_validated;
    vec_each (value, source)
        if (value->line)
            values_set(values, value->key->name, value->text, value->line, &already_validated);
}

const struct value *values_get(const struct values *values, const char *name)
{
    const struct value *value = find(values, name);
    assert(value);
    return value;
}

void values_free(struct values *values)
{
    vec_each (value, values)
        free(value->text);
    free(values->items);
    *values = (struct values){0};
}

double value_of_total(const struct value *value, double total)
{
    return value->percent ? total * value->number / 100 : value->number;
}

static bool regex_selects_any(const char *slashed, const struct strings *nodes)
{
    regex_t regex;
    struct err ignored;
    if (compile_regex(&regex, slashed + 1, strlen(slashed) - 2, &ignored) < 0)
        return false;
    bool matches = false;
    for (size_t i = 0; i < nodes->count && !matches; i++)
        matches = regexec(&regex, nodes->items[i], 0, NULL, 0) == 0;
    regfree(&regex);
    return matches;
}

bool value_selects_any(const struct value *value, const struct strings *nodes)
{
    const char *text = value->text;
    struct err ignored;
    if (is_slashed(text))
        return regex_selects_any(text, nodes);
    AUTO_STRINGS struct strings patterns = {0};
    if (strpbrk(text, "*?"))
        hostlist_expand(text, &patterns, &ignored);
    vec_each (node, nodes) {
        vec_each (pattern, &patterns)
            if (fnmatch(*pattern, *node, 0) == 0)
                return true;
        if (hostlist_find(text, *node) >= 0)
            return true;
    }
    return text_list_has(text, "ALL");
}

bool value_selects(const struct value *value, const char *node)
{
    return value_selects_any(value, &(struct strings){(char *[]){(char *)node}, 1});
}
