/* A connection on an event loop: frames in, frames out. Embed it as the first member of its
 * owner, and free the owner in on_closed. */
#pragma once

#include <uv.h>

#include "common/config/config.h"
#include "proto/session.h"

struct link {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    };
    struct session session;
    size_t frame_limit;
    /* If set, frames go here unopened: for the handshake. */
    void (*on_frame)(struct link *link, const uint8_t *bytes, size_t size);
    void (*on_message)(struct link *link, const Shealth__Envelope *envelope);
    void (*on_closed)(struct link *link);
    char *cause; /* of the closing, for on_closed; NULL if the peer closed in an orderly way */

    uint8_t *partial; /* an incomplete frame */
    size_t partial_size;
};

/* Call once the handle is open and the callbacks are set. */
void link_start(struct link *link);
void link_send(struct link *link, const Shealth__Envelope *envelope);
/* Takes the frame over. */
void link_send_frame(struct link *link, struct frame frame);
/* What is still queued is dropped. May be called more than once; cause may be NULL. */
void link_close(struct link *link, const char *cause);
bool link_is_closing(const struct link *link);

/* Listens where channel_dial_local() connects. */
int link_listen_local(uv_pipe_t *server, const struct config *config, const char *node,
                      uv_connection_cb on_connection, struct err *err);
