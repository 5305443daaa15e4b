#include "aggregator/store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregator/store/downtimes.h"
#include "aggregator/store/job_rows.h"
#include "aggregator/store/rows.h"
#include "aggregator/store/schema.h"
#include "common/daemon.h"

enum { STEPS_BETWEEN_SIGNS_OF_LIFE = 1000000 };

struct journal {
    struct sql sql;
    int lock;
};

/* To check and migrate a long history can take minutes, before the loop runs. */
static int show_life(void *unused)
{
    (void)unused;
    daemon_feed_watchdog();
    return 0;
}

static int start(struct journal *journal, const char *directory, struct fleet *fleet,
                 struct err *err)
{
    struct sql *sql = &journal->sql;
    if (mkdir(directory, 0750) < 0 && errno != EEXIST)
        return err_system(err, "cannot create StateDir %s", directory);
    journal->lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (journal->lock < 0 || access(directory, W_OK) < 0)
        return err_system(err, "cannot write in StateDir %s", directory);
    if (flock(journal->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return err_set(err, "another aggregator is using %s", directory);
    AUTO_FREE char *path = xformat("%s/shealth.db", directory);
    if (sql_open(sql, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err) < 0)
        return -1;
    sqlite3_progress_handler(sql->db, STEPS_BETWEEN_SIGNS_OF_LIFE, show_life, NULL);
    if (schema_update(sql, err) < 0)
        return -1;
    rows_load(sql, fleet);
    sqlite3_progress_handler(sql->db, 0, NULL, NULL);
    return sql_outcome(sql, err);
}

struct journal *journal_open(const char *directory, struct fleet *fleet, struct err *err)
{
    struct journal *journal = xcalloc(1, sizeof *journal);
    journal->lock = -1;
    if (start(journal, directory, fleet, err) == 0)
        return journal;
    journal_close(journal);
    return NULL;
}

const char *journal_path(const struct journal *journal)
{
    return journal->sql.path;
}

int journal_write(struct journal *journal, const struct snapshot *snapshot, struct err *err)
{
    struct sql *sql = &journal->sql;
    sql_execute(sql, "BEGIN");
    rows_save(sql, snapshot);
    sql_execute(sql, "COMMIT");
    if (sql->failed)
        sqlite3_exec(sql->db, "ROLLBACK", NULL, NULL, NULL);
    return sql_outcome(sql, err);
}

int journal_prune(struct journal *journal, int64_t before, struct err *err)
{
    struct sql *sql = &journal->sql;
    RUN(sql, "DELETE FROM history WHERE id IN (SELECT id FROM history WHERE at < ? LIMIT 10000)",
        "l", before);
    RUN(sql,
        "DELETE FROM node WHERE mourned AND heard_at < ? AND name NOT IN (SELECT node FROM claim)",
        "l", before);
    if (sqlite3_changes(sql->db))
        sql_execute(sql, "DELETE FROM finding WHERE node NOT IN (SELECT name FROM node)");
    downtimes_prune(sql);
    job_rows_prune(sql, before);
    return sql_outcome(sql, err);
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    sql_close(&journal->sql);
    close_at(&journal->lock);
    free(journal);
}
