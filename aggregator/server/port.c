#include "aggregator/server/port.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/daemon.h"

#define RETRY_PERIOD SECOND
#define NO_HOLDER ((uid_t)-1)
enum { TCP_STATE_LISTEN = 10 };

/* -1 with errno set if it cannot. */
static int listen_on(union address *address)
{
    const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, on = 1, off = 0;
    int fd = socket(address->any.sa_family, type, 0);
    if (fd < 0 && errno == EAFNOSUPPORT && IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr))
        fd = socket(address->any.sa_family = AF_INET, type, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(fd, &address->any, net_length(address)) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int code = errno;
    close(fd);
    errno = code;
    return -1;
}

/* Listeners come first, as "SLOT: ADDRESS:PORT ADDRESS:PORT STATE QUEUES TIMER RETRIES UID". */
static uid_t holder_in(const char *table, int port)
{
    AUTO_FCLOSE FILE *file = fopen(table, "re");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        AUTO_STRINGS struct strings fields = {0};
        strings_split(&fields, line, " ");
        const char *own_port = fields.count > 7 ? strchr(fields.items[1], ':') : NULL;
        if (own_port && strtol(fields.items[3], NULL, 16) != TCP_STATE_LISTEN)
            break;
        if (own_port && strtol(own_port + 1, NULL, 16) == port)
            return (uid_t)strtoul(fields.items[7], NULL, 10);
    }
    return NO_HOLDER;
}

/* Says why the port could not be had. True if that may be a user's doing. */
static bool explain_failure(int code, int port, struct err *err)
{
    if (code != EADDRINUSE) {
        err_set(err, "%s", strerror(code));
        return false;
    }
    uid_t uid = holder_in("/proc/net/tcp", port);
    if (uid == NO_HOLDER)
        uid = holder_in("/proc/net/tcp6", port);
    if (uid == NO_HOLDER)
        err_set(err, "a socket that does not listen holds it");
    else
        err_set(err, "uid %u holds it; see 'ss -ltnp sport = %d'", uid, port);
    return uid != 0 && uid != geteuid();
}

static void retry(uv_timer_t *timer)
{
    struct port *port = timer->data;
    int fd = listen_on(&port->address);
    if (fd < 0)
        return;
    port_close(port);
    context_notice(port->context, port->key, HEALTH_OK,
                   SUMMARY("listening on port %d", net_port(&port->address)), "%s", "");
    port->on_open(port, fd);
}

int port_open(struct port *port, const struct context *context, struct err *err)
{
    int fd = listen_on(&port->address), number = net_port(&port->address);
    if (fd >= 0) {
        port->on_open(port, fd);
        return 0;
    }
    if (!explain_failure(errno, number, err))
        return err_wrap(err, "%s: cannot listen on port %d", port->key, number);
    context_notice(context, port->key, port->gravity,
                   SUMMARY("cannot listen on port %d; still trying", number),
                   "%s; only root can take a port below %d", err->text, IPPORT_RESERVED);
    port->context = context;
    port->retry = xcalloc(1, sizeof *port->retry);
    daemon_timer(context->loop, port->retry, port);
    uv_timer_start(port->retry, retry, RETRY_PERIOD, RETRY_PERIOD);
    return 0;
}

void port_close(struct port *port)
{
    if (port->retry)
        uv_close((uv_handle_t *)port->retry, daemon_free_handle);
    port->retry = NULL;
}
