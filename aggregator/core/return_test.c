/* When=resume. The claim holds the outcome, so that it outlasts the agent and the aggregator. */
#include "aggregator/core/ownership.h"
#include "aggregator/core/phrases.h"
#include "aggregator/core/policy.h"
#include "common/text.h"

#define READ_PATIENCE (2 * MINUTE)
enum { MAX_TRIES = 3 }; /* a test may be what crashes the node */

/* An agent of release 1.0.0 skips such a line, so only the controller's file can tell. */
bool return_test_applies(const struct fleet *fleet, const struct node *node)
{
    const struct contact *contact = &node->contact;
    if (!node->claim || node->claim->observed_only)
        return false;
    if (!contact->revision || contact->lacks_config || contact->may_lack_tests)
        return (contact->may_lack_tests && !node->claim->for_space) ||
               (node->claim->for_space
                    ? fleet->settings.has_tests_after_any || contact->has_tests_after_any
                    : fleet->settings.has_tests || contact->has_tests);
    return node->claim->for_space ? contact->has_tests_after_any : contact->has_tests;
}

enum standing return_test_standing(const struct fleet *fleet, const struct node *node)
{
    const struct contact *contact = &node->contact;
    if (!return_test_applies(fleet, node))
        return STANDING_FINE;
    const struct test_record *test = &node->claim->test;
    if (test->output)
        return STANDING_TEST_FAILED;
    if (test->passed)
        return STANDING_FINE;
    if (!contact->live || !contact->resident || !contact->has_tests || contact->may_lack_tests)
        return STANDING_CANNOT_TEST;
    bool begun = test->id && (contact->test_asked || contact->running_test == test->id);
    return !begun && node->slurm.flags & SLURM_HAS_JOBS ? STANDING_TEST_WAITS : STANDING_TESTING;
}

static void begin(struct fleet *fleet, struct node *node, int64_t now)
{
    struct test_record *test = &node->claim->test;
    struct event event = {now, "test", NULL, node->name, .by = "shealth"};
    node->unsaved = true;
    if (test->tries >= MAX_TRIES) {
        test->output = xformat("it was begun %d times, and never came to a pass", MAX_TRIES);
        event.status = "fail";
        fleet_record(fleet, event, "test of return: %s", test->output);
        return;
    }
    test->tries++;
    test->id = (uint64_t)now;
    node->contact.test_asked = true;
    vec_push(&fleet->questions, (struct question){node, .kind = ASK_TEST});
    fleet_record(fleet, event, "test of return begins");
}

enum standing return_test_pursue(struct fleet *fleet, struct node *node, int64_t now)
{
    struct test_record *test = &node->claim->test;
    const struct contact *contact = &node->contact;
    bool begun = test->id && (contact->test_asked || contact->running_test == test->id);
    bool due = return_test_standing(fleet, node) == STANDING_TESTING && !begun;
    /* It may have been resumed, and given a job, since it was last read. */
    if (due && (!test->due_at || now - test->due_at > READ_PATIENCE))
        test->due_at = node->slurm.wanted_at = now;
    if (due && node->slurm.read_at < test->due_at)
        return STANDING_TESTING;
    test->due_at = 0;
    if (due)
        begin(fleet, node, now);
    return return_test_standing(fleet, node);
}

static void take_outcome(struct fleet *fleet, struct node *node, const Shealth__ReturnTest *run,
                         int64_t now)
{
    struct test_record *test = &node->claim->test;
    AUTO_FREE char *output = text_clean(xformat(*run->detail ? "%.*s (%.*s)" : "%.*s", SUMMARY_SIZE,
                                                run->summary, DETAIL_SIZE, run->detail));
    test->passed = run->status == HEALTH_OK || run->status == HEALTH_WARN;
    xreplace(&test->output, test->passed ? NULL : output);
    node->unsaved = true;
    fleet_record(fleet, (struct event){now, "test", test->passed ? "ok" : "fail", node->name},
                 "test of return %s: %s", test->passed ? "passed" : "failed", output);
}

void return_test_take(struct fleet *fleet, struct node *node, const Shealth__Report *report,
                      int64_t now)
{
    struct contact *contact = &node->contact;
    const Shealth__ReturnTest *run = report->return_test;
    const struct strings misconfigured = {report->misconfigured, report->n_misconfigured};
    contact->has_tests = run;
    contact->has_tests_after_any = run && run->after_any;
    contact->may_lack_tests =
        strings_have(&misconfigured, "resume") || strings_have(&misconfigured, "all");
    contact->running_test = run && run->running ? run->id : 0;
    AUTO_FREE char *name =
        contact->running_test ? text_clean(xstrndup(run->summary, SUMMARY_SIZE)) : NULL;
    phrase_set(&contact->test_name, name);
    const struct test_record *test = node->claim ? &node->claim->test : NULL;
    if (!run || !test || !test->id || run->id != test->id)
        return;
    contact->test_asked = false;
    if (!run->running && !test->passed && !test->output)
        take_outcome(fleet, node, run, now);
}

void return_test_stop_stray(struct fleet *fleet, struct node *node)
{
    uint64_t running = node->contact.running_test;
    if (!running ||
        (ownership_is_ours(node) && !node->slurm.gone_at && node->claim->test.id == running))
        return;
    node->contact.running_test = 0;
    node->contact.test_asked = false;
    vec_push(&fleet->questions, (struct question){node, .kind = ASK_STOP_TEST});
    node_changed(node);
}

void return_test_void(struct node *node)
{
    struct test_record *test = &node->claim->test;
    node->unsaved |= test->id != 0;
    test->id = 0;
    test->passed = false;
}

void return_test_want(struct node *node, bool wanted)
{
    if (!node->claim)
        return;
    struct test_record *test = &node->claim->test;
    test->wanted = wanted;
    if (!wanted)
        return;
    if (test->output)
        return_test_void(node);
    xreplace(&test->output, NULL);
    test->tries = 0;
    node->unsaved = true;
}
