#include "common/slurm/table.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/text.h"
#include "common/units.h"

static const char free_text[] = "JobName,Reason,Comment,AdminComment,SystemComment,Constraints,"
                                "Extra,Licenses,SubmitLine,WorkDir,StdIn,StdOut,StdErr,WCKey";

int slurm_table_error(const struct slurm_table *table, struct err *err, const char *format, ...)
{
    char message[sizeof err->text];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    return err_set(err, "%s:%zu: %s", table->name, table->line, message);
}

static const char *delimiter_of(const struct slurm_table *table)
{
    return table->delimiter ? table->delimiter : "|";
}

static void find_fields(struct slurm_table *table, char *line)
{
    const char *delimiter = delimiter_of(table);
    size_t length = strlen(delimiter);
    table->starts.count = 0;
    for (char *at = line; at;) {
        vec_push(&table->starts, at);
        at = length == 1 ? strchr(at, *delimiter) : strstr(at, delimiter);
        at = at ? at + length : NULL;
    }
}

/* Fields first to last, as one string. */
static char *cut(const struct slurm_table *table, size_t first, size_t last)
{
    if (last + 1 < table->starts.count)
        *(table->starts.items[last + 1] - strlen(delimiter_of(table))) = '\0';
    return text_trim(table->starts.items[first]);
}

static int check_columns(const struct slurm_table *table, struct err *err)
{
    char missing[200] = "";
    size_t count = 0, found = 0;
    for (size_t c = 0; c < table->column_count; c++) {
        const char *names = table->columns[c].names;
        if (table->positions[c] != SIZE_MAX)
            found++;
        else if (!table->columns[c].optional)
            text_append(missing, sizeof missing, "%s%.*s", count++ ? ", " : "",
                        (int)strcspn(names, ","), names);
    }
    if (!count)
        return 0;
    if (!found)
        return slurm_table_error(table, err, "not a header with '%s' between its columns; use: %s",
                                 delimiter_of(table), table->command);
    return slurm_table_error(table, err, "the header lacks the column%s %s; use: %s",
                             text_plural(count), missing, table->command);
}

/* With -p the header ends in a delimiter like every row, and so has a last column with no name. */
static int take_header(struct slurm_table *table, char *line, struct err *err)
{
    assert(table->column_count <= SLURM_TABLE_MAX_COLUMNS);
    table->header = xstrdup(line);
    find_fields(table, line);
    table->width = table->starts.count;
    table->first_text = table->last_text = SIZE_MAX;
    for (size_t c = 0; c < table->column_count; c++)
        table->positions[c] = SIZE_MAX;
    for (size_t at = 0; at < table->width; at++) {
        const char *name = cut(table, at, at);
        if (!*name)
            continue;
        if (text_list_has(free_text, name)) {
            table->first_text = MIN(table->first_text, at);
            table->last_text = at;
        }
        for (size_t c = 0; c < table->column_count; c++)
            if (table->positions[c] == SIZE_MAX && text_list_has(table->columns[c].names, name))
                table->positions[c] = at;
    }
    return check_columns(table, err);
}

/* Either of two texts may hold the spare delimiters, so a column between them cannot be found. */
static bool needs_column_between_texts(const struct slurm_table *table)
{
    for (size_t c = 0; c < table->column_count; c++)
        if (table->positions[c] > table->first_text && table->positions[c] < table->last_text)
            return true;
    return false;
}

static int take_row(struct slurm_table *table, char *line, struct err *err)
{
    find_fields(table, line);
    size_t count = table->starts.count;
    if (count != table->width && table->last_text == SIZE_MAX)
        return slurm_table_error(table, err, "%zu field%s, where the header has %zu", count,
                                 text_plural(count), table->width);
    if (count < table->width || (count > table->width && needs_column_between_texts(table))) {
        if (!table->skipped++)
            table->first_skipped = table->line;
        return 0;
    }
    size_t spare = count - table->width;
    for (size_t c = 0; c < table->column_count; c++) {
        size_t at = table->positions[c];
        table->fields[c] = at == SIZE_MAX ? NULL
                                          : cut(table, at > table->last_text ? at + spare : at,
                                                at >= table->last_text ? at + spare : at);
    }
    return 1;
}

int slurm_table_take(struct slurm_table *table, char *line, struct err *err)
{
    table->line++;
    if (text_after(line, "\xef\xbb\xbf")) /* on any line, since files are joined with cat */
        line += 3;
    line = text_trim(line);
    if (!*line)
        return 0;
    if (!table->header)
        return take_header(table, line, err);
    return strcasecmp(line, table->header) == 0 ? 0 : take_row(table, line, err);
}

int slurm_table_open(struct slurm_table *table, const char *path, struct err *err)
{
    bool standard = text_is(path, "-");
    table->name = standard ? "standard input" : path;
    table->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (table->fd < 0)
        return err_system(err, "cannot read %s", table->name);
    table->buffer = must(malloc(SLURM_TABLE_MAX_LINE + 1));
    return 0;
}

static int read_more(struct slurm_table *table, struct err *err)
{
    table->end -= table->begin;
    memmove(table->buffer, table->buffer + table->begin, table->end);
    table->begin = 0;
    if (table->end == SLURM_TABLE_MAX_LINE)
        return err_set(err, "%s:%zu: the line is longer than the limit of %s", table->name,
                       table->line + 1, units_bytes(SLURM_TABLE_MAX_LINE).text);
    ssize_t got = read(table->fd, table->buffer + table->end, SLURM_TABLE_MAX_LINE - table->end);
    if (got < 0)
        return errno == EINTR ? 0 : err_system(err, "cannot read %s", table->name);
    table->end += (size_t)got;
    table->at_end = !got;
    return 0;
}

static int check_encoding(const struct slurm_table *table, const char *line, size_t length,
                          struct err *err)
{
    size_t text = strlen(line);
    bool marked = text_after(line, "\xff\xfe") || text_after(line, "\xfe\xff");
    if (!table->line && (marked || (text < 2 && text < length)))
        return err_set(err, "%s is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8", table->name);
    if (!table->line && text_after(line, "\x1f\x8b"))
        return err_set(err, "%s is compressed; pipe it through zcat", table->name);
    if (text < length)
        return err_set(err, "%s:%zu: not text: it holds a NUL byte", table->name, table->line + 1);
    if (!table->header && strcspn(line, "\r") + 2 < length)
        return err_set(err, "%s ends its lines with CR alone; convert it with: tr '\\r' '\\n'",
                       table->name);
    return 0;
}

int slurm_table_next(struct slurm_table *table, struct err *err)
{
    while (!table->at_end || table->begin < table->end) {
        char *line = table->buffer + table->begin;
        const char *newline = memchr(line, '\n', table->end - table->begin);
        if (!newline && !table->at_end) {
            if (read_more(table, err) < 0)
                return -1;
            continue;
        }
        size_t length = newline ? (size_t)(newline - line) : table->end - table->begin;
        line[length] = '\0';
        table->begin += length + 1;
        if (check_encoding(table, line, length, err) < 0)
            return -1;
        int got = slurm_table_take(table, line, err);
        if (got)
            return got;
    }
    return table->header ? 0 : err_set(err, "%s is empty; use: %s", table->name, table->command);
}

void slurm_table_free(struct slurm_table *table)
{
    if (table->buffer)
        close(table->fd);
    free(table->buffer);
    free(table->header);
    free(table->starts.items);
}
