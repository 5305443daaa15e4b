#include "aggregator/store/schema.h"

#include "common/text.h"

enum { APPLICATION_ID = 0x73686c74 }; /* "shlt" */

/* Entry N takes the database from version N to N + 1. A released entry is never edited. */
static const char *const migrations[] = {
    "CREATE TABLE node (name TEXT PRIMARY KEY, host TEXT, boot_id TEXT, heard_at INTEGER,"
    " reported_at INTEGER, interval INTEGER, resident INTEGER, said_goodbye INTEGER,"
    " mourned INTEGER, spared_at INTEGER, struck_at INTEGER, struck_before INTEGER) WITHOUT ROWID;"
    "CREATE TABLE finding (node TEXT, position INTEGER, name TEXT NOT NULL, status INTEGER,"
    " summary TEXT NOT NULL, detail TEXT NOT NULL, since INTEGER, incident INTEGER,"
    " since_boot INTEGER, PRIMARY KEY (node, position)) WITHOUT ROWID;"
    "CREATE TABLE claim (node TEXT PRIMARY KEY, reason TEXT NOT NULL, former_reason TEXT,"
    " check_name TEXT, summary TEXT, made_by TEXT, lifted_by TEXT, made_at INTEGER,"
    " lifting_at INTEGER, strikes INTEGER, owned INTEGER, pending INTEGER, imagined INTEGER)"
    " WITHOUT ROWID;"
    "CREATE TABLE incident (id INTEGER PRIMARY KEY, check_name TEXT NOT NULL,"
    " summary TEXT NOT NULL, opened_at INTEGER);"
    "CREATE TABLE counter (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;"
    "CREATE TABLE mute (check_name TEXT, nodes TEXT, made_by TEXT NOT NULL, why TEXT NOT NULL,"
    " until INTEGER);"
    "CREATE TABLE history (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, kind TEXT NOT NULL,"
    " status TEXT, node TEXT, check_name TEXT, text TEXT NOT NULL, made_by TEXT, incident INTEGER,"
    " onset INTEGER);"
    "CREATE INDEX history_by_time ON history (at);"
    "CREATE INDEX history_by_node ON history (node);"
    "CREATE INDEX history_by_incident ON history (incident) WHERE incident > 0;",

    /* Format 2. */
    "ALTER TABLE node ADD repaired_at INTEGER;"
    "ALTER TABLE node ADD blind_lifts INTEGER;"
    "ALTER TABLE node ADD revision INTEGER;"
    "ALTER TABLE node ADD has_tests INTEGER;"
    "ALTER TABLE node ADD incident INTEGER;"
    "ALTER TABLE claim ADD lost INTEGER;"
    "ALTER TABLE claim ADD for_space INTEGER;"
    "ALTER TABLE claim ADD until_healthy INTEGER;"
    "ALTER TABLE claim ADD incident INTEGER;"
    "ALTER TABLE claim ADD reason_time INTEGER;"
    "ALTER TABLE claim ADD reboots INTEGER;"
    "ALTER TABLE claim ADD reboot_seen INTEGER;"
    "ALTER TABLE claim ADD test_id INTEGER;"
    "ALTER TABLE claim ADD test_tries INTEGER;"
    "ALTER TABLE claim ADD test_passed INTEGER;"
    "ALTER TABLE claim ADD test_output TEXT;"
    "CREATE TABLE former_claim (node TEXT NOT NULL, reason TEXT NOT NULL, check_name TEXT,"
    " summary TEXT, made_by TEXT, made_at INTEGER, strikes INTEGER, for_space INTEGER,"
    " reason_time INTEGER);"
    "CREATE INDEX former_claim_by_node ON former_claim (node);"
    "CREATE INDEX history_of_offences ON history (node, check_name, at, onset) WHERE " OFFENCE ";"
    "CREATE TABLE downtime (node TEXT NOT NULL, began INTEGER NOT NULL, ended INTEGER,"
    " returned INTEGER, kind INTEGER NOT NULL, down INTEGER, ours INTEGER, reason TEXT NOT NULL,"
    " made_by TEXT, evidence TEXT);"
    "CREATE INDEX downtime_by_node ON downtime (node);"
    "CREATE TABLE coverage (began INTEGER PRIMARY KEY, ended INTEGER NOT NULL, only_ours INTEGER);"
    "CREATE TABLE job (id TEXT NOT NULL, number INTEGER, uid INTEGER, user TEXT NOT NULL,"
    " name TEXT NOT NULL, nodes TEXT NOT NULL, state TEXT NOT NULL, exit_code TEXT NOT NULL,"
    " began INTEGER, ended INTEGER, excused INTEGER, unwatched INTEGER);"
    "CREATE INDEX job_by_number ON job (number);"
    "CREATE INDEX job_by_id ON job (id) WHERE id != number;"
    "CREATE INDEX job_by_end ON job (ended);"
    "ALTER TABLE node ADD COLUMN forgotten_at INTEGER;"
    /* Format 1 has shealth's own drains in its history. */
    "INSERT INTO downtime (node, began, ended, returned, kind, ours, reason, made_by)"
    " SELECT node, at, next, next, 2, 1, text, made_by FROM"
    " (SELECT node, at, kind, text, made_by,"
    "  lead(at) OVER (PARTITION BY node ORDER BY id) AS next FROM history"
    "  WHERE kind IN ('drain', 'resume', 'release') AND node IS NOT NULL) WHERE kind = 'drain';"
    "INSERT INTO coverage (began, ended, only_ours)"
    " SELECT at, max(at, strftime('%s', 'now') * 1000), 1 FROM history"
    " ORDER BY at LIMIT 1;"
    "",
};

/* Returns the file's version. Writes nothing. */
static int inspect(struct sql *sql, struct err *err)
{
    bool sound = true;
    EACH_ROW (row, sql, "PRAGMA quick_check(1)", "")
        sound = text_is(row_text(row, "quick_check"), "ok");
    int code = sqlite3_errcode(sql->db);
    if (!sound || code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return err_set(err,
                       "%s is damaged, and is left as it is. Restore it, or move it away to "
                       "go on without the history",
                       sql->path);
    int version = (int)sql_number(sql, "PRAGMA user_version");
    if (sql_number(sql, "PRAGMA application_id") != APPLICATION_ID &&
        sql_number(sql, "SELECT count(*) FROM sqlite_master"))
        return err_set(err, "%s is not shealth's database", sql->path);
    if (version < 0 || version > (int)LENGTH(migrations))
        return err_set(err,
                       "%s was written by a later release of shealth (format %d; this one reads "
                       "up to %zu)",
                       sql->path, version, LENGTH(migrations));
    return sql_outcome(sql, err) < 0 ? -1 : version;
}

int schema_update(struct sql *sql, struct err *err)
{
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int version = inspect(sql, err);
    if (version < 0)
        return -1;
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    sql_execute(sql, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                     "PRAGMA journal_size_limit = 4194304");
    for (int next = version; next < (int)LENGTH(migrations); next++) {
        AUTO_FREE char *text =
            xformat("BEGIN; %s PRAGMA user_version = %d; PRAGMA application_id = %d; COMMIT",
                    migrations[next], next + 1, APPLICATION_ID);
        sql_execute(sql, text);
    }
    return sql_outcome(sql, err) < 0 ? -1 : version;
}
