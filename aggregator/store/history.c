#include "aggregator/store/history.h"

#include "aggregator/store/schema.h"

/* Every query here takes these arguments, whether or not it uses them all. */
#define ARGUMENTS(filter)                                                           \
    "sllsiliii", (filter)->nodes_json, (filter)->since, (filter)->until ?: FOREVER, \
        (filter)->check, (filter)->incident, (filter)->limit, (filter)->hides_jobs, \
        (filter)->would, (filter)->hides_outages
#define OF_NODES " node IN (SELECT value FROM json_each(?1)) AND"
#define IN_PERIOD " at BETWEEN ?2 AND ?3"
#define OF_CHECK " (?4 IS NULL OR instr(check_name || ':', ?4 || ':') = 1)"
#define OF_USERS " kind IN ('jobs', 'files')"
#define MAY_SEE " NOT (?7 AND" OF_USERS ") AND NOT (?9 AND kind IN ('out', 'back'))"
#define OF_INCIDENT " incident > 0 AND incident = ?5 AND"

#define EVENT_COLUMNS "at, kind, status, node, check_name, text, made_by, incident"
#define EVENTS(where)                                                    \
    "SELECT " EVENT_COLUMNS " FROM (SELECT id, " EVENT_COLUMNS           \
    " FROM history WHERE" where IN_PERIOD " AND" OF_CHECK " AND" MAY_SEE \
    " AND (NOT ?8 OR kind GLOB 'would-*') ORDER BY id DESC LIMIT ?6) ORDER BY id"

static int each_event(struct sql *sql, const char *text, const struct history_filter *filter,
                      void (*each)(const struct event *event, void *owner), void *owner,
                      struct err *err)
{
    EACH_ROW (row, sql, text, ARGUMENTS(filter))
        each(&(struct event){row_number(row, "at"), row_text(row, "kind"), row_text(row, "status"),
                             row_text(row, "node"), row_text(row, "check_name"),
                             row_text(row, "text"), row_text(row, "made_by"),
                             (unsigned)row_number(row, "incident")},
             owner);
    return sql_outcome(sql, err);
}

int history_events(struct sql *sql, const struct history_filter *filter,
                   void (*each)(const struct event *event, void *owner), void *owner,
                   struct err *err)
{
    const char *text = filter->incident
                           ? filter->nodes_json ? EVENTS(OF_NODES OF_INCIDENT) : EVENTS(OF_INCIDENT)
                       : filter->nodes_json ? EVENTS(OF_NODES)
                                            : EVENTS("");
    return each_event(sql, text, filter, each, owner, err);
}

int history_around(struct sql *sql, const struct history_filter *filter,
                   void (*each)(const struct event *event, void *owner), void *owner,
                   struct err *err)
{
    return each_event(sql,
                      "SELECT " EVENT_COLUMNS
                      " FROM history WHERE id IN (SELECT max(id) FROM history WHERE" OF_NODES
                      " at < ?2 AND kind IN ('check', 'contact') GROUP BY node, check_name"
                      " UNION SELECT id FROM (SELECT id FROM history WHERE" OF_NODES IN_PERIOD
                      " AND" MAY_SEE " ORDER BY id LIMIT ?6)) ORDER BY id",
                      filter, each, owner, err);
}

int history_onset(struct sql *sql, const struct history_filter *filter,
                  void (*each)(const struct event *event, void *owner), void *owner,
                  struct err *err)
{
    return each_event(sql,
                      "SELECT min(id), " EVENT_COLUMNS " FROM history WHERE" OF_NODES
                      " check_name = ?4 AND" OF_USERS " AND" MAY_SEE
                      " AND id > (SELECT max(id) FROM history WHERE" OF_NODES
                      " check_name = ?4 AND onset) GROUP BY kind ORDER BY kind DESC",
                      filter, each, owner, err);
}

#define OFFENCES(where) \
    " FROM history INDEXED BY history_of_offences WHERE " OFFENCE " AND" where IN_PERIOD
#define WORST_FIRST " ORDER BY drains DESC, failures DESC, node"
/* Beside max(), SQLite takes a bare column from the row that has the maximum. */
#define OFFENDERS(where)                                                                           \
    "WITH tally AS (SELECT node, check_name, count(*) AS offences, sum(onset) AS onsets" OFFENCES( \
        where) " GROUP BY node, check_name HAVING" OF_CHECK "),"                                   \
               " worst AS (SELECT node, check_name, max((offences - onsets) * 1000000 + onsets),"  \
               " sum(offences - onsets) AS drains, sum(onsets) AS failures"                        \
               " FROM tally GROUP BY node" WORST_FIRST " LIMIT ?6)"                                \
               "SELECT node, check_name, drains, failures,"                                        \
               " (SELECT max(at)" OFFENCES(" node = worst.node AND") " AND" OF_CHECK ") AS last"   \
                                                                     " FROM worst" WORST_FIRST

int history_offenders(struct sql *sql, const struct history_filter *filter,
                      void (*each)(const struct offender *offender, void *owner), void *owner,
                      struct err *err)
{
    EACH_ROW (row, sql, filter->nodes_json ? OFFENDERS(OF_NODES) : OFFENDERS(""), ARGUMENTS(filter))
        each(&(struct offender){row_text(row, "node"), row_text(row, "check_name"),
                                row_number(row, "drains"), row_number(row, "failures"),
                                row_number(row, "last")},
             owner);
    return sql_outcome(sql, err);
}

int history_incident_nodes(struct sql *sql, unsigned incident, struct strings *nodes,
                           struct err *err)
{
    EACH_ROW (
        row, sql,
        "SELECT DISTINCT node FROM history WHERE incident > 0 AND incident = ? AND kind = 'join'",
        "i", incident)
        strings_add(nodes, row_text(row, "node"));
    return sql_outcome(sql, err);
}
