#include "proto/session.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

enum {
    STREAM_HEADER_SIZE = crypto_secretstream_xchacha20poly1305_HEADERBYTES,
    SEAL_SIZE = crypto_secretstream_xchacha20poly1305_ABYTES,
    /* Of what one frame may unpack to: a few bytes on the wire can stand for a large struct. */
    MAX_UNPACKED = 8 * MAX_FRAME,
};

void message_free_at(void *pointer_to_message)
{
    protobuf_c_message_free_unpacked(*(ProtobufCMessage **)pointer_to_message, NULL);
}

static struct frame new_frame(size_t length)
{
    struct frame frame = {must(malloc(FRAME_HEADER_SIZE + length)), FRAME_HEADER_SIZE + length};
    uint32_t header = htonl((uint32_t)length);
    memcpy(frame.bytes, &header, sizeof header);
    return frame;
}

struct frame frame_of(const ProtobufCMessage *message)
{
    struct frame frame = new_frame(protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, frame.bytes + FRAME_HEADER_SIZE);
    return frame;
}

ssize_t frame_length(const uint8_t header[FRAME_HEADER_SIZE], size_t limit, struct err *err)
{
    uint32_t length = 0;
    memcpy(&length, header, sizeof length);
    length = ntohl(length);
    if (length > limit)
        return err_set(err, "a frame of %u bytes is over the limit of %zu", length, limit);
    return length;
}

struct key_pair session_new_keys(void)
{
    struct key_pair keys;
    if (sodium_init() < 0)
        abort();
    crypto_kx_keypair(keys.public, keys.secret);
    return keys;
}

int session_begin(struct session *session, const struct key_pair *own, const uint8_t *peer_key,
                  bool is_caller, struct err *err)
{
    uint8_t send_key[crypto_kx_SESSIONKEYBYTES];
    *session = (struct session){.sealed = true};
    if ((is_caller ? crypto_kx_client_session_keys : crypto_kx_server_session_keys)(
            session->receive_key, send_key, own->public, own->secret, peer_key) < 0)
        return err_set(err, "the peer's key is not usable");
    memcpy(session->caller_key, is_caller ? own->public : peer_key, KEY_SIZE);
    crypto_secretstream_xchacha20poly1305_init_push(&session->sending, session->send_header,
                                                    send_key);
    sodium_memzero(send_key, sizeof send_key);
    return 0;
}

struct frame session_seal(struct session *session, const Shealth__Envelope *envelope)
{
    struct frame plain = frame_of(&envelope->base);
    if (!session->sealed)
        return plain;
    size_t length = plain.size - FRAME_HEADER_SIZE;
    size_t lead = session->sent_any ? 0 : STREAM_HEADER_SIZE;
    struct frame frame = new_frame(lead + length + SEAL_SIZE);
    uint8_t *sealed = mempcpy(frame.bytes + FRAME_HEADER_SIZE, session->send_header, lead);
    crypto_secretstream_xchacha20poly1305_push(&session->sending, sealed, NULL,
                                               plain.bytes + FRAME_HEADER_SIZE, length, NULL, 0, 0);
    session->sent_any = true;
    free(plain.bytes);
    return frame;
}

static void *allocate_within(void *budget, size_t size)
{
    if (size > *(size_t *)budget)
        return NULL;
    *(size_t *)budget -= size;
    return malloc(size ?: 1);
}

static void release(void *budget, void *memory)
{
    (void)budget;
    free(memory);
}

static Shealth__Envelope *unpack(const uint8_t *bytes, size_t size, struct err *err)
{
    size_t budget = MAX_UNPACKED;
    ProtobufCAllocator allocator = {allocate_within, release, &budget};
    Shealth__Envelope *envelope = shealth__envelope__unpack(&allocator, size, bytes);
    if (!envelope)
        err_set(err, "a message cannot be read");
    return envelope;
}

Shealth__Envelope *session_open(struct session *session, const uint8_t *bytes, size_t size,
                                struct err *err)
{
    if (!session->sealed)
        return unpack(bytes, size, err);
    size_t lead = session->received_any ? 0 : STREAM_HEADER_SIZE;
    if (size < lead + SEAL_SIZE) {
        err_set(err, "a sealed message is too short");
        return NULL;
    }
    if (lead)
        crypto_secretstream_xchacha20poly1305_init_pull(&session->receiving, bytes,
                                                        session->receive_key);
    session->received_any = true;
    AUTO_FREE uint8_t *plain = must(malloc(size));
    if (crypto_secretstream_xchacha20poly1305_pull(&session->receiving, plain, NULL, NULL,
                                                   bytes + lead, size - lead, NULL, 0) < 0) {
        err_set(err, "a message is not from this session");
        return NULL;
    }
    return unpack(plain, size - lead - SEAL_SIZE, err);
}
