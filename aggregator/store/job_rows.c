#include "aggregator/store/job_rows.h"

#include "aggregator/store/sql.h"

enum { MAX_STORED = 2000000, RELOADED = 100000, PRUNED_AT_ONCE = 50000 };

#define COLUMNS \
    "id, number, uid, user, name, nodes, state, exit_code, began, ended, excused, unwatched"

void job_rows_save(struct sql *sql, const struct job_records *records)
{
    vec_each (record, records) {
        const struct job *job = &(*record)->job;
        RUN(sql, "INSERT INTO job (" COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", "sllsssssllii",
            job->id, (int64_t)job->number, (int64_t)job->uid, job->user, job->name, job->nodes,
            job->state, job->exit_code, job->start, job->end, (*record)->excused,
            (*record)->unwatched);
    }
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column) ?: "";
}

/* By position: to find a dozen columns by name would cost more than the query. */
static void visit(sqlite3_stmt *row, job_visitor *each, void *owner)
{
    const struct job_record record = {
        {text_at(row, 0), (uint32_t)sqlite3_column_int64(row, 1),
         (uint32_t)sqlite3_column_int64(row, 2), text_at(row, 3), text_at(row, 4), text_at(row, 5),
         text_at(row, 6), text_at(row, 7), sqlite3_column_int64(row, 8),
         sqlite3_column_int64(row, 9)},
        sqlite3_column_int(row, 10),
        sqlite3_column_int(row, 11),
    };
    each(&record, owner);
}

static void restore(const struct job_record *record, void *fleet)
{
    jobs_restore(fleet, record);
}

void job_rows_load(struct sql *sql, struct fleet *fleet)
{
    EACH_ROW (row, sql,
              "SELECT " COLUMNS
              " FROM job WHERE rowid > (SELECT max(rowid) FROM job) - ? ORDER BY rowid",
              "i", RELOADED)
        visit(row, restore, fleet);
}

void job_rows_prune(struct sql *sql, int64_t before)
{
    RUN(sql, "DELETE FROM job WHERE rowid IN (SELECT rowid FROM job WHERE ended < ? LIMIT ?)", "li",
        before, PRUNED_AT_ONCE);
    RUN(sql, "DELETE FROM job WHERE rowid <= (SELECT max(rowid) FROM job) - ?", "i", MAX_STORED);
}

#define OF_USER " (uid = ?1 OR ?1 < 0)"

int job_rows_each(struct sql *sql, const struct job_filter *filter, job_visitor *each, void *owner,
                  struct err *err)
{
    EACH_ROW (row, sql,
              "SELECT " COLUMNS " FROM job WHERE" OF_USER " AND ended BETWEEN ?2 AND ?3"
              " ORDER BY ended DESC, rowid DESC LIMIT ?4",
              "llll", filter->uid, filter->since, filter->until ?: FOREVER, filter->limit)
        visit(row, each, owner);
    return sql_outcome(sql, err);
}

/* Only parts of arrays and of heterogeneous jobs have an id that is not their number. In ASCII a
 * comma follows the plus sign, and a backquote the underscore. */
#define PARTS(condition) " UNION SELECT rowid FROM job WHERE id != number AND " condition
#define NAMED                                                  \
    "SELECT rowid FROM job WHERE number = ?2" PARTS("id = ?2") \
        PARTS("id BETWEEN ?2 || '_' AND ?2 || '`'") PARTS("id BETWEEN ?2 || '+' AND ?2 || ','")

int job_rows_named(struct sql *sql, const char *id, const struct job_filter *filter,
                   job_visitor *each, void *owner, struct err *err)
{
    EACH_ROW (row, sql,
              "SELECT " COLUMNS " FROM job WHERE rowid IN (" NAMED ") AND" OF_USER
              " ORDER BY state = 'COMPLETED', ended DESC LIMIT ?3",
              "lsl", filter->uid, id, filter->limit)
        visit(row, each, owner);
    return sql_outcome(sql, err);
}
