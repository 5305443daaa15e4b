#include "aggregator/store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregator/store/downtimes.h"
#include "aggregator/store/job_rows.h"
#include "aggregator/store/journal_files.h"
#include "aggregator/store/rows.h"
#include "aggregator/store/schema.h"
#include "aggregator/store/spare.h"
#include "common/daemon.h"

enum { STEPS_BETWEEN_SIGNS_OF_LIFE = 1000000 };

struct inodes {
    ino_t database, wal; /* 0 if there is none */
    bool unknown;        /* the disk has failed, so they may still be there */
};

struct journal {
    struct sql sql;
    char *directory, *path;
    int lock;
    enum journal_origin origin;
    struct inodes in_use;
    int changes_in_spare; /* by SQLite's count for this connection */
};

/* To check and migrate a long history can take minutes, before the loop runs. */
static int show_life(void *unused)
{
    (void)unused;
    daemon_feed_watchdog();
    return 0;
}

static ino_t inode_of(const char *directory, const char *name, bool *unknown)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, name);
    struct stat status;
    if (stat(path, &status) == 0)
        return status.st_ino;
    *unknown |= errno != ENOENT && errno != ESTALE;
    return 0;
}

static struct inodes inodes_in(const char *directory)
{
    struct inodes inodes = {0};
    inodes.database = inode_of(directory, JOURNAL_DATABASE, &inodes.unknown);
    inodes.wal = inode_of(directory, JOURNAL_WAL, &inodes.unknown);
    return inodes;
}

static int lock_directory(struct journal *journal, struct err *err)
{
    const char *directory = journal->directory;
    close_at(&journal->lock);
    if (mkdir(directory, 0750) < 0 && errno != EEXIST)
        return err_system(err, "cannot create StateDir %s", directory);
    journal->lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (journal->lock < 0 || access(directory, W_OK) < 0)
        return err_system(err, "cannot write in StateDir %s", directory);
    if (flock(journal->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return err_set(err, "another aggregator is using %s", directory);
    return 0;
}

/* Returns 1 if the database is new. */
static int open_database(struct journal *journal, struct err *err)
{
    struct sql *sql = &journal->sql;
    if (sql_open(sql, journal->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err) < 0)
        return -1;
    sqlite3_progress_handler(sql->db, STEPS_BETWEEN_SIGNS_OF_LIFE, show_life, NULL);
    int found = schema_update(sql, err);
    sqlite3_progress_handler(sql->db, 0, NULL, NULL);
    if (found < 0)
        return -1;
    sql_number(sql, "PRAGMA user_version"); /* the first read makes the write-ahead log */
    journal->in_use = inodes_in(journal->directory);
    journal->changes_in_spare = -1;
    return found == 0;
}

static int start(struct journal *journal, struct fleet *fleet, struct err *err)
{
    int is_new = lock_directory(journal, err) ?: open_database(journal, err);
    int restored = is_new > 0 ? spare_restore(&journal->sql, journal->directory, err) : 0;
    if (restored < 0) /* or the next start would take it for the journal */
        journal_remove_database(journal->directory);
    if (is_new < 0 || restored < 0)
        return -1;
    journal->origin = restored ? JOURNAL_OF_SPARE : is_new ? JOURNAL_NEW : JOURNAL_FOUND;
    rows_load(&journal->sql, fleet);
    return sql_outcome(&journal->sql, err);
}

struct journal *journal_open(const char *directory, struct fleet *fleet, struct err *err)
{
    struct journal *journal = xcalloc(1, sizeof *journal);
    *journal = (struct journal){.directory = xstrdup(directory),
                                .path = xformat("%s/" JOURNAL_DATABASE, directory),
                                .lock = -1};
    if (start(journal, fleet, err) == 0)
        return journal;
    journal_close(journal);
    return NULL;
}

const char *journal_path(const struct journal *journal)
{
    return journal->path;
}

enum journal_origin journal_origin(const struct journal *journal)
{
    return journal->origin;
}

/* What is there now may be the real journal, and ours one that was made before it was mounted. A
 * directory that has been deleted is another matter: it is made again. */
static int check_directory(const struct journal *journal, struct err *err)
{
    struct stat ours, there;
    if (fstat(journal->lock, &ours) < 0 || !ours.st_nlink)
        return 0;
    if (stat(journal->directory, &there) < 0
            ? errno != ENOENT
            : there.st_dev == ours.st_dev && there.st_ino == ours.st_ino)
        return 0;
    return err_set(err,
                   "%s was mounted, unmounted or moved while in use; restart the aggregator once "
                   "it is in place",
                   journal->directory);
}

/* Whatever has been put in its place knows less than we do, but is someone's. */
static void clear_the_way(const struct journal *journal)
{
    AUTO_FREE char *wal = xformat("%s/" JOURNAL_WAL, journal->directory);
    AUTO_FREE char *aside = xformat("%s.replaced", journal->path);
    AUTO_FREE char *wal_aside = xformat("%s-wal", aside);
    struct inodes now = inodes_in(journal->directory);
    if (now.database != journal->in_use.database && rename(journal->path, aside) == 0) {
        unlink(wal_aside);
        if (now.wal != journal->in_use.wal)
            rename(wal, wal_aside);
    }
    journal_remove_database(journal->directory);
}

/* A deleted file can be read for as long as it is open, unless another client of a file server has
 * deleted it. Then we go on with whatever is there. */
static int rescue(struct journal *journal, struct err *err)
{
    AUTO_FREE char *copy = xformat("%s.new", journal->path);
    if (lock_directory(journal, err) < 0)
        return -1;
    int code = sql_copy(&journal->sql, "main", copy, err);
    if (code == SQLITE_FULL || code == SQLITE_CANTOPEN)
        return -1;
    sqlite3_db_config(journal->sql.db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sql_close(&journal->sql);
    journal->origin = code == SQLITE_OK ? JOURNAL_RESCUED : JOURNAL_FOUND;
    if (code == SQLITE_OK) {
        clear_the_way(journal);
        rename(copy, journal->path);
    }
    return 0;
}

int journal_mend(struct journal *journal, struct err *err)
{
    if (check_directory(journal, err) < 0)
        return -1;
    if (journal->sql.db) {
        struct inodes now = inodes_in(journal->directory);
        if (now.unknown ||
            (now.database == journal->in_use.database && now.wal == journal->in_use.wal))
            return 0;
        if (rescue(journal, err) < 0)
            return err_wrap(err, "%s is gone", journal->path);
    }
    int is_new = open_database(journal, err);
    if (is_new < 0)
        sql_close(&journal->sql);
    if (is_new > 0)
        journal->origin = JOURNAL_EMPTIED;
    return is_new < 0 ? -1 : 1;
}

int journal_save_spare(struct journal *journal, struct err *err)
{
    AUTO_FREE char *path = xformat("%s/" JOURNAL_SPARE, journal->directory);
    int changes = sqlite3_total_changes(journal->sql.db);
    bool in_memory = !journal->in_use.database;
    if (in_memory || (changes == journal->changes_in_spare && access(path, F_OK) == 0))
        return 0;
    if (check_directory(journal, err) < 0 || spare_save(&journal->sql, journal->directory, err) < 0)
        return -1;
    journal->changes_in_spare = changes;
    return 0;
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

int journal_prune(struct journal *journal, int64_t keep, struct err *err)
{
    struct sql *sql = &journal->sql;
    int64_t before = MIN(downtimes_covered_since(sql, keep), clock_wall() - keep);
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
    free(journal->directory);
    free(journal->path);
    free(journal);
}
