/* Connections. server.c accepts and authenticates them; peer.c acts on what they then say. */
#pragma once

#include <sys/queue.h>

#include "aggregator/control/context.h"
#include "aggregator/server/admission.h"
#include "proto/link.h"

struct peer {
    struct link link;
    struct context *context;
    LIST_ENTRY(peer) entry;
    /* A guest is any connection but an agent that has reported. It ends at its deadline. */
    bool guest;
    int64_t deadline;
    struct ticket ticket;
    struct address_text host; /* empty on the local socket */
    uid_t uid;
    int64_t skew;
    unsigned refs; /* work under way that will come back to it; see peer_unref() */
    bool closed;
    unsigned messages; /* before it named a node */
    /* A node's. */
    char *claimed_name;
    struct node *node;
    uint64_t proofs;
    char *next_proof;
    int64_t proving_asked_at, next_asked_at;
    int64_t all_asked_at; /* when this session was last asked to run every check */
    bool proving, resident, has_asked;
};

typedef void server_request_handler(struct peer *peer, const Shealth__Request *request);
int server_start(struct context *shared, server_request_handler *on_request, struct err *err);
void server_pass_request(struct peer *peer, const Shealth__Request *request);
/* False while another program holds it. */
bool server_has_port(void);
void server_tick(int64_t now);
void server_stop(void);
/* A guest becomes a node's lasting session. */
void server_keep(struct peer *peer);
/* Bytes of replies that their readers have not yet taken. */
size_t server_unread_bytes(void);
/* Says why, to the peer and in the log, and closes. */
void server_refuse(struct peer *peer, const char *format, ...) PRINTF(2, 3);

/* Refuses a command in words, and says whether the same call may succeed in a moment. */
void server_send_refusal(struct peer *peer, const char *cause, bool try_again);

/* A peer with a reference outlives its connection. */
void peer_ref(struct peer *peer);
void peer_unref(struct peer *peer);

void peer_on_message(struct link *link, const Shealth__Envelope *envelope);
/* Its connection has ended. */
void peer_leave(struct peer *peer);
/* Has the node's agent, if it has one, run one check or all. Results will carry the time of
 * this call; an earlier one would hide the answer to a question that is still open. */
void peer_ask(struct node *node, const struct fleet_check *check, bool forget);
/* Has the agent begin the run of its tests of return that the claim names, or stop any run. */
void peer_ask_to_test(struct node *node, bool stop);
/* A silent agent must call again, and so start with a whole report. */
void peer_drop_silent(const struct fleet *fleet);
/* Their identities come with their proofs, and are compared with ours again. */
void peer_ask_all_to_prove(const struct fleet *fleet);
