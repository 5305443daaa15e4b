/* A caller at the other end of a connection. */
#include "aggregator/api/request.h"
#include "aggregator/server/server.h"

#define PATIENCE (3 * MINUTE) /* after the last sign of progress */

static void write_piece(void *owner, const char *json, size_t size, bool last)
{
    struct peer *peer = owner;
    Shealth__Reply piece = SHEALTH__REPLY__INIT;
    piece.json = (ProtobufCBinaryData){size, (uint8_t *)json};
    piece.last = last;
    link_send(&peer->link, ENVELOPE(REPLY, reply, &piece));
    if (last)
        peer_unref(peer);
}

static void refuse(void *peer, const char *cause, bool try_again)
{
    server_send_refusal(peer, cause, try_again);
    peer_unref(peer);
}

static bool progress(void *owner, const char *text)
{
    struct peer *peer = owner;
    Shealth__Reply piece = SHEALTH__REPLY__INIT;
    piece.progress = (char *)text;
    link_send(&peer->link, ENVELOPE(REPLY, reply, &piece));
    peer->deadline = clock_steady() + PATIENCE;
    return !link_is_closing(&peer->link);
}

void request_serve_peer(struct peer *peer, const Shealth__Request *fields)
{
    peer_ref(peer);
    request_serve(peer->context, &(struct caller){peer->uid, peer, write_piece, refuse, progress},
                  fields);
}
