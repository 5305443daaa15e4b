/* The agent's side of a session, against an aggregator that the test plays on loopback. */
#include "tests/unit/agent_support.h"

#include "agent/uplink.h"
#include "common/net.h"
#include "proto/credential.h"

/* In place of munge: a credential is its content, from root. */
char *__wrap_credential_make(const char *socket, const struct vouch *vouch, struct err *err)
{
    size_t size = 2 * sizeof *vouch + 1;
    return sodium_bin2hex(xcalloc(size, 1), size, (const void *)vouch, sizeof *vouch);
}

enum credential_status __wrap_credential_read(const char *socket, const char *credential,
                                              struct vouch *vouch, struct err *err)
{
    return sodium_hex2bin((void *)vouch, sizeof *vouch, credential, strlen(credential), NULL, NULL,
                          NULL) == 0
               ? CREDENTIAL_GOOD
               : CREDENTIAL_BAD;
}

static struct uplink uplink;
static uv_tcp_t listener;
static struct link *session;
static int calls;
static const char *refusal; /* of each call */
static Shealth__Gate last_verdict;
/* What the agent has sent, but for its facts, which come when they have been read. */
static VEC(Shealth__Envelope *) heard;
static size_t taken;
static int facts_heard;

static void on_hello(struct link *link, const uint8_t *bytes, size_t size)
{
    AUTO_MESSAGE Shealth__Hello *hello = shealth__hello__unpack(NULL, size, bytes);
    struct key_pair keys = session_new_keys();
    struct vouch vouch;
    struct err err;
    assert_int_equal(__wrap_credential_read(NULL, hello->credential, &vouch, &err),
                     CREDENTIAL_GOOD);
    vouch.purpose = SHEALTH__OFFER__PURPOSE__ANSWER;
    memcpy(vouch.answer_key, keys.public, KEY_SIZE);
    AUTO_FREE char *credential = __wrap_credential_make(NULL, &vouch, &err);
    Shealth__Welcome welcome = SHEALTH__WELCOME__INIT;
    welcome.credential = credential;
    welcome.refusal = (char *)refusal ?: "";
    link_send_frame(link, frame_of(&welcome.base));
    assert_int_equal(session_begin(&link->session, &keys, vouch.caller_key, false, &err), 0);
    link->on_frame = NULL;
}

static void on_message(struct link *link, const Shealth__Envelope *envelope)
{
    AUTO_FREE uint8_t *bytes = xcalloc(shealth__envelope__get_packed_size(envelope), 1);
    if (envelope->body_case == SHEALTH__ENVELOPE__BODY_FACTS)
        facts_heard++;
    else
        vec_push(&heard,
                 shealth__envelope__unpack(NULL, shealth__envelope__pack(envelope, bytes), bytes));
}

static void on_closed(struct link *link)
{
    session = session == link ? NULL : session;
    free(link);
}

static void on_connection(uv_stream_t *server, int status)
{
    calls++;
    session = xcalloc(1, sizeof *session);
    *session = (struct link){.frame_limit = MAX_FRAME,
                             .on_frame = on_hello,
                             .on_message = on_message,
                             .on_closed = on_closed};
    uv_tcp_init(&loop, &session->tcp);
    assert_int_equal(uv_accept(server, &session->stream), 0);
    link_start(session);
}

static const Shealth__Envelope *next_message(Shealth__Envelope__BodyCase wanted)
{
    run_until(taken < heard.count);
    assert_int_equal(heard.items[taken]->body_case, wanted);
    return heard.items[taken++];
}
#define expect(CASE) next_message(SHEALTH__ENVELOPE__BODY_##CASE)

static void on_probed(struct runner *from, struct slot *probed, const struct slot *before)
{
    uplink_probed(&uplink, probed, before);
}

static void on_verdict(struct uplink *from, const Shealth__Gate *verdict)
{
    last_verdict = *verdict;
}

static int start(void **state)
{
    start_runner(state);
    uplink_init(&uplink, &runner, &loop);
    runner.on_probed = on_probed;
    uplink.on_verdict = on_verdict;
    calls = facts_heard = 0;
    refusal = NULL;
    return sodium_init() < 0;
}

/* The checks have run once, and the agent is about to call. */
static void configure(const char *interval)
{
    union address address;
    net_resolve("127.0.0.1", 0, &address);
    uv_tcp_init(&loop, &listener);
    uv_tcp_bind(&listener, &address.any, 0);
    assert_int_equal(uv_listen((uv_stream_t *)&listener, 8, on_connection), 0);
    uv_tcp_getsockname(&listener, &address.any, &(int){sizeof address});
    AUTO_FREE char *lines =
        xformat("Port=%d Interval=%s\n" THREE_CHECKS, net_port(&address), interval);
    use_checks(lines);
    for (int check = A; check <= C; check++)
        probe_now(check);
    uplink_restart(&uplink, NULL);
}

static const Shealth__Report *greeting(void)
{
    assert_string_equal(expect(IDENTITY)->identity->node, "n1");
    const Shealth__Report *report = expect(REPORT)->report;
    assert_int_equal(report->n_results, CHECKS);
    link_send(session, ENVELOPE(ACCEPTED, accepted, EMPTY));
    return report;
}

/* An agent that has a session says goodbye, and nothing is left on its loop. */
static int stop(void **state)
{
    bool connected = uplink.connection;
    uplink_close(&uplink);
    uv_close((uv_handle_t *)&listener, NULL);
    run_until(!session);
    if (connected)
        assert_int_equal(heard.items[heard.count - 1]->body_case, SHEALTH__ENVELOPE__BODY_GOODBYE);
    vec_each (envelope, &heard)
        message_free_at(envelope);
    heard.count = taken = 0;
    return stop_runner(state);
}

static void ask(char *check, int64_t asked_at, bool prove)
{
    Shealth__Recheck recheck = SHEALTH__RECHECK__INIT;
    recheck.asked_at = asked_at;
    recheck.checks = &check;
    recheck.n_checks = check != NULL;
    recheck.prove = prove;
    link_send(session, ENVELOPE(RECHECK, recheck, &recheck));
}

static void test_only_a_change_is_reported(void **state)
{
    configure("1d");
    greeting();
    probe_now(A);
    text_copy(scripts[A].result.detail, DETAIL_SIZE, "another detail");
    probe_now(A);
    will_find(B, HEALTH_FAIL, "broken");
    probe_now(B);
    assert_int_equal(expect(REPORT)->report->results[B]->status, HEALTH_FAIL);
}

static void test_a_failure_waits_a_moment_for_the_check_that_may_explain_it(void **state)
{
    configure("1d");
    greeting();
    probers[B].follows = "file:/a";
    will_find(B, HEALTH_FAIL, "the effect");
    uv_update_time(&loop);
    uint64_t began = uv_now(&loop);
    probe_now(B);
    assert_int_equal(expect(REPORT)->report->results[B]->status, HEALTH_FAIL);
    assert_true(uv_now(&loop) - began >= 200);
}

static void test_with_no_news_it_sends_heartbeats(void **state)
{
    configure("200ms");
    greeting();
    expect(HEARTBEAT);
    expect(HEARTBEAT);
}

static void test_a_recheck_runs_the_named_check_and_is_answered(void **state)
{
    configure("1d");
    greeting();
    ask("command:not-in-shealth.conf", 41, false);
    ask("file:/b", 42, false);
    const Shealth__Report *report = expect(REPORT)->report;
    for (int check = A; check <= C; check++) {
        assert_int_equal(report->results[check]->asked_at, check == B ? 42 : 0);
        assert_int_equal(scripts[check].runs, check == B ? 2 : 1);
    }
}

static void test_proofs_count_up_and_name_their_session(void **state)
{
    configure("1d");
    greeting();
    for (int round = 1; round <= 2; round++) {
        ask(NULL, round, true);
        expect(IDENTITY);
        const Shealth__Proof *proof = expect(PROOF)->proof;
        struct vouch vouch;
        __wrap_credential_read(NULL, proof->credential, &vouch, NULL);
        assert_int_equal(proof->asked_at, round);
        assert_int_equal(vouch.counter, round);
        assert_memory_equal(vouch.caller_key, session->session.caller_key, KEY_SIZE);
    }
}

/* The next aggregator may have another clock, and knows nothing. */
static void test_a_new_session_gets_everything_but_old_answers(void **state)
{
    configure("1d");
    greeting();
    will_find(A, HEALTH_FAIL, "broken");
    ask("file:/a", 42, false);
    expect(REPORT);
    run_until(facts_heard == 1);
    link_close(session, NULL);
    const Shealth__Result *result = greeting()->results[A];
    assert_int_equal(calls, 2);
    assert_int_equal(result->status, HEALTH_FAIL);
    assert_int_equal(result->asked_at, 0);
    assert_int_equal(facts_heard, 2);
}

static void test_refusals_make_it_call_less_often(void **state)
{
    refusal = "Slurm has no node named n1";
    configure("1d");
    run_until(uplink.backoff > 0);
    int64_t first = uplink.backoff;
    assert_contains(uplink.trouble.text, refusal);
    run_until(uplink.backoff != first);
    assert_int_equal(uplink.backoff, 2 * first);
    refusal = NULL;
    greeting();
    run_until(uplink.backoff == 0);
}

static void test_the_gate_is_asked_after_a_report(void **state)
{
    configure("1d");
    assert_false(uplink_ask_gate(&uplink, 6));
    greeting();
    assert_true(uplink_ask_gate(&uplink, 7));
    expect(REPORT);
    Shealth__Gate verdict = *expect(GATE)->gate;
    verdict.closed = true;
    link_send(session, ENVELOPE(VERDICT, verdict, &verdict));
    run_until(last_verdict.id == 7);
    assert_true(last_verdict.closed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_only_a_change_is_reported, start, stop),
        cmocka_unit_test_setup_teardown(
            test_a_failure_waits_a_moment_for_the_check_that_may_explain_it, start, stop),
        cmocka_unit_test_setup_teardown(test_with_no_news_it_sends_heartbeats, start, stop),
        cmocka_unit_test_setup_teardown(test_a_recheck_runs_the_named_check_and_is_answered, start,
                                        stop),
        cmocka_unit_test_setup_teardown(test_proofs_count_up_and_name_their_session, start, stop),
        cmocka_unit_test_setup_teardown(test_a_new_session_gets_everything_but_old_answers, start,
                                        stop),
        cmocka_unit_test_setup_teardown(test_refusals_make_it_call_less_often, start, stop),
        cmocka_unit_test_setup_teardown(test_the_gate_is_asked_after_a_report, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
