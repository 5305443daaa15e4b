#include "tests/unit/support.h"

#include <unistd.h>

#include "common/clock.h"
#include "proto/channel.h"

struct ends {
    struct session caller, answerer;
};

static struct ends new_session(void)
{
    struct key_pair a = session_new_keys(), b = session_new_keys();
    struct ends ends;
    struct err err;
    assert_int_equal(session_begin(&ends.caller, &a, b.public, true, &err), 0);
    assert_int_equal(session_begin(&ends.answerer, &b, a.public, false, &err), 0);
    return ends;
}

static void frame_free(struct frame *frame)
{
    free(frame->bytes);
}
#define AUTO_FRAME CLEANUP(frame_free)

static struct frame seal(struct session *session)
{
    return session_seal(session, ENVELOPE(REFUSAL, refusal, "secret"));
}

static bool opens(struct session *session, struct frame frame)
{
    struct err err;
    AUTO_MESSAGE Shealth__Envelope *envelope = session_open(
        session, frame.bytes + FRAME_HEADER_SIZE, frame.size - FRAME_HEADER_SIZE, &err);
    if (envelope)
        assert_string_equal(envelope->refusal, "secret");
    return envelope;
}

static void frames_open_once_and_in_order(void **state)
{
    struct ends ends = new_session();
    AUTO_FRAME struct frame first = seal(&ends.caller), second = seal(&ends.caller),
                            third = seal(&ends.caller), answer = seal(&ends.answerer);
    assert_null(memmem(first.bytes, first.size, "secret", strlen("secret")));
    assert_true(opens(&ends.answerer, first));
    assert_false(opens(&ends.answerer, first));
    assert_false(opens(&ends.answerer, third));
    assert_true(opens(&ends.answerer, second));
    assert_true(opens(&ends.caller, answer));
}

static void only_the_other_end_opens_a_frame(void **state)
{
    struct ends ends = new_session(), others = new_session();
    AUTO_FRAME struct frame frame = seal(&ends.caller), unsealed = seal(&(struct session){0});
    assert_false(opens(&ends.caller, frame));
    assert_false(opens(&others.answerer, frame));
    assert_false(opens(&ends.answerer, unsealed));
}

static void every_cut_and_every_flipped_bit_is_refused(void **state)
{
    struct ends ends = new_session();
    AUTO_FRAME struct frame frame = seal(&ends.caller);
    for (size_t at = FRAME_HEADER_SIZE; at < frame.size; at++) {
        struct session fresh = ends.answerer;
        assert_false(opens(&fresh, (struct frame){frame.bytes, at}));
        for (int bit = 0; bit < 8; bit++) {
            fresh = ends.answerer;
            frame.bytes[at] ^= 1 << bit;
            assert_false(opens(&fresh, frame));
            frame.bytes[at] ^= 1 << bit;
        }
    }
    assert_true(opens(&ends.answerer, frame));
}

static void a_weak_key_starts_no_session(void **state)
{
    struct key_pair own = session_new_keys();
    struct session session;
    struct err err;
    assert_int_equal(session_begin(&session, &own, (uint8_t[KEY_SIZE]){0}, false, &err), -1);
}

static void a_small_frame_cannot_unpack_to_a_large_message(void **state)
{
    enum { RESULTS = 400000 };
    Shealth__Result empty = SHEALTH__RESULT__INIT;
    Shealth__Report report = SHEALTH__REPORT__INIT;
    AUTO_FREE Shealth__Result **results = report.results = xcalloc(RESULTS, sizeof *results);
    while (report.n_results < RESULTS)
        results[report.n_results++] = &empty;
    AUTO_FRAME struct frame frame = frame_of(&ENVELOPE(REPORT, report, &report)->base);
    assert_true(frame.size < MAX_FRAME);
    assert_false(opens(&(struct session){0}, frame));
}

/* These bytes are what released programs send: they must stay readable. */
static void a_channel_reads_frames_or_says_why_not(void **state)
{
#define BYTES(text) text, sizeof(text) - 1
    static const struct {
        const char *bytes;
        size_t size;
        bool stays_open;
        const char *cause; /* NULL: a heartbeat arrives */
    } rows[] = {
        {BYTES("\0\0\0\2\x1a\0")},
        {BYTES("\0\0\0\5\x1a\0\xf8\7\1")}, /* with a field from a later release */
        {BYTES("\0\0\0\5\x42\3no\033"), false, "no?"},
        {BYTES("\0\0\0\2\x1a"), false, "the connection was closed"},
        {BYTES("\0\0\0\2\x1a"), true, "no answer in time"},
        {BYTES("\0\0\0\2\x1a\7"), false, "a message cannot be read"},
        {BYTES("\0\x10\0\1"), true, "a frame of 1048577 bytes is over the limit of 1048576"},
        {BYTES("HTTP/1.1 400"), true, "over the limit"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        int ends[2];
        struct err err = {""};
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
        AUTO_CHANNEL struct channel channel = {.fd = ends[0], .deadline = clock_steady() + 10};
        AUTO_CLOSE int peer = ends[1];
        assert_int_equal(write(peer, rows[i].bytes, rows[i].size), rows[i].size);
        if (!rows[i].stays_open)
            close_at(&peer);
        AUTO_MESSAGE Shealth__Envelope *envelope = channel_receive(&channel, &err);
        assert_int_equal(envelope ? envelope->body_case : 0,
                         rows[i].cause ? 0 : SHEALTH__ENVELOPE__BODY_HEARTBEAT);
        assert_contains(err.text, rows[i].cause ?: "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_open_once_and_in_order),
        cmocka_unit_test(only_the_other_end_opens_a_frame),
        cmocka_unit_test(every_cut_and_every_flipped_bit_is_refused),
        cmocka_unit_test(a_weak_key_starts_no_session),
        cmocka_unit_test(a_small_frame_cannot_unpack_to_a_large_message),
        cmocka_unit_test(a_channel_reads_frames_or_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
