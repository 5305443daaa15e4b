/* IP addresses, and a way to try a port without its server noticing. */
#pragma once

#include <netinet/in.h>

#include "common/base.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct address_text {
    char text[INET6_ADDRSTRLEN];
};

/* Resolves as Slurm does, IPv4 first. Returns 0 or an EAI_ code. May block for a long time. */
int net_resolve(const char *host, int port, union address *address);
bool net_is_numeric(const char *host);
bool net_is_loopback(const union address *address);
/* Without the port. An IPv4 address that arrived on an IPv6 socket is shown as IPv4. */
struct address_text net_text(const union address *address);
socklen_t net_length(const union address *address);
int net_port(const union address *address);
void net_set_port(union address *address, int port);

/* Binds to a port that only root can use and no known service needs, trying each from the one that
 * start chooses. Returns it, or 0 if none can be had. */
int net_bind_privileged(int fd, sa_family_t family, unsigned start);

/* Starts a connection whose handshake is never completed if the socket is closed at once, so that
 * slurmd neither sees nor logs it. Returns a socket to poll for writing, or -1 with errno. */
int net_probe_port(const union address *address);
/* Once the socket is writable: 0 if the connection was accepted, else an errno value. */
int net_connect_error(int fd);
/* Waits for that; ETIMEDOUT after the timeout. */
int net_await_connect(int fd, int64_t timeout);
