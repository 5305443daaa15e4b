#include "cli/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DIGITS "0123456789"
enum { MAX_FILE = 256 << 20, MAX_TITLE_LINES = 100, MAX_HEADER = 65536, NUMBER_SIZE = 64 };

struct reader {
    char *at;
    char delimiter;
    size_t line;
    VEC(char *) cells;
};

static void reader_free(struct reader *reader)
{
    free(reader->cells.items);
}

static void replace_by_blanks(char *text, const char *what)
{
    while ((text = strstr(text, what)))
        memset(text, ' ', strlen(what));
}

/* Unquotes a cell in place, and returns the character that ended it; a quote if one is left open.
 */
static char read_cell(struct reader *reader)
{
    char *in = reader->at + strspn(reader->at, " "), *out = reader->at;
    bool quoted = *in == '"';
    for (in += quoted; *in && (quoted || (*in != reader->delimiter && !strchr("\r\n", *in)));
         in++) {
        reader->line += *in == '\n';
        if (quoted && *in == '"' && in[1] != '"')
            quoted = false;
        else
            *out++ = quoted && *in == '"' ? *++in : *in;
    }
    char end = quoted ? '"' : *in;
    in += (*in != '\0') + (*in == '\r' && in[1] == '\n');
    *out = '\0';
    vec_push(&reader->cells, text_trim(text_clean(reader->at)));
    reader->at = in;
    return end;
}

/* Empty cells at the end are dropped. False if a quote is left open. */
static bool read_row(struct reader *reader)
{
    char end = 0;
    reader->cells.count = 0;
    do
        end = read_cell(reader);
    while (end == reader->delimiter);
    while (reader->cells.count && !*reader->cells.items[reader->cells.count - 1])
        reader->cells.count--;
    reader->line++;
    return end != '"';
}

struct header {
    struct strings names;
    size_t positions[CSV_MAX_COLUMNS], width;
    const char *repeated;
};

static void header_free(struct header *header)
{
    strings_free(&header->names);
}

/* If the row is a header, it holds from here on: files are often joined with cat. */
static bool take_header(struct header *header, const struct reader *reader)
{
    struct header found = {header->names, .width = reader->cells.count};
    for (size_t i = 0; i < header->names.count; i++) {
        size_t matches = 0;
        vec_each (cell, &reader->cells)
            if (strcasecmp(*cell, header->names.items[i]) == 0 && !matches++)
                found.positions[i] = (size_t)(cell - reader->cells.items);
        if (!matches)
            return false;
        if (matches > 1)
            found.repeated = header->names.items[i];
    }
    *header = found;
    return true;
}

/* The delimiter with which the first row is the header, or 0. */
static char try_as_header(const char *row, struct header *header)
{
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        AUTO_FREE char *copy = xstrndup(row, MAX_HEADER);
        CLEANUP(reader_free) struct reader reader = {copy, *delimiter};
        if (read_row(&reader) && take_header(header, &reader))
            return *delimiter;
    }
    return 0;
}

static bool find_header(struct reader *reader, struct header *header)
{
    for (; *reader->at && reader->line <= MAX_TITLE_LINES; reader->line++) {
        char *end = reader->at + strcspn(reader->at, "\r\n");
        reader->delimiter = try_as_header(reader->at, header);
        if (reader->delimiter)
            return true;
        reader->at = end + (*end != '\0') + (*end == '\r' && end[1] == '\n');
    }
    return false;
}

static int read_rows(struct csv *csv, struct reader *reader, struct header *header, struct err *err)
{
    while (*reader->at) {
        struct csv_row row = {.line = reader->line};
        if (!read_row(reader))
            return err_set(err, "%s:%zu: a quote is not closed", csv->name, row.line);
        bool is_header = take_header(header, reader);
        if (header->repeated)
            return err_set(err, "%s:%zu: two columns are named %s", csv->name, row.line,
                           header->repeated);
        if (is_header || !reader->cells.count || **reader->cells.items == '#')
            continue;
        if (reader->cells.count > header->width)
            return err_set(err, "%s:%zu: %zu cells, but the header has %zu; quote a cell with '%c'",
                           csv->name, row.line, reader->cells.count, header->width, csv->delimiter);
        for (size_t i = 0; i < header->names.count; i++)
            row.cells[i] = header->positions[i] < reader->cells.count
                               ? reader->cells.items[header->positions[i]]
                               : "";
        vec_push(&csv->rows, row);
    }
    return 0;
}

int csv_read(struct csv *csv, const char *path, const char *columns, struct err *err)
{
    size_t length = 0;
    bool piped = text_is(path, "-");
    *csv = (struct csv){.name = piped ? "standard input" : path,
                        .text = file_read(piped ? "/dev/stdin" : path, MAX_FILE, &length, err)};
    if (!csv->text)
        return -1;
    if (strlen(csv->text) != length)
        return err_set(err, "%s is not UTF-8 text; save it as CSV UTF-8", csv->name);
    replace_by_blanks(csv->text, BYTE_ORDER_MARK);
    replace_by_blanks(csv->text, "\u00a0"); /* spaces that do not break */
    replace_by_blanks(csv->text, "\u202f");
    CLEANUP(header_free) struct header header = {0};
    CLEANUP(reader_free) struct reader reader = {csv->text, .line = 1};
    strings_split(&header.names, columns, ",");
    if (!find_header(&reader, &header))
        return err_set(err, "%s has no header with the columns %s", csv->name, columns);
    csv->delimiter = reader.delimiter;
    return read_rows(csv, &reader, &header, err);
}

void csv_free(struct csv *csv)
{
    free(csv->rows.items);
    free(csv->text);
}

/* The number's decimal mark, if it alone shows that; '?' for the likes of 1,003; else 0. */
static char decimal_mark_of(const char *number)
{
    const char *first = strpbrk(number, ".,"), *last = first;
    if (!first)
        return 0;
    for (const char *next; (next = strpbrk(last + 1, ".,"));)
        last = next;
    if (first != last)
        return *first != *last ? *last : *last == ',' ? '.' : ',';
    const char *digits = number + strspn(number, "+-");
    bool may_group = first > digits && first - digits <= 3 && *digits != '0' &&
                     strspn(first + 1, DIGITS) == 3 && !first[4];
    return may_group ? '?' : *first;
}

/* What the column's other numbers show, or 0. Semicolons hint at decimal commas. */
static char usual_decimal_mark(const struct csv *csv, size_t column)
{
    bool points = false, commas = false, any_comma = false;
    vec_each (row, &csv->rows) {
        char mark = decimal_mark_of(row->cells[column]);
        points |= mark == '.';
        commas |= mark == ',';
        any_comma |= strchr(row->cells[column], ',') != NULL;
    }
    if (points != commas)
        return points ? '.' : ',';
    return !any_comma && csv->delimiter != ';' ? '.' : 0;
}

static bool parse_number(const char *cell, char mark, double *number)
{
    char plain[NUMBER_SIZE], *out = plain, *end = NULL;
    if (strlen(cell) >= sizeof plain || cell[strspn(cell, DIGITS "+-.,eE '")])
        return false;
    for (const char *in = cell; *in; in++) {
        if (*in == mark)
            *out++ = '.';
        else if (!strchr(".,' ", *in))
            *out++ = *in;
        else if (in[1] != ' ' && strspn(in + 1, DIGITS) != 3) /* it groups no thousands */
            return false;
    }
    *out = '\0';
    *number = strtod(plain, &end);
    return end != plain && !*end && isfinite(*number);
}

int csv_numbers(const struct csv *csv, size_t column, double *numbers, struct err *err)
{
    char usual = usual_decimal_mark(csv, column);
    vec_each (row, &csv->rows) {
        const char *cell = row->cells[column];
        double *number = &numbers[row - csv->rows.items];
        char mark = decimal_mark_of(cell);
        if (!*cell || text_list_has("NA,N/A,#N/A,NaN,null,None,-", cell))
            *number = NAN;
        else if (mark == '?' && !usual)
            return err_set(err,
                           "%s:%zu: '%.40s' may be a fraction or thousands; save the numbers "
                           "without grouping, or with another count of decimals",
                           csv->name, row->line, cell);
        else if (!parse_number(cell, mark == '?' ? usual : mark, number))
            return err_set(err, "%s:%zu: '%.40s' is not a number", csv->name, row->line, cell);
    }
    return 0;
}
