#include "tests/unit/support.h"

#include <ctype.h>

#include "aggregator/core/job_rule.h"
#include "common/text.h"

#define NOON INT64_C(1767268800000)

/* A story is jobs that end a second apart, each a user, a node and a letter: + completed, - failed
 * at once, s failed slowly, n NODE_FAIL, c cancelled, M completed with other nodes, m failed with
 * other nodes. "~90" lets that many seconds pass. Returns when it ends. */
static int64_t tell(struct job_rule *rule, const char *story, int64_t now)
{
    AUTO_STRINGS struct strings words = {0};
    strings_split(&words, story, " ");
    vec_each (word, &words) {
        const char *job = *word, how = job[2];
        now += *job == '~' ? strtol(job + 1, NULL, 10) * SECOND : SECOND;
        if (*job != '~')
            job_rule_take(rule, &(struct job_end){job, job_rule_user(rule, (char[]){job[0], 0}),
                                                  job_rule_node(rule, (char[]){job[1], 0}),
                                                  now - (how == 's' ? 61 : 60) * SECOND, now,
                                                  strchr("+M", how)    ? JOB_COMPLETED
                                                  : strchr("-sm", how) ? JOB_FAILED
                                                  : how == 'n'         ? JOB_NODE_FAIL
                                                                       : JOB_OTHER,
                                                  tolower(how) != 'm'});
    }
    return now;
}

/* "1:warn 2:drain" */
static const char *suspects(const struct job_rule *rule)
{
    static char out[128];
    *out = '\0';
    for (char name[] = "1"; *name <= '9'; ++*name) {
        const struct job_node *node = job_rule_find(rule, name);
        struct job_verdict verdict = node ? job_rule_verdict(rule, node) : (struct job_verdict){0};
        if (verdict.suspect)
            text_append(out, sizeof out, "%s%s:%s", *out ? " " : "", name,
                        job_verdict_may_drain(&verdict, 2) ? "drain" : "warn");
    }
    return out;
}

#define GOOD "a7+ a8+ a9+ b7+ b8+ b9+ "

static void nodes_are_blamed_only_for_what_succeeds_elsewhere(void **state)
{
    static const char *const rows[][3] = {
        {"two users", GOOD "a1- b1- a1-", "1:drain"},
        {"one user", GOOD "a1- a1- a1- a1- a1-", "1:warn"},
        {"two failures", GOOD "a1- b1-", ""},
        {"one of three has no witnesses", GOOD "a1- b1- c1-", "1:warn"},
        {"the second user has none", GOOD "a1- a1- a1- c1-", "1:warn"},
        {"nobody has any", "a1- b1- a1- b1-", ""},
        {"too few", "a7+ a8+ b7+ b8+ a1- b1- a1-", ""},
        {"one each that began with them", "a1- b1- a1- a7+ b7+", "1:drain"},
        {"or a second before", "a7+ a1- ~-1 a1- b7+ b1-", "1:drain"},
        {"but not two", "a7+ ~1 a1- ~-1 a1- b7+ ~1 b1-", ""},
        {"and one that failed", "a1- b1- a1- a8- b9- a7+ b7+", ""},
        {"only on the same node", "a1+ a1+ a1+ b1+ b1+ b1+ a1- b1- a1-", ""},
        {"over an hour old", GOOD "~3600 a1- b1- a1-", ""},
        {"in the minute after", "a1- b1- a1- " GOOD, "1:drain"},
        {"after the script was mended", "a1- b1- a1- ~60 " GOOD, ""},
        {"a completed job clears", GOOD "a1- b1- a1- c1+", ""},
        {"also one of several nodes", GOOD "a1- b1- a1- c1M", ""},
        {"a cancelled one does not", GOOD "a1- b1- c1c a1-", "1:drain"},
        {"slow failures", GOOD "a1s b1s a1s", ""},
        {"cancelled jobs", GOOD "a1c b1c a1c", ""},
        {"jobs of several nodes", GOOD "a1m b1m a1m", ""},
        {"one crash", GOOD "a1n ~-1 b1n ~-1 a1n", ""},
        {"three crashes", GOOD "a1n ~9 b1n ~9 a1n", "1:drain"},
        {"failures on three days", GOOD "a1- ~86400 " GOOD "b1- ~86400 " GOOD "a1-", ""},
        {"a script breaks after many good runs",
         GOOD GOOD GOOD GOOD GOOD GOOD "b1- a1- a1- a2- a3- a4- a2- a3- a4- a2- a3- a4-", ""},
        {"a library breaks for everybody",
         GOOD GOOD GOOD GOOD "a1- b2- a3- b1- a2- b3- b1- a2- b3- a1- b2- a3- a1- b2- a3-", ""},
        {"two black holes", "a1- b2- b1- a2- a1- b2- b1- a2- " GOOD, "1:drain 2:drain"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        CLEANUP(job_rule_free) struct job_rule rule = {0};
        tell(&rule, rows[i][1], NOON);
        if (!text_is(suspects(&rule), rows[i][2]))
            fail_msg("%s: got '%s', want '%s'", rows[i][0], suspects(&rule), rows[i][2]);
    }
}

static void a_flood_of_failures_hides_neither_witnesses_nor_users(void **state)
{
    CLEANUP(job_rule_free) struct job_rule rule = {0};
    int64_t now = tell(&rule, GOOD "b1-", NOON);
    for (int i = 0; i < 500; i++)
        now = tell(&rule, "a1-", now);
    struct job_verdict verdict = job_rule_verdict(&rule, job_rule_find(&rule, "1"));
    assert_int_equal(verdict.failed, 501);
    assert_int_equal(verdict.users, 2);
    assert_int_equal(verdict.since, NOON + 7 * SECOND);
    assert_int_equal(verdict.last, now);
}

static void a_late_record_does_not_undo_a_newer_one(void **state)
{
    CLEANUP(job_rule_free) struct job_rule rule = {0};
    tell(&rule, GOOD "c7+ c8+ c9+ ~100 a1- b1- a1- a2+", NOON);
    tell(&rule, "a1+ c2- c2- c2-", NOON + 10 * SECOND);
    assert_string_equal(suspects(&rule), "1:drain");
}

static void a_job_that_outlasts_the_drain_clears_nothing(void **state)
{
    CLEANUP(job_rule_free) struct job_rule rule = {0};
    int64_t now = tell(&rule, GOOD "a1- b1- a1-", NOON);
    job_rule_find(&rule, "1")->drained = true;
    tell(&rule, "c1+", now);
    assert_string_equal(suspects(&rule), "1:drain");
}

/* Three in a row would blame a good node every few hundred jobs here. */
static void where_jobs_often_fail_by_chance_it_takes_more(void **state)
{
    CLEANUP(job_rule_free) struct job_rule rule = {0};
    uint64_t seed = 1;
    int64_t now = NOON;
    for (int i = 0; i < 50000; i++) {
        char job[] = {(char)('a' + random_below(&seed, 5)), (char)('1' + random_below(&seed, 9)),
                      random_below(&seed, 10) ? '+' : '-', 0};
        now = tell(&rule, job, now);
        if (i > 200)
            assert_string_equal(suspects(&rule), "");
    }
    for (int i = 0; i < 6; i++)
        now = tell(&rule, GOOD "a1- b1-", now);
    assert_string_equal(suspects(&rule), "1:drain");
}

/* Scripts have often broken here, so two of them may meet on a node. */
static void among_broken_scripts_a_drain_needs_siblings_or_more_users(void **state)
{
    static const char *const rows[][2] = {
        {"a1- a1- b1- b1- b1-", "1:warn"},
        {"a1- a1- b1- b1- b1- a7+", "1:warn"},
        {"a1- a1- b1- b1- b1- a7+ b7+", "1:drain"},
        {"a7+ a1- a1- b7+ b1- b1- b1-", "1:warn"},
        {"a1- a1- b1- b1- b1- ~100 a7+ b7+", "1:warn"},
        {"c7+ c8+ c9+ d7+ d8+ d9+ a1- b1- c1- d1-", "1:drain"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        CLEANUP(job_rule_free) struct job_rule rule = {0};
        int64_t now = NOON;
        for (int run = 0; run < 300; run++)
            now = tell(&rule, run % 20 ? GOOD : GOOD "a2- a2- b2+", now);
        tell(&rule, rows[i][0], now + 2 * MINUTE);
        if (!text_is(suspects(&rule), rows[i][1]))
            fail_msg("%s: got '%s'", rows[i][0], suspects(&rule));
    }
}

static void failures_of_one_second_are_listed_by_id(void **state)
{
    CLEANUP(job_rule_free) struct job_rule rule = {0};
    tell(&rule, "c1- b1- ~-1 a1-", NOON);
    const struct job_failure *failures = job_rule_find(&rule, "1")->failures.items;
    assert_string_equal(failures[0].id, "c1-");
    assert_string_equal(failures[1].id, "a1-");
    assert_string_equal(failures[2].id, "b1-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nodes_are_blamed_only_for_what_succeeds_elsewhere),
        cmocka_unit_test(a_flood_of_failures_hides_neither_witnesses_nor_users),
        cmocka_unit_test(a_late_record_does_not_undo_a_newer_one),
        cmocka_unit_test(failures_of_one_second_are_listed_by_id),
        cmocka_unit_test(a_job_that_outlasts_the_drain_clears_nothing),
        cmocka_unit_test(where_jobs_often_fail_by_chance_it_takes_more),
        cmocka_unit_test(among_broken_scripts_a_drain_needs_siblings_or_more_users),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
