/* A TCP port to listen on. Any user can take one first, and must not keep the aggregator from
 * running by that: a notice names the holder, and the port is tried until it is free. */
#pragma once

#include "aggregator/control/context.h"
#include "common/net.h"

struct port {
    const char *key;       /* of shealth.conf, and the name of the notice */
    union address address; /* IPv6's "any" takes IPv4 too, or only that where there is no IPv6 */
    enum health gravity;   /* of being without it */
    /* Called once, perhaps from within port_open(). Takes over a socket that listens. */
    void (*on_open)(struct port *port, int fd);

    const struct context *context;
    uv_timer_t *retry;
};

/* Fails if waiting would not help: for one, if the holder is root or our own user, and so may be a
 * second aggregator. */
int port_open(struct port *port, const struct context *context, struct err *err);
/* Stops trying. */
void port_close(struct port *port);
