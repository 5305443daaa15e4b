#include "common/hostlist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define DIGITS "0123456789"
enum { MAX_DIGITS = 18, MAX_BRACKETS = 8 };

struct range {
    uint64_t low, count;
    int width;
};

/* One comma-separated item: text[0] bracket[0] text[1] ... text[brackets]. */
struct item {
    struct {
        const char *start;
        size_t length;
    } text[MAX_BRACKETS + 1];
    struct {
        const char *ranges;
        size_t count;
    } bracket[MAX_BRACKETS];
    size_t brackets, count;
};

static int read_number(const char **cursor, uint64_t *number)
{
    *cursor += strspn(*cursor, " ");
    size_t digits = strspn(*cursor, DIGITS);
    if (digits > MAX_DIGITS)
        return 0;
    for (*number = 0; isdigit((unsigned char)**cursor); ++*cursor)
        *number = *number * 10 + (uint64_t)(**cursor - '0');
    *cursor += strspn(*cursor, " ");
    return (int)digits;
}

/* Reads the range after the '[' or ',' at the cursor. False at the ']' and on a mistake. */
static bool next_range(const char **cursor, struct range *range)
{
    const char *s = *cursor + 1;
    if (**cursor == ']' || !(range->width = read_number(&s, &range->low)))
        return false;
    uint64_t high = range->low;
    if (*s == '-') {
        s++;
        if (!read_number(&s, &high))
            return false;
    }
    if (high < range->low || (*s != ',' && *s != ']'))
        return false;
    range->count = high - range->low + 1;
    *cursor = s;
    return true;
}

static int too_many(struct err *err)
{
    return err_set(err, "more than %d hosts", HOSTLIST_MAX_HOSTS);
}

/* Names are short, so this beats strcspn. */
static size_t text_length(const char *s)
{
    static const bool ends[256] = {[0] = true,    [','] = true,  [' '] = true, ['\t'] = true,
                                   ['\r'] = true, ['\n'] = true, ['['] = true, [']'] = true};
    size_t length = 0;
    while (!ends[(unsigned char)s[length]])
        length++;
    return length;
}

/* Returns 1 for an item, 0 at the end, -1 on a mistake. */
static int next_item(const char **cursor, struct item *item, struct err *err)
{
    const char *s = *cursor;
    while (*s == ',' || *s == ' ' || *s == '\t' || *s == '\r' || *s == '\n')
        s++;
    if (!*s)
        return 0;
    item->count = 1;
    size_t longest_name = 0;
    for (size_t i = 0;; i++, s++) {
        item->brackets = i;
        item->text[i].start = s;
        item->text[i].length = text_length(s);
        longest_name += item->text[i].length;
        s += item->text[i].length;
        if (*s == ']')
            return err_set(err, "a ']' has no '['");
        if (*s != '[')
            break;
        if (i == MAX_BRACKETS)
            return err_set(err, "more than %d brackets in one name", MAX_BRACKETS);
        item->bracket[i].ranges = s;
        item->bracket[i].count = 0;
        for (struct range range; next_range(&s, &range);)
            if ((item->bracket[i].count += range.count) > HOSTLIST_MAX_HOSTS)
                return too_many(err);
        if (*s != ']' || !item->bracket[i].count)
            return err_set(err, "expected a number or LOW-HIGH, then ',' or ']', at '%.20s'", s);
        if ((item->count *= item->bracket[i].count) > HOSTLIST_MAX_HOSTS)
            return too_many(err);
        longest_name += MAX_DIGITS + 1;
    }
    if (longest_name >= HOST_NAME_SIZE)
        return err_set(err, "a name is too long");
    *cursor = s;
    return 1;
}

/* A generated slurm.conf has thousands of such lists, one for each node. */
static bool is_one_name(const char *list)
{
    size_t length = text_length(list);
    return length && length < HOST_NAME_SIZE && !list[length];
}

ssize_t hostlist_count(const char *list, struct err *err)
{
    if (is_one_name(list))
        return 1;
    size_t count = 0;
    struct item item;
    int found = 0;
    for (const char *cursor = list; (found = next_item(&cursor, &item, err)) > 0;)
        if ((count += item.count) > HOSTLIST_MAX_HOSTS) {
            found = too_many(err);
            break;
        }
    return found < 0 ? err_wrap(err, "host list '%.60s'", list) : (ssize_t)count;
}

static char *put_text(char *end, const struct item *item, size_t i)
{
    end = mempcpy(end, item->text[i].start, item->text[i].length);
    *end = '\0';
    return end;
}

/* snprintf() would take most of the time of a long list. */
static char *put_number(char *end, const struct range *range, uint64_t offset)
{
    char digits[MAX_DIGITS], *last = digits + MAX_DIGITS, *first = last;
    for (uint64_t rest = range->low + offset; rest || last - first < range->width; rest /= 10)
        *--first = (char)('0' + rest % 10);
    return mempcpy(end, first, (size_t)(last - first));
}

struct walk {
    void (*visit)(const char *name, void *data);
    void *data;
    char name[HOST_NAME_SIZE];
};

static void walk_from(const struct item *item, size_t i, char *end, struct walk *walk)
{
    end = put_text(end, item, i);
    if (i == item->brackets) {
        walk->visit(walk->name, walk->data);
        return;
    }
    const char *cursor = item->bracket[i].ranges;
    for (struct range range; next_range(&cursor, &range);)
        for (uint64_t offset = 0; offset < range.count; offset++)
            walk_from(item, i + 1, put_number(end, &range, offset), walk);
}

void hostlist_each(const char *list, void (*visit)(const char *name, void *data), void *data)
{
    struct walk walk = {visit, data};
    struct err ignored;
    for (struct item item; next_item(&list, &item, &ignored) > 0;)
        walk_from(&item, 0, walk.name, &walk);
}

static void append_name(const char *name, void *names)
{
    strings_add(names, name);
}

int hostlist_expand(const char *list, struct strings *names, struct err *err)
{
    if (hostlist_count(list, err) < 0)
        return -1;
    hostlist_each(list, append_name, names);
    return 0;
}

bool hostlist_at(const char *list, size_t position, char name[HOST_NAME_SIZE])
{
    struct err ignored;
    struct item item;
    for (;; position -= item.count) {
        if (next_item(&list, &item, &ignored) <= 0)
            return false;
        if (position < item.count)
            break;
    }
    char *end = put_text(name, &item, 0);
    size_t stride = item.count;
    for (size_t i = 0; i < item.brackets; i++) {
        stride /= item.bracket[i].count;
        uint64_t offset = position / stride % item.bracket[i].count;
        const char *cursor = item.bracket[i].ranges;
        struct range range = {0};
        while (next_range(&cursor, &range) && offset >= range.count)
            offset -= range.count;
        end = put_text(put_number(end, &range, offset), &item, i + 1);
    }
    return true;
}

/* The position of name among the `count` names that parts i and later of the item make. */
static ssize_t find_from(const struct item *item, size_t i, size_t count, const char *name)
{
    if (strncmp(name, item->text[i].start, item->text[i].length) != 0)
        return -1;
    name += item->text[i].length;
    if (i == item->brackets)
        return *name ? -1 : 0;
    size_t stride = count / item->bracket[i].count, passed = 0;
    const char *cursor = item->bracket[i].ranges;
    for (struct range range; next_range(&cursor, &range); passed += range.count) {
        /* Digits may follow the bracket, so each length is a candidate. */
        uint64_t number = 0;
        for (int width = 1; width <= MAX_DIGITS && isdigit((unsigned char)name[width - 1]);
             width++) {
            number = number * 10 + (uint64_t)(name[width - 1] - '0');
            bool padded_alike = width == range.width || (width > range.width && *name != '0');
            if (!padded_alike || number < range.low || number - range.low >= range.count)
                continue;
            ssize_t rest = find_from(item, i + 1, stride, name + width);
            if (rest >= 0)
                return (ssize_t)((passed + number - range.low) * stride) + rest;
        }
    }
    return -1;
}

ssize_t hostlist_find(const char *list, const char *name)
{
    if (is_one_name(list))
        return strcmp(list, name) == 0 ? 0 : -1;
    struct err ignored;
    size_t passed = 0;
    for (struct item item; next_item(&list, &item, &ignored) > 0; passed += item.count) {
        ssize_t position = find_from(&item, 0, item.count, name);
        if (position >= 0)
            return (ssize_t)passed + position;
    }
    return -1;
}

/* A name split before its final digits. */
struct numbered {
    const char *name;
    int prefix, width;
    uint64_t number;
};

static struct numbered split_name(const char *name)
{
    int length = (int)strlen(name), prefix = length;
    while (prefix > 0 && length - prefix < MAX_DIGITS && isdigit((unsigned char)name[prefix - 1]))
        prefix--;
    return (struct numbered){name, prefix, length - prefix, strtoull(name + prefix, NULL, 10)};
}

static int compare_prefixes(const struct numbered *a, const struct numbered *b)
{
    int order = strncmp(a->name, b->name, (size_t)(a->prefix < b->prefix ? a->prefix : b->prefix));
    return order ? order : a->prefix - b->prefix;
}

static int compare_numbered(const void *left, const void *right)
{
    const struct numbered *a = left, *b = right;
    int order = compare_prefixes(a, b);
    if (order || a->width != b->width)
        return order ? order : a->width - b->width;
    return (a->number > b->number) - (a->number < b->number);
}

static void print_ranges(FILE *out, const struct numbered *first, const struct numbered *end)
{
    for (const struct numbered *low = first, *high = low; low < end; low = ++high) {
        while (high + 1 < end && high[1].number == high->number + 1 &&
               (high[1].width == low->width || high[1].name[high[1].prefix] != '0'))
            high++;
        fprintf(out, "%c%s", low == first ? '[' : ',', low->name + low->prefix);
        if (high > low)
            fprintf(out, "-%s", high->name + high->prefix);
    }
    fputc(']', out);
}

char *hostlist_fold(const struct strings *names)
{
    AUTO_FREE struct numbered *hosts = xcalloc(names->count, sizeof *hosts);
    for (size_t i = 0; i < names->count; i++)
        hosts[i] = split_name(names->items[i]);
    qsort(hosts, names->count, sizeof *hosts, compare_numbered);
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++)
        if (!count || compare_numbered(&hosts[count - 1], &hosts[i]) != 0)
            hosts[count++] = hosts[i];

    char *list = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&list, &size));
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (end = first + 1; end < count && hosts[first].width &&
                              compare_prefixes(&hosts[first], &hosts[end]) == 0;)
            end++;
        fputs(first ? "," : "", out);
        if (end - first == 1) {
            fputs(hosts[first].name, out);
        } else {
            fprintf(out, "%.*s", hosts[first].prefix, hosts[first].name);
            print_ranges(out, hosts + first, hosts + end);
        }
    }
    fclose(out);
    return must(list);
}
