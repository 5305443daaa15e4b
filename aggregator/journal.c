#include "aggregator/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregator/evidence.h"
#include "aggregator/phrases.h"
#include "aggregator/policy.h"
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
};

struct statement {
    const char *sql;
    sqlite3_stmt *prepared;
};

struct journal {
    sqlite3 *db;
    char *path;
    int lock;
    VEC(struct statement) statements;
    /* Set by the first step that fails; later steps do nothing until outcome() is asked. */
    bool failed;
    struct err err;
};

static void fail(struct journal *journal)
{
    if (!journal->failed)
        err_set(&journal->err, "%s: %s", journal->path, sqlite3_errmsg(journal->db));
    journal->failed = true;
}

static int outcome(struct journal *journal, struct err *err)
{
    bool failed = journal->failed;
    journal->failed = false;
    return failed ? err_set(err, "%s", journal->err.text) : 0;
}

static sqlite3_stmt *prepare(struct journal *journal, const char *sql)
{
    vec_each (statement, &journal->statements)
        if (statement->sql == sql)
            return statement->prepared;
    struct statement statement = {sql};
    if (sqlite3_prepare_v2(journal->db, sql, -1, &statement.prepared, NULL) == SQLITE_OK)
        vec_push(&journal->statements, statement);
    else
        fail(journal);
    return statement.prepared;
}

static int64_t shift_time(int64_t time, int64_t by)
{
    return time && time < FOREVER ? time + by : time;
}

/* sql must be a literal. types has a letter for each argument: s text, i int, l int64_t, and t a
 * time by the steady clock. */
static sqlite3_stmt *query(struct journal *journal, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = journal->failed ? NULL : prepare(journal, sql);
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

static bool next_row(struct journal *journal, sqlite3_stmt *statement)
{
    int code = statement ? sqlite3_step(statement) : SQLITE_DONE;
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        fail(journal);
    if (code != SQLITE_ROW)
        sqlite3_reset(statement);
    return code == SQLITE_ROW;
}

#define RUN(journal, ...) next_row(journal, query(journal, __VA_ARGS__))
#define EACH_ROW(row, journal, ...) \
    for (sqlite3_stmt * (row) = query(journal, __VA_ARGS__); next_row(journal, row);)

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

static char *copy_at(sqlite3_stmt *row, int column)
{
    return text_at(row, column) ? xstrdup(text_at(row, column)) : NULL;
}

/* The clock may have been set back since it was stored. */
static int64_t past_at(sqlite3_stmt *row, int column)
{
    return MIN(shift_time(sqlite3_column_int64(row, column), clock_steady() - clock_wall()),
               clock_steady());
}

static void execute(struct journal *journal, const char *sql)
{
    if (!journal->failed && sqlite3_exec(journal->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        fail(journal);
}

static int number_from(struct journal *journal, const char *sql)
{
    int number = 0;
    EACH_ROW (row, journal, sql, "")
        number = sqlite3_column_int(row, 0);
    return number;
}

static void load_nodes(struct journal *journal, struct fleet *fleet)
{
    EACH_ROW (row, journal, "SELECT * FROM node", "") {
        struct node *node = fleet_node(fleet, text_at(row, 0));
        if (!node)
            continue;
        node->contact = (struct contact){
            .host = copy_at(row, 1),
            .boot_id = copy_at(row, 2),
            .heard_at = past_at(row, 3),
            .reported_at = past_at(row, 4),
            .interval = sqlite3_column_int64(row, 5),
            .resident = sqlite3_column_int(row, 6),
            .said_goodbye = sqlite3_column_int(row, 7),
            .mourned = sqlite3_column_int(row, 8),
        };
        node->spared_at = past_at(row, 9);
        node->struck_at[0] = past_at(row, 10);
        node->struck_at[1] = past_at(row, 11);
    }
    EACH_ROW (row, journal, "SELECT * FROM finding ORDER BY node, position", "") {
        struct node *node = fleet_find(fleet, text_at(row, 0));
        if (!node)
            continue;
        struct finding *finding = evidence_add(node, fleet_topic(fleet, text_at(row, 2)));
        finding->status = (enum health)(sqlite3_column_int(row, 3) & HEALTH_UNKNOWN);
        phrase_set(&finding->summary, text_at(row, 4));
        phrase_set(&finding->detail, text_at(row, 5));
        finding->since = past_at(row, 6);
        finding->incident = (unsigned)sqlite3_column_int(row, 7);
        finding->since_boot = sqlite3_column_int(row, 8);
    }
    EACH_ROW (row, journal, "SELECT * FROM claim", "") {
        struct node *node = fleet_find(fleet, text_at(row, 0));
        if (!node)
            continue;
        node->claim = xcalloc(1, sizeof *node->claim);
        *node->claim = (struct claim){
            copy_at(row, 1),
            copy_at(row, 2),
            copy_at(row, 3),
            copy_at(row, 4),
            copy_at(row, 5),
            copy_at(row, 6),
            past_at(row, 7),
            past_at(row, 8),
            .strikes = MIN(sqlite3_column_int(row, 9), MAX_STRIKES),
            .owned = sqlite3_column_int(row, 10),
            .pending = sqlite3_column_int(row, 11),
            .imagined = sqlite3_column_int(row, 12),
        };
    }
    vec_each (node, &fleet->nodes) {
        node_changed(*node);
        (*node)->unsaved = false;
    }
}

static void load_cluster(struct journal *journal, struct fleet *fleet)
{
    fleet->last_incident =
        (unsigned)number_from(journal, "SELECT value FROM counter WHERE name = 'incident'");
    EACH_ROW (row, journal, "SELECT * FROM incident", "")
        incidents_add(fleet, (unsigned)sqlite3_column_int(row, 0), text_at(row, 1), text_at(row, 2),
                      past_at(row, 3));
    EACH_ROW (row, journal, "SELECT * FROM mute", "")
        vec_push(
            &fleet->mutes,
            (struct mute){copy_at(row, 0), copy_at(row, 1), copy_at(row, 2), copy_at(row, 3),
                          shift_time(sqlite3_column_int64(row, 4), clock_steady() - clock_wall())});
}

/* Returns the file's version. Writes nothing. */
static int inspect(struct journal *journal, struct err *err)
{
    bool sound = true;
    EACH_ROW (row, journal, "PRAGMA quick_check(1)", "")
        sound = text_is(text_at(row, 0), "ok");
    int code = sqlite3_errcode(journal->db);
    if (!sound || code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return err_set(err,
                       "%s is damaged, and is left as it is. Restore it, or move it away to "
                       "start afresh: nodes that shealth has drained must then be resumed by hand",
                       journal->path);
    int version = number_from(journal, "PRAGMA user_version");
    if (number_from(journal, "PRAGMA application_id") != APPLICATION_ID &&
        number_from(journal, "SELECT count(*) FROM sqlite_master"))
        return err_set(err, "%s is not shealth's database", journal->path);
    if (version < 0 || version > (int)LENGTH(migrations))
        return err_set(err,
                       "%s was written by a later release of shealth (format %d; this one reads "
                       "up to %zu)",
                       journal->path, version, LENGTH(migrations));
    return outcome(journal, err) < 0 ? -1 : version;
}

static int start(struct journal *journal, const char *directory, struct err *err)
{
    if (mkdir(directory, 0750) < 0 && errno != EEXIST)
        return err_system(err, "cannot create StateDir %s", directory);
    journal->lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (journal->lock < 0 || access(directory, W_OK) < 0)
        return err_system(err, "cannot write in StateDir %s", directory);
    if (flock(journal->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return err_set(err, "another aggregator is using %s", directory);
    if (sqlite3_open(journal->path, &journal->db) != SQLITE_OK)
        return err_set(err, "%s: %s", journal->path, sqlite3_errmsg(journal->db));
    sqlite3_db_config(journal->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int version = inspect(journal, err);
    if (version < 0)
        return -1;
    sqlite3_db_config(journal->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    execute(journal, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                     "PRAGMA journal_size_limit = 4194304");
    for (; version < (int)LENGTH(migrations); version++) {
        AUTO_FREE char *sql =
            xformat("BEGIN; %s PRAGMA user_version = %d; PRAGMA application_id = %d; COMMIT",
                    migrations[version], version + 1, APPLICATION_ID);
        execute(journal, sql);
    }
    return 0;
}

struct journal *journal_open(const char *directory, struct fleet *fleet, struct err *err)
{
    struct journal *journal = xcalloc(1, sizeof *journal);
    *journal = (struct journal){.path = xformat("%s/shealth.db", directory), .lock = -1};
    if (start(journal, directory, err) == 0) {
        load_nodes(journal, fleet);
        load_cluster(journal, fleet);
        if (outcome(journal, err) == 0)
            return journal;
    }
    journal_close(journal);
    return NULL;
}

static void save_node(struct journal *journal, const struct node *node)
{
    const struct contact *contact = &node->contact;
    const struct claim *claim = node->claim;
    RUN(journal, "REPLACE INTO node VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", "sssttliiittt", node->name,
        contact->host, contact->boot_id, contact->heard_at, contact->reported_at, contact->interval,
        contact->resident, contact->said_goodbye, contact->mourned, node->spared_at,
        node->struck_at[0], node->struck_at[1]);
    RUN(journal, "DELETE FROM finding WHERE node = ?", "s", node->name);
    vec_each (finding, &node->findings)
        RUN(journal, "INSERT INTO finding VALUES (?,?,?,?,?,?,?,?,?)", "sisisstii", node->name,
            (int)(finding - node->findings.items), finding->topic->name, finding->status,
            finding->summary, finding->detail, finding->since, finding->incident,
            finding->since_boot);
    if (claim)
        RUN(journal, "REPLACE INTO claim VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)", "sssssssttiiii",
            node->name, claim->reason, claim->former_reason, claim->check, claim->summary,
            claim->by, claim->lifted_by, claim->made_at, claim->lifting_at, claim->strikes,
            claim->owned, claim->pending, claim->imagined);
    else
        RUN(journal, "DELETE FROM claim WHERE node = ?", "s", node->name);
}

static void save_cluster(struct journal *journal, const struct fleet *fleet)
{
    execute(journal, "DELETE FROM incident; DELETE FROM mute");
    RUN(journal, "REPLACE INTO counter VALUES ('incident', ?)", "i", fleet->last_incident);
    vec_each (incident, &fleet->incidents)
        RUN(journal, "INSERT INTO incident VALUES (?,?,?,?)", "isst", (*incident)->id,
            (*incident)->topic->name, (*incident)->summary, (*incident)->opened_at);
    vec_each (mute, &fleet->mutes)
        RUN(journal, "INSERT INTO mute VALUES (?,?,?,?,?)", "sssst", mute->check, mute->nodes,
            mute->by, mute->why, mute->until);
}

int journal_save(struct journal *journal, struct fleet *fleet, struct err *err)
{
    execute(journal, "BEGIN");
    vec_each (node, &fleet->nodes)
        if ((*node)->unsaved)
            save_node(journal, *node);
    if (fleet->unsaved)
        save_cluster(journal, fleet);
    vec_each (event, &fleet->events)
        RUN(journal, "INSERT INTO history VALUES (NULL,?,?,?,?,?,?,?,?,?)", "tssssssii", event->at,
            event->kind, event->status, event->node, event->check, event->text, event->by,
            event->incident, event->onset);
    execute(journal, "COMMIT");
    if (outcome(journal, err) < 0) {
        sqlite3_exec(journal->db, "ROLLBACK", NULL, NULL, NULL);
        return -1;
    }
    vec_each (node, &fleet->nodes)
        (*node)->unsaved = false;
    fleet->unsaved = false;
    fleet_forget_events(fleet);
    return 0;
}

int journal_prune(struct journal *journal, int64_t before, struct err *err)
{
    RUN(journal,
        "DELETE FROM history WHERE id IN (SELECT id FROM history WHERE at < ? LIMIT 10000)", "l",
        before);
    RUN(journal,
        "DELETE FROM node WHERE mourned AND heard_at < ? AND name NOT IN (SELECT node FROM claim)",
        "l", before);
    if (sqlite3_changes(journal->db))
        execute(journal, "DELETE FROM finding WHERE node NOT IN (SELECT name FROM node)");
    return outcome(journal, err);
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    vec_each (statement, &journal->statements)
        sqlite3_finalize(statement->prepared);
    free(journal->statements.items);
    sqlite3_close(journal->db);
    close_at(&journal->lock);
    free(journal->path);
    free(journal);
}

#define FILTERS " at >= ?2 AND (?3 IS NULL OR instr(check_name || ':', ?3 || ':') = 1)"
#define OF_NODES " node IN (SELECT value FROM json_each(?1)) AND"
#define HISTORY(where)                                                                          \
    "SELECT * FROM (SELECT * FROM history WHERE" where FILTERS " AND (?4 = 0 OR incident = ?4)" \
    " ORDER BY id DESC LIMIT ?5) ORDER BY id"

int journal_history(struct journal *journal, const struct history_filter *filter,
                    void (*each)(const struct event *event, void *owner), void *owner,
                    struct err *err)
{
    EACH_ROW (row, journal, filter->nodes_json ? HISTORY(OF_NODES) : HISTORY(""), "slsil",
              filter->nodes_json, filter->since, filter->check, filter->incident, filter->limit)
        each(&(struct event){sqlite3_column_int64(row, 1), text_at(row, 2), text_at(row, 3),
                             (char *)text_at(row, 4), (char *)text_at(row, 5),
                             (char *)text_at(row, 6), (char *)text_at(row, 7),
                             (unsigned)sqlite3_column_int(row, 8)},
             owner);
    return outcome(journal, err);
}

/* Beside max(), SQLite takes a bare column from the row that has the maximum. */
#define OFFENDERS(where)                                                                        \
    "WITH tally AS (SELECT node, check_name, sum(NOT onset) AS drains,"                         \
    " sum(onset) AS failures, max(at) AS last FROM history WHERE" where FILTERS                 \
    " AND node IS NOT NULL AND check_name IS NOT NULL"                                          \
    " AND (kind IN ('drain', 'would-drain') OR onset)"                                          \
    " GROUP BY node, check_name),"                                                              \
    " worst AS (SELECT node, check_name, max(drains * 1000000 + failures) FROM tally GROUP BY " \
    "node)"                                                                                     \
    "SELECT node, worst.check_name, sum(drains), sum(failures), max(last)"                      \
    " FROM tally JOIN worst USING (node) GROUP BY node ORDER BY 3 DESC, 4 DESC, node LIMIT ?4"

int journal_offenders(struct journal *journal, const struct history_filter *filter,
                      void (*each)(const struct offender *offender, void *owner), void *owner,
                      struct err *err)
{
    EACH_ROW (row, journal, filter->nodes_json ? OFFENDERS(OF_NODES) : OFFENDERS(""), "slsl",
              filter->nodes_json, filter->since, filter->check, filter->limit)
        each(&(struct offender){text_at(row, 0), text_at(row, 1), sqlite3_column_int64(row, 2),
                                sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4)},
             owner);
    return outcome(journal, err);
}

int journal_incident_nodes(struct journal *journal, unsigned incident, struct strings *nodes,
                           struct err *err)
{
    EACH_ROW (
        row, journal,
        "SELECT DISTINCT node FROM history WHERE incident > 0 AND incident = ? AND kind = 'join'",
        "i", incident)
        strings_add(nodes, text_at(row, 0));
    return outcome(journal, err);
}
