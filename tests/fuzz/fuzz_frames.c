/* A peer's bytes, arriving in pieces on a real link: as a handshake, unsealed and sealed. */
#include "tests/fuzz/support.h"

#include <sys/param.h>
#include <unistd.h>

#include "common/text.h"
#include "proto/credential.h"
#include "proto/link.h"

enum { PIECES = 3 };

static struct session caller, answerer; /* the two ends of one session, before any message */

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    struct key_pair a = session_new_keys(), b = session_new_keys();
    struct err err;
    assert(session_begin(&caller, &a, b.public, true, &err) == 0);
    assert(session_begin(&answerer, &b, a.public, false, &err) == 0);
    return 0;
}

static void read_handshake(struct link *link, const uint8_t *bytes, size_t size)
{
    AUTO_MESSAGE Shealth__Hello *hello = shealth__hello__unpack(NULL, size, bytes);
    AUTO_MESSAGE Shealth__Welcome *welcome = shealth__welcome__unpack(NULL, size, bytes);
    AUTO_MESSAGE Shealth__Offer *offer = shealth__offer__unpack(NULL, size, bytes);
    if (hello)
        credential_is_plausible(hello->credential);
}

static void pass_through_a_session(struct link *link, const Shealth__Envelope *envelope)
{
    struct session sender = caller, receiver = answerer;
    struct err err;
    struct frame frame = session_seal(&sender, envelope);
    AUTO_MESSAGE Shealth__Envelope *opened = session_open(
        &receiver, frame.bytes + FRAME_HEADER_SIZE, frame.size - FRAME_HEADER_SIZE, &err);
    /* protobuf-c reads a field numbered 0 if it is padded, and writes it so that it cannot. */
    assert(opened ? opened->body_case == envelope->body_case
                  : text_is(err.text, "a message cannot be read"));
    free(frame.bytes);
}

static void never(struct link *link, const Shealth__Envelope *envelope)
{
    abort(); /* a frame that no key sealed was accepted */
}

static void on_closed(struct link *link)
{
    assert_clean(link->cause ?: "");
}

static void feed(struct link link, const uint8_t *data, size_t size)
{
    uv_loop_t *loop = uv_default_loop();
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    link.on_closed = on_closed;
    uv_pipe_init(loop, &link.pipe, 0);
    uv_pipe_open(&link.pipe, ends[0]);
    link_start(&link);
    for (size_t sent = 0, piece = size / PIECES + 1; sent < size; sent += piece) {
        send(ends[1], data + sent, MIN(piece, size - sent), MSG_NOSIGNAL | MSG_DONTWAIT);
        uv_run(loop, UV_RUN_NOWAIT);
    }
    close(ends[1]);
    uv_run(loop, UV_RUN_DEFAULT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    feed((struct link){.frame_limit = MAX_HANDSHAKE_FRAME, .on_frame = read_handshake}, data, size);
    feed((struct link){.frame_limit = MAX_FRAME, .on_message = pass_through_a_session}, data, size);
    feed((struct link){.frame_limit = MAX_FRAME, .on_message = never, .session = answerer}, data,
         size);
    return 0;
}
