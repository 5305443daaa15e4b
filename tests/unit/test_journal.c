#include "tests/unit/support.h"

#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregator/core/mutes.h"
#include "aggregator/store/history.h"
#include "aggregator/store/job_rows.h"
#include "aggregator/store/journal.h"
#include "aggregator/store/sql.h"
#include "common/file.h"
#include "common/text.h"
#include "tests/unit/journal_format_1.h"

#define EPOCH INT64_C(1700000000000)

static const char fleet_of_format_1[] =
    "n1 at 10.0.0.1 boot-a, heard 9 8, every 30000, flags 100, spared 1, struck 5 2\n"
    " disk:/tmp fail '/tmp full' '0 B free' since 4, incident 0, boot 0\n"
    " mount:/home fail '/home hung' '' since 3, incident 7, boot 1\n"
    " claim 'shealth: /tmp full (0 B free)' 'shealth: slurmd down' disk:/tmp '/tmp full'"
    " by - -, at 5 -1, strikes 2, flags 110\n"
    "n2 at 10.0.0.2 boot-b, heard 7 6, every 300000, flags 011, spared -1, struck -1 -1\n"
    " gpu unknown 'gpu not checked' 'no answer' since 6, incident 0, boot 0\n"
    " claim 'shealth: gpu lost' '-' gpu 'gpu lost' by - -, at 1 -1, strikes 0, flags 011\n"
    "n3 at - -, heard -1 -1, every 0, flags 000, spared -1, struck -1 -1\n"
    " claim 'shealth: fans (ada)' '-' - '-' by ada bob, at 2 3, strikes 0, flags 100\n"
    "incident 7 of 8 mount:/home '/home hung' since 3\n"
    "mute dns n[1-2] ada 'new resolver' until 2300000000\n"
    "mute - - bob 'upgrade' until -2\n";

static struct fleet fleet;
static struct journal *journal;
static char directory[256], text[4096];
static struct err err;

#define WRITE(...) text_append(text, sizeof text, __VA_ARGS__)

/* In seconds after EPOCH; never is -1 and for ever is -2. */
static long when(int64_t steady)
{
    return !steady             ? -1
           : steady >= FOREVER ? -2
                               : (steady + clock_wall() - clock_steady() - EPOCH + 500) / SECOND;
}

static void write_node(const struct node *node)
{
    const struct contact *contact = &node->contact;
    const struct claim *claim = node->claim;
    WRITE("%s at %s %s, heard %ld %ld, every %ld, flags %d%d%d, spared %ld, struck %ld %ld\n",
          node->name, contact->host ?: "-", contact->boot_id ?: "-", when(contact->heard_at),
          when(contact->reported_at), (long)contact->interval, contact->resident,
          contact->said_goodbye, contact->silence_recorded, when(node->spared_at),
          when(node->struck_at[0]), when(node->struck_at[1]));
    vec_each (finding, &node->findings)
        WRITE(" %s %s '%s' '%s' since %ld, incident %u, boot %d\n", finding->check->name,
              health_name(finding->status), finding->summary, finding->detail, when(finding->since),
              finding->incident, finding->since_boot);
    if (claim)
        WRITE(" claim '%s' '%s' %s '%s' by %s %s, at %ld %ld, strikes %d, flags %d%d%d\n",
              claim->reason, claim->former_reason ?: "-", claim->check ?: "-",
              claim->summary ?: "-", claim->by ?: "-", claim->lifted_by ?: "-",
              when(claim->made_at), when(claim->lifting_at), claim->strikes, claim->owned,
              claim->pending, claim->observed_only);
}

static const char *fleet_as_text(void)
{
    *text = '\0';
    vec_each (node, &fleet.nodes)
        write_node(*node);
    vec_each (incident, &fleet.incidents)
        WRITE("incident %u of %u %s '%s' since %ld\n", (*incident)->id, fleet.last_incident,
              (*incident)->check->name, (*incident)->summary, when((*incident)->opened_at));
    vec_each (mute, &fleet.mutes)
        WRITE("mute %s %s %s '%s' until %ld\n", (*mute)->check ?: "-", (*mute)->nodes ?: "-",
              (*mute)->by, (*mute)->why, when((*mute)->until));
    return text;
}

static void write_event(const struct event *event, void *owner)
{
    WRITE("%ld %s %s %s %s %s %s %u;", (long)(event->at - EPOCH) / 1000, event->kind,
          event->status ?: "-", event->node ?: "-", event->check ?: "-", event->text,
          event->by ?: "-", event->incident);
}

static void write_kind(const struct event *event, void *owner)
{
    WRITE("%s ", event->kind);
}

static struct sql reader(void)
{
    struct sql sql;
    assert_int_equal(sql_open(&sql, journal_path(journal), SQLITE_OPEN_READONLY, &err), 0);
    return sql;
}

static int save(void)
{
    struct snapshot snapshot;
    snapshot_take(&fleet, &snapshot);
    int status = journal_write(journal, &snapshot, &err);
    snapshot_release(&fleet, &snapshot, status == 0, clock_steady());
    return status;
}

static const char *history(struct history_filter filter,
                           void (*write)(const struct event *, void *))
{
    *text = '\0';
    filter.limit = filter.limit ?: 100;
    CLEANUP(sql_close) struct sql sql = reader();
    assert_int_equal(history_events(&sql, &filter, write, NULL, &err), 0);
    return text;
}

static int close_all(void **state)
{
    journal_close(journal);
    journal = NULL;
    fleet_free(&fleet);
    return 0;
}

static void run_sql(const char *sql)
{
    AUTO_FREE char *path = xformat("%s/shealth.db", directory);
    sqlite3 *db;
    sqlite3_open(path, &db);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static void use_new_file(const char *content)
{
    static int count;
    AUTO_FREE char *name = xformat("%d/shealth.db", ++count);
    text_copy(directory, sizeof directory, scratch_file(name, content));
    *strrchr(directory, '/') = '\0';
}

static bool reopen(void)
{
    close_all(NULL);
    return (journal = journal_open(directory, &fleet, &err));
}

static void open_format_1(void)
{
    use_new_file("");
    run_sql(journal_format_1);
    assert_true(reopen());
}

static void test_format_1_is_loaded_whole(void **state)
{
    open_format_1();
    assert_string_equal(fleet_as_text(), fleet_of_format_1);
    assert_string_equal(history((struct history_filter){0}, write_event),
                        "3 incident fail - mount:/home incident 7 - 7;"
                        "3 join fail n1 mount:/home part of incident 7 - 7;"
                        "4 check fail n1 disk:/tmp /tmp full - 0;"
                        "5 drain - n1 disk:/tmp shealth: /tmp full shealth 0;"
                        "6 check fail n2 diskless it's \"odd\" - 0;");
}

static void test_a_new_database_gives_back_what_was_saved(void **state)
{
    struct fleet empty = {0};
    open_format_1();
    journal_close(journal);
    use_new_file("");
    journal = journal_open(directory, &empty, &err);
    fleet.unsaved = true;
    vec_each (node, &fleet.nodes)
        (*node)->unsaved = true;
    int64_t at = EPOCH + 1500 + clock_steady() - clock_wall();
    fleet_record(&fleet, (struct event){at, "drain", "ok", "n1", "gpu", .by = "ada", .incident = 7},
                 "'); DROP TABLE claim; --");
    assert_int_equal(save(), 0);
    assert_true(reopen());
    assert_string_equal(fleet_as_text(), fleet_of_format_1);
    assert_string_equal(history((struct history_filter){0}, write_event),
                        "1 drain ok n1 gpu '); DROP TABLE claim; -- ada 7;");
}

static void test_a_save_that_fails_forgets_nothing(void **state)
{
    open_format_1();
    run_sql("CREATE TRIGGER refuse BEFORE INSERT ON history BEGIN SELECT raise(FAIL, 'full'); END");
    struct node *node = fleet_find(&fleet, "n1");
    node->claim->strikes = 3;
    node->unsaved = true;
    fleet_record(&fleet, (struct event){clock_steady(), "boot"}, "rebooted");
    assert_int_equal(save(), -1);
    run_sql("DROP TRIGGER refuse");
    assert_int_equal(save(), 0);
    assert_true(reopen());
    assert_int_equal(fleet_find(&fleet, "n1")->claim->strikes, 3);
    assert_string_equal(history((struct history_filter){.limit = 2}, write_kind), "check boot ");
}

static void write_job(const struct job_record *record, void *unused)
{
    WRITE("%s %s %s;", record->job.id, record->job.state, record->job.name);
}

static void test_format_1_takes_jobs_and_knows_them_after_a_restart(void **state)
{
    struct job job = {"12_5", 17,       1000,  "ada", "'); --",
                      "n1",   "FAILED", "1:0", EPOCH, EPOCH + SECOND};
    open_format_1();
    vec_push(&fleet.jobs.unsaved, job_record_of(&job));
    fleet_find(&fleet, "n1")->forgotten_at = EPOCH + 2000 + clock_steady() - clock_wall();
    fleet_find(&fleet, "n1")->unsaved = true;
    assert_int_equal(save(), 0);
    assert_true(reopen());
    assert_int_equal(when(fleet_find(&fleet, "n1")->forgotten_at), 2);
    assert_true(seen_jobs_have(&fleet.jobs.seen, &job));
    job.start += SECOND;
    assert_false(seen_jobs_have(&fleet.jobs.seen, &job));

    static const struct {
        const char *id;
        int64_t uid;
        bool found;
    } rows[] = {{"17", ALL_USERS, true}, {"12_5", 1000, true}, {"12", ALL_USERS, true},
                {"1", ALL_USERS},        {"12_50", ALL_USERS}, {"17", 1001},
                {"17", UINT32_MAX}};
    CLEANUP(sql_close) struct sql sql = reader();
    for (size_t i = 0; i < LENGTH(rows); i++) {
        *text = '\0';
        assert_int_equal(job_rows_named(&sql, rows[i].id,
                                        &(struct job_filter){.uid = rows[i].uid, .limit = 9},
                                        write_job, NULL, &err),
                         0);
        assert_string_equal(text, rows[i].found ? "12_5 FAILED '); --;" : "");
    }
}

static void test_filters(void **state)
{
    static const struct {
        struct history_filter filter;
        const char *want;
    } rows[] = {
        {{.nodes_json = "[\"n2\", \"n3\"]"}, "check "},
        {{.nodes_json = "[]"}, ""},
        {{.check = "disk"}, "check drain "},
        {{.check = "mount:/home"}, "incident join "},
        {{.check = "mount:/ho"}, ""},
        {{.check = "%"}, ""},
        {{.incident = 7}, "incident join "},
        {{.since = EPOCH + 5000}, "drain check "},
        {{.limit = 3}, "check drain check "},
    };
    open_format_1();
    for (size_t i = 0; i < LENGTH(rows); i++)
        assert_string_equal(history(rows[i].filter, write_kind), rows[i].want);
    AUTO_STRINGS struct strings nodes = {0};
    CLEANUP(sql_close) struct sql sql = reader();
    assert_int_equal(history_incident_nodes(&sql, 7, &nodes, &err), 0);
    assert_true(nodes.count == 1 && strings_have(&nodes, "n1"));
}

static void test_pruning_keeps_what_is_new_or_claimed(void **state)
{
    open_format_1();
    run_sql("UPDATE coverage SET ended = 1700000000000 + 2 * 86400000");
    assert_int_equal(journal_prune(journal, 2 * DAY - 5000, &err), 0);
    assert_string_equal(history((struct history_filter){0}, write_kind), "drain check ");
    assert_int_equal(journal_prune(journal, DAY, &err), 0);
    assert_true(reopen());
    assert_string_equal(fleet_as_text(), fleet_of_format_1);
    run_sql("DELETE FROM claim");
    assert_int_equal(journal_prune(journal, DAY, &err), 0);
    assert_true(reopen());
    assert_true(fleet_find(&fleet, "n1")->contact.heard_at);
    assert_false(fleet_find(&fleet, "n2")->contact.heard_at); /* only a mute names it */
}

/* The file has six seconds of history from years ago, as it would seem after a jump. */
static void test_a_clock_that_jumps_ahead_prunes_nothing(void **state)
{
    open_format_1();
    run_sql("UPDATE coverage SET ended = began + 6000");
    fleet.service_log.read_at = clock_steady();
    assert_int_equal(save(), 0);
    assert_int_equal(journal_prune(journal, DAY, &err), 0);
    assert_string_equal(history((struct history_filter){0}, write_kind),
                        "incident join check drain check ");
}

static void remove_files(const char *names)
{
    AUTO_STRINGS struct strings list = {0};
    strings_split(&list, names, " ");
    vec_each (name, &list) {
        AUTO_FREE char *path = xformat("%s/%s", directory, *name);
        assert_int_equal(*name[0] == '.' ? rmdir(directory) : unlink(path), 0);
    }
}

static void test_files_deleted_while_open_are_written_again(void **state)
{
    static const char *const deletions[] = {"shealth.db", "shealth.db-wal",
                                            "shealth.db shealth.db-wal shealth.db-shm ."};
    for (size_t i = 0; i < LENGTH(deletions); i++) {
        open_format_1();
        fleet_record(&fleet, (struct event){clock_steady(), "boot"}, "only in the write-ahead log");
        assert_int_equal(save(), 0);
        assert_int_equal(journal_mend(journal, &err), 0);
        remove_files(deletions[i]);
        assert_int_equal(journal_mend(journal, &err), 1);
        assert_int_equal(journal_origin(journal), JOURNAL_RESCUED);
        assert_int_equal(journal_mend(journal, &err), 0);
        assert_true(reopen());
        assert_string_equal(fleet_as_text(), fleet_of_format_1);
        assert_string_equal(history((struct history_filter){0}, write_kind),
                            "incident join check drain check boot ");
    }
}

static void put_file(const char *name, const char *content)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, name);
    AUTO_FCLOSE FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(content, file);
}

static void assert_file_holds(const char *name, const char *content)
{
    AUTO_FREE char *path = xformat("%s/%s", directory, name);
    AUTO_FREE char *found = file_read(path, 1 << 20, NULL, &err);
    assert_string_equal(found ?: "no file", content);
}

static void test_a_directory_that_takes_the_place_of_ours_is_left_alone(void **state)
{
    open_format_1();
    AUTO_FREE char *hidden = xformat("%s.hidden", directory);
    assert_int_equal(rename(directory, hidden), 0);
    assert_int_equal(mkdir(directory, 0750), 0);
    put_file("shealth.db", "database");
    put_file("shealth.db-wal", "log");
    put_file("spare.db", "spare");
    assert_int_equal(journal_mend(journal, &err), -1);
    assert_contains(err.text, "mounted, unmounted or moved");
    assert_int_equal(journal_save_spare(journal, &err), -1);
    assert_file_holds("shealth.db", "database");
    assert_file_holds("shealth.db-wal", "log");
    assert_file_holds("spare.db", "spare");
    remove_files("shealth.db shealth.db-wal spare.db");
    assert_int_equal(rename(hidden, directory), 0);
    assert_int_equal(journal_mend(journal, &err), 0);
}

static void test_a_database_put_in_place_of_ours_is_kept_with_its_log(void **state)
{
    open_format_1();
    remove_files("shealth.db shealth.db-wal");
    put_file("shealth.db", "database");
    put_file("shealth.db-wal", "log");
    assert_int_equal(journal_mend(journal, &err), 1);
    assert_file_holds("shealth.db.replaced", "database");
    assert_file_holds("shealth.db.replaced-wal", "log");
    remove_files("shealth.db.replaced shealth.db.replaced-wal");
}

static void test_the_spare_starts_the_next_database(void **state)
{
    open_format_1();
    assert_int_equal(journal_origin(journal), JOURNAL_FOUND);
    assert_int_equal(journal_save_spare(journal, &err), 0);
    close_all(NULL);
    remove_files("shealth.db");
    assert_true(reopen());
    assert_int_equal(journal_origin(journal), JOURNAL_OF_SPARE);
    assert_contains(
        fleet_as_text(),
        " claim 'shealth: fans (ada)' '-' - '-' by ada bob, at 2 3, strikes 0, flags 100\n");
    assert_contains(text, "mute - - bob 'upgrade' until -2\n");
    close_all(NULL);
    remove_files("shealth.db spare.db");
    assert_true(reopen());
    assert_int_equal(journal_origin(journal), JOURNAL_NEW);
}

static void test_files_that_are_refused(void **state)
{
    static const struct {
        const char *content, *sql, *want;
    } rows[] = {
        {"This is a letter, and no database at all.", NULL, "is damaged"},
        {"", "CREATE TABLE recipes (name)", "is not shealth's database"},
        {"", "PRAGMA application_id = 1936223348; PRAGMA user_version = 99", "a later release"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        use_new_file(rows[i].content);
        if (rows[i].sql)
            run_sql(rows[i].sql);
        assert_false(reopen());
        assert_contains(err.text, rows[i].want);
    }
    open_format_1();
    assert_null(journal_open(directory, &(struct fleet){0}, &err));
    assert_contains(err.text, "another aggregator is using");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_format_1_is_loaded_whole),
        cmocka_unit_test(test_a_new_database_gives_back_what_was_saved),
        cmocka_unit_test(test_a_save_that_fails_forgets_nothing),
        cmocka_unit_test(test_format_1_takes_jobs_and_knows_them_after_a_restart),
        cmocka_unit_test(test_filters),
        cmocka_unit_test(test_pruning_keeps_what_is_new_or_claimed),
        cmocka_unit_test(test_a_clock_that_jumps_ahead_prunes_nothing),
        cmocka_unit_test(test_files_deleted_while_open_are_written_again),
        cmocka_unit_test(test_a_directory_that_takes_the_place_of_ours_is_left_alone),
        cmocka_unit_test(test_a_database_put_in_place_of_ours_is_kept_with_its_log),
        cmocka_unit_test(test_the_spare_starts_the_next_database),
        cmocka_unit_test(test_files_that_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, close_all);
}
