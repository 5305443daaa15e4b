/* Frames, and the session that seals them. No I/O.
 *
 * A frame is a four-byte big-endian length and that many bytes. Munge vouches for each side's
 * public key; after that every frame is an Envelope sealed by crypto_secretstream, the first in
 * each direction preceded by the stream's header. A zeroed session passes Envelopes unsealed, for
 * Unix sockets, where the kernel names the peer. */
#pragma once

#include <sodium.h>
#include <sys/types.h>

#include "common/err.h"
#include "proto/shealth.pb-c.h"

enum {
    FRAME_HEADER_SIZE = 4,
    MAX_HANDSHAKE_FRAME = 2048,
    MAX_FRAME = 1 << 20,
    MAX_CREDENTIAL = 1024,
    KEY_SIZE = crypto_kx_PUBLICKEYBYTES,
};

struct frame {
    uint8_t *bytes; /* with the header; the caller frees them */
    size_t size;
};

struct key_pair {
    uint8_t public[KEY_SIZE], secret[crypto_kx_SECRETKEYBYTES];
};

struct session {
    bool sealed, sent_any, received_any;
    uint8_t caller_key[KEY_SIZE]; /* binds later credentials to this session */
    uint8_t send_header[crypto_secretstream_xchacha20poly1305_HEADERBYTES];
    uint8_t receive_key[crypto_kx_SESSIONKEYBYTES];
    crypto_secretstream_xchacha20poly1305_state sending, receiving;
};

/* ENVELOPE(HEARTBEAT, heartbeat, EMPTY) is a pointer that lasts for the enclosing block. */
#define ENVELOPE(CASE, field, value)                                               \
    (&(Shealth__Envelope){PROTOBUF_C_MESSAGE_INIT(&shealth__envelope__descriptor), \
                          .body_case = SHEALTH__ENVELOPE__BODY_##CASE, .field = (value)})
#define EMPTY (&(Shealth__Empty)SHEALTH__EMPTY__INIT)
#define AUTO_MESSAGE CLEANUP(message_free_at)
void message_free_at(void *pointer_to_message);

struct frame frame_of(const ProtobufCMessage *message);
/* The length that a header announces, or -1 if it is over the limit. */
ssize_t frame_length(const uint8_t header[FRAME_HEADER_SIZE], size_t limit, struct err *err);

struct key_pair session_new_keys(void);
int session_begin(struct session *session, const struct key_pair *own, const uint8_t *peer_key,
                  bool is_caller, struct err *err);
struct frame session_seal(struct session *session, const Shealth__Envelope *envelope);
/* NULL for a frame that was altered, replayed, reordered or is no Envelope. */
Shealth__Envelope *session_open(struct session *session, const uint8_t *bytes, size_t size,
                                struct err *err);
