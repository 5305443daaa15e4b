#include "aggregator/store/spare.h"

#include <stdlib.h>
#include <unistd.h>

#include "aggregator/store/journal_files.h"

#define SAME(table) "CREATE TABLE spare." table " AS SELECT * FROM main." table ";"

int spare_save(struct sql *sql, const char *directory, struct err *err)
{
    AUTO_FREE char *path = xformat("%s/" JOURNAL_SPARE, directory);
    AUTO_FREE char *unfinished = xformat("%s.new", path);
    sql_execute(sql, "ATTACH ':memory:' AS spare;"
                     "CREATE TABLE spare.node AS SELECT * FROM main.node"
                     " WHERE name IN (SELECT node FROM main.claim);" SAME("claim")
                         SAME("former_claim") SAME("mute") SAME("incident") SAME("counter"));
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
    AUTO_FREE char *inserts = NULL;
    EACH_ROW (row, sql,
              "SELECT group_concat(printf("
              " 'INSERT INTO main.\"%w\" (%s) SELECT * FROM spare.\"%w\"', name,"
              " (SELECT group_concat(printf('\"%w\"', field.name))"
              "  FROM pragma_table_info(kept.name, 'spare') AS field), name), ';')"
              " AS inserts FROM spare.sqlite_master AS kept WHERE type = 'table'",
              "")
        xreplace(&inserts, row_text(row, "inserts"));
    sql_execute(sql, inserts ?: "");
    sql_execute(sql, "COMMIT; DETACH spare");
    if (sql_outcome(sql, err) < 0)
        return err_wrap(err, "the journal is gone, and %s is of no use; remove it to start afresh",
                        path);
    return 1;
}
