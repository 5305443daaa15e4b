/* SQLite in few words, for the files of this folder. A connection serves one thread at a time.
 * The first step that fails is remembered, and later steps do nothing until sql_outcome(). */
#pragma once

#include <sqlite3.h>

#include "common/err.h"

struct sql_statement {
    const char *text;
    sqlite3_stmt *prepared;
};

struct sql {
    sqlite3 *db;
    char *path;
    VEC(struct sql_statement) statements;
    bool failed;
    struct err err;
};

/* Call sql_close() either way. */
int sql_open(struct sql *sql, const char *path, int flags, struct err *err);
void sql_close(struct sql *sql);
int sql_outcome(struct sql *sql, struct err *err);

/* text must be a literal. types has a letter for each argument: s text, i int, l int64_t, and t a
 * time by the steady clock, which is stored as milliseconds since 1970. */
sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...);
bool sql_next_row(struct sql *sql, sqlite3_stmt *statement);
#define RUN(sql, ...) sql_next_row(sql, sql_query(sql, __VA_ARGS__))
#define EACH_ROW(row, sql, ...) \
    for (sqlite3_stmt * (row) = sql_query(sql, __VA_ARGS__); sql_next_row(sql, row);)
/* Several statements, with no arguments. */
void sql_execute(struct sql *sql, const char *text);
/* The first column of the last row, or 0. */
int64_t sql_number(struct sql *sql, const char *text);

/* Writes a database of the connection ("main") to a new file. Returns SQLite's code. */
int sql_copy(struct sql *sql, const char *database, const char *path, struct err *err);

/* Columns, by name. The text lasts until the next row, and is not to be changed. */
char *row_text(sqlite3_stmt *row, const char *column);
int64_t row_number(sqlite3_stmt *row, const char *column);
/* By the steady clock. row_past() is never later than now, though the clock was set back. */
int64_t row_time(sqlite3_stmt *row, const char *column);
int64_t row_past(sqlite3_stmt *row, const char *column);
