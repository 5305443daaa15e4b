#include "cli/nhc/shell.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define NAME_CHARACTERS LETTERS "0123456789"
#define NHC_PATH "/sbin:/usr/sbin:/bin:/usr/bin"
enum { MAX_WORD = 2048, MAX_WORDS = 256, MAX_VARIABLES = 512, MAX_NESTING = 16 };

struct reader {
    const struct variables *variables;
    const char *target, *at;
    struct words *words;
    char word[MAX_WORD + 1];
    bool in_word;
    struct err *err;
};

struct number {
    double value;
    const char *per;
};

const struct variable *shell_find(const struct variables *variables, const char *name)
{
    for (size_t i = variables->count; i-- > 0;)
        if (text_is(variables->items[i].name, name))
            return &variables->items[i];
    return NULL;
}

const char *shell_value(const struct variables *variables, const char *target, const char *name)
{
    const struct variable *variable = shell_find(variables, name);
    if (!variable)
        return text_is(name, "PATH") ? NHC_PATH : NULL;
    return text_is(variable->target, "*") || text_is(variable->target, target) ? variable->value
                                                                               : NULL;
}

bool shell_exports(const struct variables *variables, const char *name)
{
    vec_each (variable, variables)
        if (variable->exported && text_is(variable->name, name))
            return true;
    return text_is(name, "PATH");
}

size_t shell_assignment(const char *word)
{
    size_t length = isdigit((unsigned char)*word) ? 0 : strspn(word, NAME_CHARACTERS);
    return word[length] == '=' ? length : 0;
}

int shell_assign(struct variables *variables, const char *target, const char *assignment,
                 bool known, bool exported, struct err *err)
{
    if (variables->count == MAX_VARIABLES)
        return err_set(err, "the file sets variables more than %d times", MAX_VARIABLES);
    size_t length = shell_assignment(assignment);
    vec_push(variables, (struct variable){xstrndup(assignment, length),
                                          known ? xstrdup(assignment + length + 1) : NULL,
                                          xstrdup(target), exported});
    return 0;
}

void variables_free(struct variables *variables)
{
    vec_each (variable, variables) {
        free(variable->name);
        free(variable->value);
        free(variable->target);
    }
    free(variables->items);
}

char *shell_quote(const char *text)
{
    if (*text && !text[strspn(text, NAME_CHARACTERS "-+./:,=@%")])
        return xstrdup(text);
    char *quoted = xcalloc(strlen(text) * 4 + 3, 1), *out = quoted;
    *out++ = '\'';
    for (; *text; text++)
        out = *text == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, text, 1);
    *out = '\'';
    return quoted;
}

static void end_word(struct reader *reader)
{
    if (reader->in_word)
        strings_add(&reader->words->all, reader->word);
    reader->in_word = false;
    *reader->word = '\0';
}

static void put(struct reader *reader, const char *text, size_t length)
{
    text_append(reader->word, sizeof reader->word, "%.*s", (int)length, text);
    reader->in_word = true;
}

static char *take_name(struct reader *reader)
{
    char *name = xstrndup(reader->at, strspn(reader->at, NAME_CHARACTERS));
    reader->at += strlen(name);
    return name;
}

static const char *per_of(const struct reader *reader, const char *name)
{
    if (shell_find(reader->variables, name))
        return NULL;
    return text_is(name, "HW_CORES") ? "core" : text_is(name, "HW_THREADS") ? "thread" : NULL;
}

static const char *look_up(struct reader *reader, const char *name)
{
    const char *value = shell_value(reader->variables, reader->target, name);
    const struct variable *variable = shell_find(reader->variables, name);
    if (!value)
        err_set(&reader->words->unknown, "$%.60s %s", name,
                !variable         ? "is not set in this file"
                : variable->value ? "is set for some nodes only"
                                  : "has a value that only the node knows");
    return value;
}

static bool take(struct reader *reader, char wanted)
{
    reader->at += strspn(reader->at, " ");
    bool found = *reader->at == wanted;
    reader->at += found;
    return found;
}

static bool read_sum(struct reader *reader, int depth, struct number *sum);

static bool read_factor(struct reader *reader, int depth, struct number *factor)
{
    if (take(reader, '('))
        return depth < MAX_NESTING && read_sum(reader, depth + 1, factor) && take(reader, ')');
    bool braced = take(reader, '$') && take(reader, '{');
    AUTO_FREE char *name = take_name(reader);
    *factor = (struct number){1, per_of(reader, name)};
    if (!*name || (braced && !take(reader, '}')))
        return false;
    const char *digits = factor->per                     ? "1"
                         : isdigit((unsigned char)*name) ? name
                                                         : look_up(reader, name);
    char *end = NULL;
    factor->value = (double)strtoll(digits ?: "1", &end, 0);
    return !*end;
}

static bool read_product(struct reader *reader, int depth, struct number *product)
{
    if (!read_factor(reader, depth, product))
        return false;
    for (bool times; (times = take(reader, '*')) || take(reader, '/');) {
        struct number factor;
        if (!read_factor(reader, depth, &factor) || (factor.per && (product->per || !times)) ||
            (!times && factor.value == 0))
            return false;
        product->per = product->per ?: factor.per;
        product->value = times ? product->value * factor.value : product->value / factor.value;
        if (product->value > 0x1p53 || product->value < -0x1p53)
            return false;
        if (!product->per)
            product->value = (double)(int64_t)product->value;
    }
    return true;
}

static bool read_sum(struct reader *reader, int depth, struct number *sum)
{
    if (!read_product(reader, depth, sum))
        return false;
    for (bool plus; (plus = take(reader, '+')) || take(reader, '-');) {
        struct number term;
        if (!read_product(reader, depth, &term) || !text_is(term.per, sum->per))
            return false;
        sum->value += plus ? term.value : -term.value;
    }
    return true;
}

static void put_number(struct reader *reader, struct number number)
{
    struct words *words = reader->words;
    AUTO_FREE char *text = xformat(number.per ? "%.6g" : "%.0f", number.value);
    put(reader, text, strlen(text));
    if (number.per && words->per && !text_is(words->per, number.per))
        err_set(&words->unknown, "it counts both cores and threads");
    words->per = number.per ?: words->per;
    words->scaled += number.per != NULL;
}

static void put_value(struct reader *reader, const char *value, bool quoted)
{
    bool splits = !quoted && !shell_assignment(reader->word);
    for (; *value; value++)
        if (splits && *value == ' ')
            end_word(reader);
        else
            put(reader, value, 1);
}

/* Skips what only bash could expand, up to its closing bracket. */
static void give_up_on(struct reader *reader, const char *start, char closing)
{
    reader->at = strchrnul(reader->at, closing);
    reader->at += *reader->at != '\0';
    reader->in_word = true;
    err_set(&reader->words->unknown, "only bash can work out %.*s", (int)(reader->at - start),
            start);
}

static int expand(struct reader *reader, bool quoted)
{
    const char *start = reader->at++;
    if (text_after(reader->at, "((")) {
        struct number number;
        reader->at += 2;
        if (!read_sum(reader, 0, &number) || !take(reader, ')') || !take(reader, ')'))
            return err_set(reader->err, "its arithmetic is more than shealth can work out");
        put_number(reader, number);
        return 0;
    }
    char opening = *reader->at;
    reader->at += opening == '{' || opening == '(';
    AUTO_FREE char *name = take_name(reader);
    if (opening == '(' || (opening == '{' && *reader->at != '}')) {
        give_up_on(reader, start, opening == '(' ? ')' : '}');
        return 0;
    }
    reader->at += opening == '{';
    if (!*name && opening && strchr(quoted ? "@*#?$!-" : "@*#?$!-'\"", opening))
        return err_set(reader->err, "only bash can work out $%c", opening);
    if (!*name)
        put(reader, "$", 1);
    else if (per_of(reader, name))
        put_number(reader, (struct number){1, per_of(reader, name)});
    else
        put_value(reader, look_up(reader, name) ?: "?", quoted);
    return 0;
}

static int read_character(struct reader *reader, char *quote)
{
    char c = *reader->at, next = reader->at[1];
    if (c == '$' && *quote != '\'')
        return expand(reader, *quote);
    reader->at++;
    if (c == *quote || (!*quote && (c == '"' || c == '\''))) {
        *quote = *quote ? '\0' : c;
        reader->in_word = true;
    } else if (c == '`' && *quote != '\'') {
        give_up_on(reader, reader->at - 1, '`');
    } else if (c == '\\' && next && (!*quote || (*quote == '"' && strchr("$`\"\\", next)))) {
        put(reader, reader->at++, 1);
    } else if (!*quote && strchr("|&;<>()", c)) {
        return err_set(reader->err,
                       "it is a bash program (at '%c'), not one check; put it in a "
                       "script and run that with Check=command",
                       c);
    } else if (!*quote && c == ' ') {
        end_word(reader);
    } else {
        put(reader, &c, 1);
    }
    return 0;
}

int shell_split(const struct variables *variables, const char *target, const char *text,
                struct words *words, struct err *err)
{
    struct reader reader = {variables, target, text, words, .err = err};
    char quote = '\0';
    while (*reader.at && (*reader.at != '#' || reader.in_word)) {
        if (read_character(&reader, &quote) < 0)
            return -1;
        if (strlen(reader.word) == MAX_WORD || words->all.count >= MAX_WORDS)
            return err_set(err, "it has more than %d words, or one of %d characters", MAX_WORDS,
                           MAX_WORD);
    }
    end_word(&reader);
    return quote ? err_set(err, "a %c is not closed", quote) : 0;
}
