/* The tables that sacct and sacctmgr print with -P or -p, read a line at a time. Columns are found
 * by their header, in any order and letter case. Blank lines and repeated headers are skipped.
 *
 * Slurm escapes nothing, so free text such as JobName or Reason may hold the delimiter or a line
 * break. Spare delimiters are given back to that text. A line that free text may have broken is
 * skipped and counted; in a table without free text it is an error. */
#pragma once

#include "common/err.h"

enum { SLURM_TABLE_MAX_COLUMNS = 16, SLURM_TABLE_MAX_LINE = 1 << 20 };

struct slurm_column {
    const char *names; /* "Start,TimeStart": any of these, and the first in messages */
    bool optional;
};

struct slurm_table {
    /* The caller sets these, and zeroes the rest. */
    const struct slurm_column *columns;
    size_t column_count;
    const char *command;   /* one that prints such a table, for messages */
    const char *delimiter; /* NULL for "|" */
    const char *name;      /* of the input, for messages; slurm_table_open() sets it */

    /* The present row in the order of columns, without blanks at the ends, and not yet safe to
     * print. NULL for a column that the table lacks. They last until the next line. */
    char *fields[SLURM_TABLE_MAX_COLUMNS];
    size_t line;                   /* from 1 */
    size_t skipped, first_skipped; /* how many lines, and the number of the first */

    /* Private. */
    char *header;
    size_t positions[SLURM_TABLE_MAX_COLUMNS], width;
    size_t first_text, last_text; /* positions of free text; SIZE_MAX without any */
    VEC(char *) starts;
    char *buffer;
    size_t begin, end;
    int fd;
    bool at_end;
};
#define AUTO_SLURM_TABLE CLEANUP(slurm_table_free)
void slurm_table_free(struct slurm_table *table);

/* "-" is standard input. path must outlive the table. */
int slurm_table_open(struct slurm_table *table, const char *path, struct err *err);
/* 1 with a row in fields, 0 at the end, or -1. An input without a header is an error. */
int slurm_table_next(struct slurm_table *table, struct err *err);

/* For a caller that reads the lines itself: 1 if this one is a row, 0 if not, or -1. It is parsed
 * in place. */
int slurm_table_take(struct slurm_table *table, char *line, struct err *err);

/* "NAME:LINE: MESSAGE", for a field of the present row that makes no sense. Returns -1. */
int slurm_table_error(const struct slurm_table *table, struct err *err, const char *format, ...)
    PRINTF(3, 4);
