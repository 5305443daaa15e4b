/* A table as a spreadsheet saves it: UTF-8, with commas, semicolons or tabs, perhaps a title above
 * the header, and numbers in the writer's locale. */
#pragma once

#include "common/err.h"

enum { CSV_MAX_COLUMNS = 4 }; /* that a caller asks for; the table may have any others */

struct csv_row {
    char *cells[CSV_MAX_COLUMNS]; /* in the caller's order; trimmed, and safe to print */
    size_t line;
};

struct csv {
    const char *name; /* for messages */
    VEC(struct csv_row) rows;
    char *text;
    char delimiter;
};
#define AUTO_CSV CLEANUP(csv_free)

/* "-" is standard input. columns is comma-separated: the header names them, in any order and
 * letter case. Empty rows and repeats of the header are left out. */
int csv_read(struct csv *csv, const char *path, const char *columns, struct err *err);
void csv_free(struct csv *csv);

/* Fills in one number for each row, and NAN for an empty cell or the likes of NA. */
int csv_numbers(const struct csv *csv, size_t column, double *numbers, struct err *err);
