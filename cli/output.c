#include "cli/output.h"

#include <libsmartcols.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/text.h"

enum { DEFAULT_WIDTH = 100, MIN_TEXT_WIDTH = 30 };

static bool in_colour(void)
{
    static int answer = -1;
    if (answer < 0)
        answer = isatty(STDOUT_FILENO) && !getenv("NO_COLOR") && !text_is(getenv("TERM"), "dumb");
    return answer;
}

const char *output_colour(const char *status)
{
    if (!in_colour())
        return "";
    return text_is(status, "ok")                     ? "\033[32m"
           : text_is(status, "warn")                 ? "\033[33m"
           : text_is(status, "fail")                 ? "\033[1;31m"
           : text_list_has("silent,unknown", status) ? "\033[35m"
                                                     : "\033[2m";
}

const char *output_colour_end(void)
{
    return in_colour() ? "\033[0m" : "";
}

size_t output_width(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : DEFAULT_WIDTH;
}

void output_paragraph(int indent, const char *label, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list args;
    va_start(args, format);
    must(vasprintf(&text, format, args) < 0 ? NULL : text);
    va_end(args);
    /* A pipe gets whole lines, for grep. */
    size_t width = isatty(STDOUT_FILENO)
                       ? (size_t)MAX((int)output_width() - indent - 1, MIN_TEXT_WIDTH)
                       : SIZE_MAX;
    const char *rest = text_clean(text);
    do {
        size_t length = strlen(rest);
        if (length > width) {
            const char *blank = memrchr(rest, ' ', width + 1) ?: strchrnul(rest, ' ');
            length = (size_t)(blank - rest);
        }
        printf("%-*s%.*s\n", indent, label, (int)length, rest);
        label = "";
        rest += length + strspn(rest + length, " ");
    } while (*rest);
}

void output_json(const json_t *document)
{
    json_dumpf(document, stdout, JSON_COMPACT);
    putchar('\n');
}

struct libscols_table *table_new(const char *column, ...)
{
    struct libscols_table *table = must(scols_new_table());
    scols_table_enable_colors(table, in_colour());
    scols_table_set_column_separator(table, "  ");
    /* Fitted to a narrow terminal, a table would lose the end of its messages. */
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    va_list args;
    va_start(args, column);
    for (; column; column = va_arg(args, const char *))
        must(scols_table_new_column(table, column, 0, 0));
    va_end(args);
    return table;
}

void table_align_right(struct libscols_table *table, ...)
{
    va_list args;
    va_start(args, table);
    for (const char *name; (name = va_arg(args, const char *));)
        for (size_t i = 0; i < scols_table_get_ncols(table); i++) {
            struct libscols_column *column = scols_table_get_column(table, i);
            if (text_is(scols_cell_get_data(scols_column_get_header(column)), name))
                scols_column_set_flags(column, SCOLS_FL_RIGHT);
        }
    va_end(args);
}

/* Only a table needs the locale, for the width of such text. Checks run without it, as they do in
 * the agent. */
static void use_locale_for(const char *text)
{
    static bool in_use;
    for (; *text && !in_use; text++)
        if ((unsigned char)*text > '\x7f')
            in_use = setlocale(LC_CTYPE, "");
}

void table_add(struct libscols_table *table, ...)
{
    struct libscols_line *line = must(scols_table_new_line(table, NULL));
    va_list args;
    va_start(args, table);
    for (size_t i = 0; i < scols_table_get_ncols(table); i++) {
        const char *text = va_arg(args, const char *);
        struct libscols_cell *header = scols_column_get_header(scols_table_get_column(table, i));
        if (!text)
            continue;
        use_locale_for(text);
        scols_line_refer_data(line, i, text_clean(xstrdup(text)));
        if (in_colour() && text_is(scols_cell_get_data(header), "STATUS"))
            scols_cell_set_color(scols_line_get_cell(line, i), output_colour(text));
    }
    va_end(args);
}

void table_print(struct libscols_table *table)
{
    if (!scols_table_is_empty(table))
        scols_print_table(table);
    scols_unref_table(table);
}
