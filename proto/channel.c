#include "proto/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"

static int await(const struct channel *channel, short events, struct err *err)
{
    struct pollfd wanted = {.fd = channel->fd, .events = events};
    if (errno != EAGAIN && errno != EINTR)
        return err_system(err, "the connection failed");
    if (poll(&wanted, 1, (int)MAX(MIN(channel->deadline - clock_steady(), DAY), 0)) == 0)
        return err_set(err, "no answer in time");
    return 0;
}

int channel_send_frame(struct channel *channel, struct frame frame, struct err *err)
{
    AUTO_FREE uint8_t *bytes = frame.bytes;
    for (size_t done = 0; done < frame.size;) {
        ssize_t sent = send(channel->fd, bytes + done, frame.size - done, MSG_NOSIGNAL);
        if (sent < 0 && await(channel, POLLOUT, err) < 0)
            return -1;
        done += (size_t)MAX(sent, 0);
    }
    return 0;
}

static int read_exactly(struct channel *channel, uint8_t *bytes, size_t size, struct err *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(channel->fd, bytes + done, size - done, 0);
        if (got == 0)
            return err_set(err, "the connection was closed");
        if (got < 0 && await(channel, POLLIN, err) < 0)
            return -1;
        done += (size_t)MAX(got, 0);
    }
    return 0;
}

ssize_t channel_read_frame(struct channel *channel, size_t limit, uint8_t **bytes, struct err *err)
{
    uint8_t header[FRAME_HEADER_SIZE];
    if (read_exactly(channel, header, sizeof header, err) < 0)
        return -1;
    ssize_t length = frame_length(header, limit, err);
    if (length < 0)
        return -1;
    *bytes = must(malloc((size_t)length + 1));
    return read_exactly(channel, *bytes, (size_t)length, err) < 0 ? -1 : length;
}

int channel_send(struct channel *channel, const Shealth__Envelope *envelope, struct err *err)
{
    return channel_send_frame(channel, session_seal(&channel->session, envelope), err);
}

Shealth__Envelope *channel_receive(struct channel *channel, struct err *err)
{
    AUTO_FREE uint8_t *bytes = NULL;
    ssize_t length = channel_read_frame(channel, MAX_FRAME, &bytes, err);
    Shealth__Envelope *envelope =
        length < 0 ? NULL : session_open(&channel->session, bytes, (size_t)length, err);
    if (!envelope || envelope->body_case != SHEALTH__ENVELOPE__BODY_REFUSAL)
        return envelope;
    channel->refused = true;
    channel->try_again = envelope->try_again;
    channel->standby = envelope->standby;
    err_set(err, "%s", envelope->refusal);
    message_free_at(&envelope);
    return NULL;
}

void channel_close(struct channel *channel)
{
    close_at(&channel->fd);
}

bool channel_may_be_aggregator(const struct setup *setup, uid_t uid)
{
    return uid == 0 || uid == geteuid() ||
           (uid != (uid_t)-1 && uid == slurm_conf_uid(&setup->slurm, "SlurmUser"));
}

socklen_t channel_local_address(const struct config *config, const char *node,
                                struct sockaddr_un *address)
{
    int port = (int)config_number(config, "Port");
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (node) /* several nodes may share a host, and a name may be longer than a socket's */
        text_format(address->sun_path, sizeof address->sun_path, "%s/agent-%016" PRIx64,
                    config_text(config, "RunDir"), text_hash((uint64_t)port, node));
    else
        text_format(address->sun_path + 1, sizeof address->sun_path - 1, "shealth/%d/aggregator",
                    port);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

struct socket_name channel_local_name(const struct sockaddr_un *address)
{
    struct socket_name name;
    text_format(name.text, sizeof name.text, "%c%s", *address->sun_path ?: '@',
                address->sun_path + 1);
    return name;
}

uid_t channel_local_peer(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ? (uid_t)-1 : peer.uid;
}

int channel_dial_local(struct channel *channel, const struct setup *setup, const char *node,
                       struct err *err)
{
    struct sockaddr_un address;
    socklen_t length = channel_local_address(&setup->config, node, &address);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, length) < 0)
        return err_system(err, "connect to %s", channel_local_name(&address).text);
    uid_t uid = channel_local_peer(fd);
    if (node ? uid != 0 && uid != geteuid() : !channel_may_be_aggregator(setup, uid))
        return err_set(err, "%s is held by uid %u", channel_local_name(&address).text, uid);
    channel->fd = fd;
    fd = -1;
    return 0;
}
