#include "cli/nhc/match.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/text.h"

#define REGEX_SPECIALS "\\^$.|?*+()[{"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

enum { MAX_GROUPS = 8 };

static bool is_between(const char *text, char first, char last)
{
    return strlen(text) >= 2 && *text == first && text[strlen(text) - 1] == last;
}

bool match_is_regex(const char *match)
{
    return is_between(match, '/', '/');
}

static char *inside(const char *text)
{
    return xstrndup(text + 1, strlen(text) - 2);
}

static char *put_literal(char *out, char c)
{
    if (strchr(REGEX_SPECIALS, c))
        *out++ = '\\';
    *out++ = c;
    return out;
}

char *match_literal(const char *text)
{
    char *regex = xcalloc(strlen(text) * 2 + 1, 1);
    for (char *out = regex; *text; text++)
        out = put_literal(out, *text);
    return regex;
}

/* The ] that closes the set which starts here, or NULL. */
static const char *end_of_set(const char *set)
{
    const char *s = set + 1 + (set[1] == '!' || set[1] == '^');
    for (s += *s == ']'; *s && *s != ']'; s++)
        if (text_after(s, "[:") && strstr(s, ":]"))
            s = strstr(s, ":]") + 1;
    return *s ? s : NULL;
}

char *match_to_regex(const char *match, const char *any)
{
    if (match_is_regex(match))
        return inside(match);
    if (is_between(match, '{', '}'))
        return NULL;
    AUTO_FREE char *regex = xcalloc(strlen(match) * (strlen(any) + 2) + 3, 1);
    char *out = stpcpy(regex, "^");
    for (const char *s = match, *end; *s; s++) {
        if (strchr("?*+@!", *s) && s[1] == '(')
            return NULL;
        if (*s == '*' || *s == '?') {
            out = stpcpy(stpcpy(out, any), *s == '*' ? "*" : "");
        } else if (*s == '[' && (end = end_of_set(s))) {
            char *set = out;
            out = mempcpy(out, s, (size_t)(end - s) + 1);
            set[1] = set[1] == '!' ? '^' : set[1];
            s = end;
        } else {
            out = put_literal(out, *s == '\\' && s[1] ? *++s : *s);
        }
    }
    *out = '$';
    return xstrdup(regex);
}

static int put_branches(const char **s, char **out, int depth);

/* Copies one character, set or (group) of a regex as a pattern. */
static bool put_atom(const char **s, char **out, int depth)
{
    const char *start = (*s)++, *end = *start == '[' ? end_of_set(start) : NULL;
    if (*start == '(') {
        *out = stpcpy(*out, "@(");
        if (depth == MAX_GROUPS || !put_branches(s, out, depth + 1) || **s != ')')
            return false;
        *(*out)++ = *(*s)++;
        return true;
    }
    if (end)
        *s = end + 1;
    else if (*start == '\\' && ispunct((unsigned char)**s))
        ++*s;
    else if (strchr("\\^$?*+{[", *start))
        return false;
    *out = mempcpy(*out, *start == '.' ? "?" : start, (size_t)(*s - start));
    return true;
}

/* Copies atoms with their ?, * or +, up to a |, a ) or a final $. */
static bool put_sequence(const char **s, char **out, int depth)
{
    while (**s && !strchr("|)", **s) && (depth || !(**s == '$' && strchr("|", (*s)[1])))) {
        char *atom = *out;
        bool is_group = **s == '(', is_any = **s == '.';
        if (!put_atom(s, out, depth))
            return false;
        if (!**s || !strchr("?*+", **s))
            continue;
        char repeat = *(*s)++;
        if (!is_group && !(is_any && repeat == '*')) {
            memmove(atom + 2, atom, (size_t)(*out - atom));
            atom[1] = '(';
            *out = stpcpy(*out + 2, ")");
        }
        *atom = repeat;
    }
    return true;
}

/* Only the outermost branches have anchors, or match anywhere without them. Returns how many there
 * are, or 0 if there is no equivalent. */
static int put_branches(const char **s, char **out, int depth)
{
    for (int count = 1;; count++) {
        if (!depth)
            *out = stpcpy(*out, **s == '^' && ++*s ? "" : "*");
        if (!put_sequence(s, out, depth))
            return 0;
        if (!depth)
            *out = stpcpy(*out, **s == '$' && ++*s ? "" : "*");
        if (**s != '|')
            return count;
        *(*out)++ = *(*s)++;
    }
}

static char *regex_to_glob(const char *regex)
{
    AUTO_FREE char *glob = xcalloc(strlen(regex) * 3 + 3, 1);
    char *out = glob;
    const char *rest = regex;
    int branches = put_branches(&rest, &out, 0);
    return !branches || *rest ? NULL : xformat(branches > 1 ? "@(%s)" : "%s", glob);
}

char *match_to_glob(const char *match)
{
    bool negated = *match == '!';
    match += negated;
    AUTO_FREE char *regex = match_is_regex(match) ? inside(match) : NULL;
    AUTO_FREE char *glob = regex                         ? regex_to_glob(regex)
                           : is_between(match, '{', '}') ? NULL
                                                         : xstrdup(match);
    return glob ? xformat(negated ? "!(%s)" : "%s", glob) : NULL;
}

/* NHC matches the kernel's host name, which may have a domain. Slurm's node names seldom do. */
static void cut_domains(char *list, const char **note)
{
    char *out = list;
    for (const char *in = list; *in;)
        if (*in == '.') {
            in += strcspn(in, ",");
            *note = "the domain was left out: Nodes= takes Slurm's names for the nodes";
        } else {
            *out++ = *in++;
        }
    *out = '\0';
}

char *match_to_nodes(const char *match, const char **note, struct err *err)
{
    if (match_is_regex(match)) {
        for (const char *dot = match; (dot = strchr(dot + 1, '.'));)
            if (isalpha((unsigned char)dot[1]))
                *note = "Nodes= takes Slurm's names for the nodes, which may have no domain";
        return xstrdup(match);
    }
    bool is_list = is_between(match, '{', '}');
    AUTO_FREE char *names = is_list ? inside(match) : xstrdup(match);
    if (names[strspn(names, is_list ? HOST_CHARACTERS "[]," : HOST_CHARACTERS "[]*?!^")]) {
        err_set(err, "its target is no host name, glob, /regex/ or {list}");
        return NULL;
    }
    cut_domains(names, note);
    if (!names[strspn(names, "*")] && *note) {
        err_set(err, "its target is a domain; choose the nodes with Nodes= or Partitions=");
        return NULL;
    }
    if (is_list)
        return hostlist_count(names, err) < 0 ? NULL : xstrdup(names);
    /* A glob's [1-3] is one character, and ALL is Slurm's word for every node. */
    if (!strpbrk(names, "[]!^") && strcasecmp(names, "ALL") != 0)
        return xstrdup(names);
    AUTO_FREE char *regex = match_to_regex(names, ".");
    return xformat("/%s/", regex);
}
