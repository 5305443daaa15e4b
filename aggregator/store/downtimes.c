#include "aggregator/store/downtimes.h"

#include <sys/param.h>

#include "aggregator/store/sql.h"

#define KEEP ((5 * 365 + 2) * DAY)

/* A row's `returned` is when the node was next in service, so that the rows of one outage are
 * found, and deleted, together. Slurm's own time for a Reason is truer than that of our read,
 * unless it lies before the node's last return. */
static void save_change(struct sql *sql, const struct service_change *change)
{
    const struct service *to = &change->to;
    RUN(sql,
        "UPDATE downtime SET ended = ifnull(ended, max(began, ?2)),"
        " returned = CASE WHEN ?3 THEN NULL ELSE ?2 END WHERE node = ?1 AND returned IS NULL",
        "sti", change->node, change->at, to->kind);
    if (to->kind != DOWNTIME_NONE)
        RUN(sql,
            "INSERT INTO downtime (node, began, kind, down, ours, reason, made_by, evidence)"
            " SELECT ?1, CASE WHEN max(returned IS NULL) THEN max(ended)"
            "  WHEN ?3 > ifnull(max(ended), 0) THEN min(?2, ?3) ELSE ?2 END, ?4, ?5, ?6, ?7, ?8, ?9"
            " FROM downtime WHERE node = ?1",
            "stliiisss", change->node, change->at, to->reason_time, to->kind, to->down, to->ours,
            change->reason, change->by, change->evidence);
}

static void save_coverage(struct sql *sql, int64_t read_at, int64_t longest_pause)
{
    RUN(sql,
        "UPDATE coverage SET ended = max(ended, ?1)"
        " WHERE began = (SELECT max(began) FROM coverage WHERE began <= ?1)"
        " AND ?1 <= ended + ?2 AND NOT only_ours",
        "tl", read_at, longest_pause);
    if (!sqlite3_changes(sql->db))
        RUN(sql, "INSERT OR IGNORE INTO coverage (began, ended, only_ours) VALUES (?1, ?1, 0)", "t",
            read_at);
}

void downtimes_save(struct sql *sql, const struct service_log *log)
{
    vec_each (change, &log->changes)
        save_change(sql, change);
    if (log->read_at)
        save_coverage(sql, log->read_at, log->longest_pause);
}

void downtimes_load(struct sql *sql, struct fleet *fleet)
{
    EACH_ROW (row, sql,
              "SELECT node, reason, kind, down, ours, since FROM (SELECT node, reason, ended, "
              "kind, down, ours,"
              " min(began) OVER (PARTITION BY node) AS since FROM downtime WHERE returned IS NULL)"
              " WHERE ended IS NULL",
              "")
        service_restore(fleet, row_text(row, "node"), row_text(row, "reason"),
                        (struct service){(enum downtime_kind)row_number(row, "kind"),
                                         row_number(row, "down"), row_number(row, "ours"),
                                         .since = row_past(row, "since")});
}

int64_t downtimes_covered_since(struct sql *sql, int64_t length)
{
    int64_t covered = 0, since = 0;
    EACH_ROW (row, sql, "SELECT began, ended FROM coverage ORDER BY began DESC", "") {
        covered += row_number(row, "ended") - row_number(row, "began");
        if (covered > length && !since)
            since = row_number(row, "began") + covered - length;
    }
    return since;
}

/* Five years of data, not of the clock: one that is far ahead deletes nothing. */
void downtimes_prune(struct sql *sql)
{
    int64_t before = downtimes_covered_since(sql, KEEP);
    if (!before)
        return;
    RUN(sql,
        "DELETE FROM downtime WHERE rowid IN"
        " (SELECT rowid FROM downtime WHERE returned < ? LIMIT 10000)",
        "l", before);
    RUN(sql, "DELETE FROM coverage WHERE ended <= ?", "l", before);
    RUN(sql, "UPDATE coverage SET began = ?1 WHERE began < ?1", "l", before);
}

static void read_gaps(struct sql *sql, const struct history_filter *filter, int64_t tolerance,
                      struct outages *outages)
{
    int64_t covered = 0;
    EACH_ROW (row, sql, "SELECT began, ended FROM coverage ORDER BY began", "") {
        if (row_number(row, "began") - covered > tolerance)
            outages_add_gap(outages, covered, row_number(row, "began"));
        covered = MAX(covered, row_number(row, "ended"));
    }
    if (clock_wall() - covered > tolerance)
        outages_add_gap(outages, covered, filter->until);
}

#define DOWNTIMES(where)                                                                   \
    "SELECT node, reason, began, ended, kind, made_by, evidence FROM downtime WHERE" where \
    " ifnull(returned >= ?2, 1) AND (began <= ?3 OR ?4)"

int downtimes_read(struct sql *sql, const struct history_filter *filter, int64_t tolerance,
                   struct outages *outages, struct err *err)
{
    read_gaps(sql, filter, tolerance, outages);
    /* A ticket also tells how an outage went on after the period. */
    EACH_ROW (row, sql,
              filter->nodes_json ? DOWNTIMES(" node IN (SELECT value FROM json_each(?1)) AND")
                                 : DOWNTIMES(""),
              "slli", filter->nodes_json, filter->since - RELAPSE_WINDOW, filter->until,
              outages->keep_words) {
        struct downtime downtime = {
            row_text(row, "node"), row_text(row, "reason"), .began = row_number(row, "began"),
            .ended = row_number(row, "ended"), .kind = (enum downtime_kind)row_number(row, "kind")};
        if (outages->keep_words) {
            downtime.by = row_text(row, "made_by");
            downtime.evidence = row_text(row, "evidence");
        }
        outages_add(outages, &downtime);
    }
    return sql_outcome(sql, err);
}

int64_t downtimes_only_ours_until(struct sql *sql)
{
    return sql_number(sql, "SELECT ended FROM coverage WHERE only_ours");
}
