#include "aggregator/store/rows.h"

#include <sys/param.h>

#include "aggregator/core/mutes.h"
#include "aggregator/store/downtimes.h"
#include "aggregator/store/job_rows.h"

#define NODE_COLUMNS                                                                          \
    "name, host, boot_id, heard_at, reported_at, interval, resident, said_goodbye, mourned, " \
    "spared_at, struck_at, struck_before, repaired_at, blind_lifts, revision, has_tests, "    \
    "incident, "                                                                              \
    "forgotten_at"

static void save_node(struct sql *sql, const struct node *node)
{
    const struct contact *contact = &node->contact;
    RUN(sql, "REPLACE INTO node (" NODE_COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
        "sssttliiittttiiiit", node->name, contact->host, contact->boot_id, contact->heard_at,
        contact->reported_at, contact->interval, contact->resident, contact->said_goodbye,
        contact->silence_recorded, node->spared_at, node->struck_at[0], node->struck_at[1],
        node->repaired_at, node->blind_lifts, contact->revision,
        contact->has_tests + contact->has_tests_after_any, contact->incident, node->forgotten_at);
}

static void load_nodes(struct sql *sql, struct fleet *fleet)
{
    EACH_ROW (row, sql, "SELECT " NODE_COLUMNS " FROM node", "") {
        const struct node node = {
            .name = row_text(row, "name"),
            .contact =
                {
                    .host = row_text(row, "host"),
                    .boot_id = row_text(row, "boot_id"),
                    .heard_at = row_past(row, "heard_at"),
                    .reported_at = row_past(row, "reported_at"),
                    .interval = row_number(row, "interval"),
                    .resident = row_number(row, "resident"),
                    .said_goodbye = row_number(row, "said_goodbye"),
                    .silence_recorded = row_number(row, "mourned"),
                    .revision = (unsigned)row_number(row, "revision"),
                    .incident = (unsigned)row_number(row, "incident"),
                    .has_tests = row_number(row, "has_tests") > 0,
                    .has_tests_after_any = row_number(row, "has_tests") > 1,
                },
            .spared_at = row_past(row, "spared_at"),
            .forgotten_at = row_past(row, "forgotten_at"),
            .repaired_at = row_past(row, "repaired_at"),
            .blind_lifts = (int)row_number(row, "blind_lifts"),
            .struck_at = {row_past(row, "struck_at"), row_past(row, "struck_before")},
        };
        restore_node(fleet, &node);
    }
}

#define FINDING_COLUMNS "node, position, name, status, summary, detail, since, incident, since_boot"

static void save_findings(struct sql *sql, const struct node *node)
{
    RUN(sql, "DELETE FROM finding WHERE node = ?", "s", node->name);
    vec_each (finding, &node->findings)
        RUN(sql, "INSERT INTO finding (" FINDING_COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?)",
            "sisisstii", node->name, (int)(finding - node->findings.items), finding->check->name,
            finding->status, finding->summary, finding->detail, finding->since, finding->incident,
            finding->since_boot);
}

static void load_findings(struct sql *sql, struct fleet *fleet)
{
    EACH_ROW (row, sql, "SELECT " FINDING_COLUMNS " FROM finding ORDER BY node, position", "") {
        const struct finding finding = {
            .status = health_of_number(row_number(row, "status")),
            .summary = row_text(row, "summary"),
            .detail = row_text(row, "detail"),
            .since = row_past(row, "since"),
            .incident = (unsigned)row_number(row, "incident"),
            .since_boot = row_number(row, "since_boot") != 0,
        };
        restore_finding(fleet, row_text(row, "node"), row_text(row, "name"), &finding);
    }
}

#define CLAIM_COLUMNS                                                                             \
    "node, reason, former_reason, check_name, summary, made_by, lifted_by, made_at, lifting_at, " \
    "strikes, owned, pending, imagined, lost, for_space, until_healthy, incident, reason_time, "  \
    "reboots, reboot_seen, test_id, test_tries, test_passed, test_output"
#define FORMER_CLAIM_COLUMNS \
    "node, reason, check_name, summary, made_by, made_at, strikes, for_space, reason_time"

static void save_claim(struct sql *sql, const struct node *node)
{
    const struct claim *claim = node->claim;
    if (claim)
        RUN(sql,
            "REPLACE INTO claim (" CLAIM_COLUMNS
            ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
            "sssssssttiiiiiiiiliiliis", node->name, claim->reason, claim->former_reason,
            claim->check, claim->summary, claim->by, claim->lifted_by, claim->made_at,
            claim->lifting_at, claim->strikes, claim->owned, claim->pending, claim->observed_only,
            claim->lost, claim->for_space, claim->until_healthy, claim->incident,
            claim->reason_time, claim->reboots, claim->reboot_seen, (int64_t)claim->test.id,
            claim->test.tries, claim->test.passed, claim->test.output);
    else
        RUN(sql, "DELETE FROM claim WHERE node = ?", "s", node->name);
    RUN(sql, "DELETE FROM former_claim WHERE node = ?", "s", node->name);
    for (size_t i = 0; i < node->former_claims.count; i++) {
        claim = node->former_claims.items[i];
        RUN(sql, "INSERT INTO former_claim (" FORMER_CLAIM_COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?)",
            "ssssstiil", node->name, claim->reason, claim->check, claim->summary, claim->by,
            claim->made_at, claim->strikes, claim->for_space, claim->reason_time);
    }
}

static void load_claims(struct sql *sql, struct fleet *fleet)
{
    EACH_ROW (row, sql, "SELECT " CLAIM_COLUMNS " FROM claim", "") {
        const struct claim claim = {
            .reason = row_text(row, "reason"),
            .former_reason = row_text(row, "former_reason"),
            .check = row_text(row, "check_name"),
            .summary = row_text(row, "summary"),
            .by = row_text(row, "made_by"),
            .lifted_by = row_text(row, "lifted_by"),
            .made_at = row_past(row, "made_at"),
            .lifting_at = row_past(row, "lifting_at"),
            .strikes = (int)MIN(row_number(row, "strikes"), MAX_STRIKES),
            .owned = row_number(row, "owned"),
            .pending = row_number(row, "pending"),
            .observed_only = row_number(row, "imagined"),
            .lost = row_number(row, "lost"),
            .for_space = row_number(row, "for_space"),
            .until_healthy = row_number(row, "until_healthy"),
            .incident = (unsigned)row_number(row, "incident"),
            .reason_time = row_number(row, "reason_time"),
            .reboots = (int)row_number(row, "reboots"),
            .reboot_seen = row_number(row, "reboot_seen"),
            .test = {(uint64_t)row_number(row, "test_id"), (int)row_number(row, "test_tries"),
                     row_number(row, "test_passed"), row_text(row, "test_output")},
        };
        restore_claim(fleet, row_text(row, "node"), &claim);
    }
    EACH_ROW (row, sql, "SELECT " FORMER_CLAIM_COLUMNS " FROM former_claim ORDER BY rowid", "") {
        const struct claim claim = {
            .reason = row_text(row, "reason"),
            .check = row_text(row, "check_name"),
            .summary = row_text(row, "summary"),
            .by = row_text(row, "made_by"),
            .made_at = row_past(row, "made_at"),
            .strikes = (int)MIN(row_number(row, "strikes"), MAX_STRIKES),
            .owned = true,
            .for_space = row_number(row, "for_space"),
            .reason_time = row_number(row, "reason_time"),
        };
        restore_former_claim(fleet, row_text(row, "node"), &claim);
    }
}

#define INCIDENT_COLUMNS "id, check_name, summary, opened_at"
#define MUTE_COLUMNS "check_name, nodes, made_by, why, until"

static void save_cluster(struct sql *sql, const struct snapshot *snapshot)
{
    sql_execute(sql, "DELETE FROM incident; DELETE FROM mute");
    RUN(sql, "REPLACE INTO counter (name, value) VALUES ('incident', ?)", "i",
        snapshot->last_incident);
    vec_each (incident, &snapshot->incidents)
        RUN(sql, "INSERT INTO incident (" INCIDENT_COLUMNS ") VALUES (?,?,?,?)", "isst",
            incident->id, incident->check->name, incident->summary, incident->opened_at);
    vec_each (mute, &snapshot->mutes)
        RUN(sql, "INSERT INTO mute (" MUTE_COLUMNS ") VALUES (?,?,?,?,?)", "sssst", (*mute)->check,
            (*mute)->nodes, (*mute)->by, (*mute)->why, (*mute)->until);
}

static void load_cluster(struct sql *sql, struct fleet *fleet)
{
    EACH_ROW (row, sql, "SELECT " INCIDENT_COLUMNS " FROM incident", "")
        restore_incident(fleet, row_text(row, "check_name"),
                         &(struct incident){.id = (unsigned)row_number(row, "id"),
                                            .summary = row_text(row, "summary"),
                                            .opened_at = row_past(row, "opened_at")});
    EACH_ROW (row, sql, "SELECT " MUTE_COLUMNS " FROM mute", "")
        mutes_add(fleet, &(struct mute){row_text(row, "check_name"), row_text(row, "nodes"),
                                        row_text(row, "made_by"), row_text(row, "why"),
                                        row_time(row, "until")});
}

static void save_event(struct sql *sql, const struct event *event)
{
    RUN(sql,
        "INSERT INTO history (at, kind, status, node, check_name, text, made_by, incident, onset) "
        "VALUES (?,?,?,?,?,?,?,?,?)",
        "tssssssii", event->at, event->kind, event->status, event->node, event->check, event->text,
        event->by, event->incident, event->onset);
    if (event->since) /* a second earlier, since the two clocks are compared anew for each line */
        RUN(sql,
            "UPDATE history INDEXED BY history_by_node SET incident = ? WHERE node = ? AND at >= ? "
            "AND incident = 0 AND coalesce(check_name, kind) = ? AND status IS NOT 'ok'",
            "ists", event->incident, event->node, event->since - SECOND, event->check);
}

void rows_save(struct sql *sql, const struct snapshot *snapshot)
{
    vec_each (node, &snapshot->nodes) {
        save_node(sql, node);
        save_findings(sql, node);
        save_claim(sql, node);
    }
    if (snapshot->has_cluster)
        save_cluster(sql, snapshot);
    vec_each (event, &snapshot->events)
        save_event(sql, event);
    downtimes_save(sql, &snapshot->service_log);
    job_rows_save(sql, &snapshot->jobs);
}

void rows_load(struct sql *sql, struct fleet *fleet)
{
    load_nodes(sql, fleet);
    load_findings(sql, fleet);
    load_claims(sql, fleet);
    load_cluster(sql, fleet);
    downtimes_load(sql, fleet);
    job_rows_load(sql, fleet);
    int64_t read_at = 0;
    EACH_ROW (row, sql, "SELECT ended FROM coverage ORDER BY began DESC LIMIT 1", "")
        read_at = row_past(row, "ended");
    restore_end(fleet,
                (unsigned)sql_number(sql, "SELECT value FROM counter WHERE name = 'incident'"),
                read_at);
}
