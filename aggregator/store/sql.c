#include "aggregator/store/sql.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"

enum { BUSY_TIMEOUT_MS = 2000 }; /* someone's sqlite3 command may hold the file for a moment */

int sql_open(struct sql *sql, const char *path, int flags, struct err *err)
{
    *sql = (struct sql){.path = xstrdup(path)};
    if (sqlite3_open_v2(path, &sql->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return err_set(err, "%s: %s", path, sqlite3_errmsg(sql->db));
    sqlite3_busy_timeout(sql->db, BUSY_TIMEOUT_MS);
    return 0;
}

void sql_close(struct sql *sql)
{
    vec_each (statement, &sql->statements)
        sqlite3_finalize(statement->prepared);
    free(sql->statements.items);
    sqlite3_close(sql->db);
    free(sql->path);
    *sql = (struct sql){0};
}

static void fail(struct sql *sql)
{
    if (!sql->failed)
        err_set(&sql->err, "%s: %s", sql->path, sqlite3_errmsg(sql->db));
    sql->failed = true;
}

int sql_outcome(struct sql *sql, struct err *err)
{
    bool failed = sql->failed;
    sql->failed = false;
    return failed ? err_set(err, "%s", sql->err.text) : 0;
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
    vec_each (statement, &sql->statements)
        if (statement->text == text)
            return statement->prepared;
    struct sql_statement statement = {text};
    if (sqlite3_prepare_v2(sql->db, text, -1, &statement.prepared, NULL) == SQLITE_OK)
        vec_push(&sql->statements, statement);
    else
        fail(sql);
    return statement.prepared;
}

static int64_t shift_time(int64_t time, int64_t by)
{
    return time && time < FOREVER ? time + by : time;
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...)
{
    sqlite3_stmt *statement = sql->failed ? NULL : prepare(sql, text);
    va_list args;
    va_start(args, types);
    for (int i = 0; statement && types[i]; i++) {
        if (types[i] == 's')
            sqlite3_bind_text(statement, i + 1, va_arg(args, const char *), -1, SQLITE_STATIC);
        else if (types[i] == 'i')
            sqlite3_bind_int(statement, i + 1, va_arg(args, int));
        else
            sqlite3_bind_int64(statement, i + 1,
                               shift_time(va_arg(args, int64_t),
                                          types[i] == 't' ? clock_wall() - clock_steady() : 0));
    }
    va_end(args);
    return statement;
}

bool sql_next_row(struct sql *sql, sqlite3_stmt *statement)
{
    int code = statement ? sqlite3_step(statement) : SQLITE_DONE;
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        fail(sql);
    if (code != SQLITE_ROW)
        sqlite3_reset(statement);
    return code == SQLITE_ROW;
}

void sql_execute(struct sql *sql, const char *text)
{
    if (!sql->failed && sqlite3_exec(sql->db, text, NULL, NULL, NULL) != SQLITE_OK)
        fail(sql);
}

int64_t sql_number(struct sql *sql, const char *text)
{
    int64_t number = 0;
    EACH_ROW (row, sql, text, "")
        number = sqlite3_column_int64(row, 0);
    return number;
}

int sql_copy(struct sql *sql, const char *database, const char *path, struct err *err)
{
    CLEANUP(sql_close) struct sql copy;
    unlink(path);
    if (sql_open(&copy, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err) < 0)
        return SQLITE_CANTOPEN;
    sql_execute(&copy, "PRAGMA journal_mode = OFF");
    sqlite3_backup *backup = sqlite3_backup_init(copy.db, "main", sql->db, database);
    int code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy.db);
    sqlite3_backup_finish(backup);
    if (code == SQLITE_DONE)
        return SQLITE_OK;
    unlink(path);
    err_set(err, "cannot write %s: %s", path, sqlite3_errstr(code));
    return code;
}

static int position_of(sqlite3_stmt *row, const char *column)
{
    int position = 0;
    while (strcmp(must((char *)sqlite3_column_name(row, position)), column) != 0)
        position++;
    return position;
}

char *row_text(sqlite3_stmt *row, const char *column)
{
    return (char *)sqlite3_column_text(row, position_of(row, column));
}

int64_t row_number(sqlite3_stmt *row, const char *column)
{
    return sqlite3_column_int64(row, position_of(row, column));
}

int64_t row_time(sqlite3_stmt *row, const char *column)
{
    return shift_time(row_number(row, column), clock_steady() - clock_wall());
}

int64_t row_past(sqlite3_stmt *row, const char *column)
{
    return MIN(row_time(row, column), clock_steady());
}
