#include "common/net.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

int net_resolve(const char *host, int port, union address *address)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int code = getaddrinfo(host, NULL, &hints, &found);
    if (code != 0)
        return code;
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *next = found->ai_next; next; next = next->ai_next)
        if (next->ai_family == AF_INET && chosen->ai_family != AF_INET)
            chosen = next;
    memset(address, 0, sizeof *address);
    memcpy(address, chosen->ai_addr, MIN(chosen->ai_addrlen, sizeof *address));
    net_set_port(address, port);
    freeaddrinfo(found);
    return 0;
}

bool net_is_numeric(const char *host)
{
    struct in6_addr parsed;
    return inet_pton(AF_INET, host, &parsed) == 1 || inet_pton(AF_INET6, host, &parsed) == 1;
}

bool net_is_loopback(const union address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

struct address_text net_text(const union address *address)
{
    struct address_text out = {"?"};
    const struct in6_addr *v6 = &address->v6.sin6_addr;
    if (address->any.sa_family == AF_INET)
        inet_ntop(AF_INET, &address->v4.sin_addr, out.text, sizeof out.text);
    else if (IN6_IS_ADDR_V4MAPPED(v6))
        inet_ntop(AF_INET, &v6->s6_addr[12], out.text, sizeof out.text);
    else
        inet_ntop(AF_INET6, v6, out.text, sizeof out.text);
    return out;
}

socklen_t net_length(const union address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

/* The port is at the same offset in both families. */
int net_port(const union address *address)
{
    return ntohs(address->v4.sin_port);
}

void net_set_port(union address *address, int port)
{
    address->v4.sin_port = htons((uint16_t)port);
}

/* Below these are rsync, rquotad and mountd; above, Lustre's 988 and 1020 to 1023, and mail. */
enum { FIRST_SOURCE_PORT = 922, LAST_SOURCE_PORT = 985, RNDC_PORT = 953 };

int net_bind_privileged(int fd, sa_family_t family, unsigned start)
{
    const unsigned count = LAST_SOURCE_PORT - FIRST_SOURCE_PORT + 1;
    union address source = {.v6 = {.sin6_family = family}};
    for (unsigned i = 0; i < count; i++) {
        int port = FIRST_SOURCE_PORT + (int)((start + i) % count);
        if (port == RNDC_PORT)
            continue;
        net_set_port(&source, port);
        if (bind(fd, &source.any, net_length(&source)) == 0)
            return port;
        if (errno != EADDRINUSE)
            break;
    }
    return 0;
}

int net_probe_port(const union address *address)
{
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    /* The last ACK is delayed, and the close sends a reset in its place. */
    const int off = 0;
    const struct linger reset = {.l_onoff = 1, .l_linger = 0};
    setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &off, sizeof off);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (connect(fd, &address->any, net_length(address)) == 0 || errno == EINPROGRESS)
        return fd;
    int code = errno;
    close(fd);
    errno = code;
    return -1;
}

int net_connect_error(int fd)
{
    int code = 0;
    socklen_t size = sizeof code;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &size) < 0 ? errno : code;
}

int net_await_connect(int fd, int64_t timeout)
{
    struct pollfd wanted = {.fd = fd, .events = POLLOUT};
    return poll(&wanted, 1, (int)MAX(timeout, 0)) > 0 ? net_connect_error(fd) : ETIMEDOUT;
}
