/* The calling end of a connection, for code that may block: the CLI, the hook, and the child
 * process that dials for the agent. The process must ignore SIGPIPE. */
#pragma once

#include <sys/un.h>

#include "common/config/setup.h"
#include "common/net.h"
#include "proto/session.h"

struct channel {
    int fd;
    struct session session;
    int64_t deadline; /* by clock_steady(), for every call */
    bool try_again;   /* the peer has refused only because it is busy */
    bool standby;     /* it has refused because it is not the active aggregator */
    bool refused;     /* it has been authenticated, and has then refused */
    bool impostor;    /* it runs as a user who may not be the aggregator */
    size_t host;      /* which of setup_aggregator()'s hosts has answered */
};

#define AUTO_CHANNEL CLEANUP(channel_close)
enum { CHANNEL_REFUSED = -2 }; /* returned in place of -1 when trying again soon is pointless */

/* Dials the active aggregator and authenticates both ends. node is NULL for the CLI. */
int channel_dial(struct channel *channel, const struct setup *setup, const char *node,
                 struct err *err);
/* The same, but leaves out one of the hosts. */
int channel_dial_others(struct channel *channel, const struct setup *setup, const char *node,
                        size_t except, struct err *err);
/* The same, over a socket that the caller has connected and put in channel->fd. */
int channel_authenticate(struct channel *channel, const struct setup *setup, const char *node,
                         struct err *err);
/* Connects to the agent of this node on this host, which must run as root or as the caller; with
 * a NULL node, to the aggregator, which must run as root, SlurmUser or the caller. */
int channel_dial_local(struct channel *channel, const struct setup *setup, const char *node,
                       struct err *err);

int channel_send(struct channel *channel, const Shealth__Envelope *envelope, struct err *err);
/* Takes the frame over. */
int channel_send_frame(struct channel *channel, struct frame frame, struct err *err);
/* NULL on failure; a refusal is a failure, with the peer's words. */
Shealth__Envelope *channel_receive(struct channel *channel, struct err *err);
void channel_close(struct channel *channel);
/* The frame's length, or -1. The caller frees *bytes either way. */
ssize_t channel_read_frame(struct channel *channel, size_t limit, uint8_t **bytes, struct err *err);
bool channel_may_be_aggregator(const struct setup *setup, uid_t uid);

/* An agent's socket is in RunDir, where none of the node's users can take its name. The
 * aggregator's is abstract, since it has no directory that all users can enter. */
socklen_t channel_local_address(const struct config *config, const char *node,
                                struct sockaddr_un *address);
struct socket_name {
    char text[sizeof(struct sockaddr_un)];
};
struct socket_name channel_local_name(const struct sockaddr_un *address);
/* (uid_t)-1 if it cannot be told. */
uid_t channel_local_peer(int fd);
