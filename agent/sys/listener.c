#include "agent/sys/listener.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "common/base.h"

/* /proc/net/tcp would walk every connection's hash bucket; this asks for listeners alone. */
static struct listener ask_kernel(uint8_t family, uint16_t port)
{
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {.sdiag_family = family,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_states = 1U << TCP_LISTEN,
         .id.idiag_sport = htons(port)},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || send(fd, &request, sizeof request, 0) < 0 ||
        recv(fd, &reply, sizeof reply, 0) != sizeof reply ||
        reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return (struct listener){0};
    return (struct listener){.found = true, .waiting = reply.body.idiag_rqueue};
}

struct listener listener_on(int port)
{
    struct listener listener = ask_kernel(AF_INET, (uint16_t)port);
    return listener.found ? listener : ask_kernel(AF_INET6, (uint16_t)port);
}
