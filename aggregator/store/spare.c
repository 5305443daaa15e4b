#include "aggregator/store/spare.h"

#include <stdlib.h>
#include <unistd.h>

#include "aggregator/store/journal_files.h"

/* The names of a table's columns, as an SQL expression. */
#define COLUMNS(table, schema)                            \
    " (SELECT group_concat(printf('\"%w\"', field.name))" \
    "  FROM pragma_table_info(" table ", '" schema "') AS field)"

/* The query gives them as one text. */
static void run_statements_from(struct sql *sql, const char *query)
{
    AUTO_FREE char *statements = NULL;
    EACH_ROW (row, sql, query, "")
        xreplace(&statements, row_text(row, "statements"));
    sql_execute(sql, statements ?: "");
}

int spare_save(struct sql *sql, const char *directory, struct err *err)
{
    AUTO_FREE char *path = xformat("%s/" JOURNAL_SPARE, directory);
    AUTO_FREE char *unfinished = xformat("%s.new", path);
    sql_execute(sql, "ATTACH ':memory:' AS spare");
    run_statements_from(
        sql, "SELECT group_concat(printf('CREATE TABLE spare.%s AS SELECT %s FROM main.%s %s', "
             "name," COLUMNS("kept.name", "main") ", name,"
                                                  " CASE name WHEN 'node' THEN 'WHERE name IN "
                                                  "(SELECT node FROM main.claim)' END), ';')"
                                                  " AS statements FROM main.sqlite_master AS kept"
                                                  " WHERE name IN ('node', 'claim', "
                                                  "'former_claim', 'mute', 'incident', 'counter')");
    int status = sql_outcome(sql, err) ?: sql_copy(sql, "spare", unfinished, err) ? -1 : 0;
    sqlite3_exec(sql->db, "DETACH spare", NULL, NULL, NULL);
    if (status == 0 && rename(unfinished, path) < 0)
        return err_system(err, "cannot write %s", path);
    return status;
}

/* By the names of its columns, since an earlier release may have saved it. */
int spare_restore(struct sql *sql, const char *directory, struct err *err)
{
    AUTO_FREE char *path = xformat("%s/" JOURNAL_SPARE, directory);
    if (access(path, F_OK) < 0)
        return 0;
    RUN(sql, "ATTACH ? AS spare", "s", path);
    sql_execute(sql, "BEGIN");
    run_statements_from(
        sql,
        "SELECT group_concat(printf('INSERT INTO main.\"%w\" (%s) SELECT %s FROM spare.\"%w\"',"
        " name, columns, columns, name), ';') AS statements FROM (SELECT name," COLUMNS(
            "kept.name",
            "spare") " AS columns FROM spare.sqlite_master AS kept WHERE type = 'table')");
    sql_execute(sql, "COMMIT; DETACH spare");
    if (sql_outcome(sql, err) < 0)
        return err_wrap(err, "the journal is gone, and %s is of no use; remove it to start afresh",
                        path);
    return 1;
}
