#include "proto/channel.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "proto/credential.h"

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

static ssize_t read_frame(struct channel *channel, size_t limit, uint8_t **bytes, struct err *err)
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
    ssize_t length = read_frame(channel, MAX_FRAME, &bytes, err);
    Shealth__Envelope *envelope =
        length < 0 ? NULL : session_open(&channel->session, bytes, (size_t)length, err);
    if (!envelope || envelope->body_case != SHEALTH__ENVELOPE__BODY_REFUSAL)
        return envelope;
    channel->try_again = envelope->try_again;
    err_set(err, "%s", envelope->refusal);
    message_free_at(&envelope);
    return NULL;
}

void channel_close(struct channel *channel)
{
    close_at(&channel->fd);
}

static bool may_be_aggregator(const struct setup *setup, uid_t uid)
{
    return uid == 0 || (uid != (uid_t)-1 && uid == slurm_conf_uid(&setup->slurm, "SlurmUser"));
}

static int accept_welcome(struct channel *channel, const struct setup *setup,
                          const struct key_pair *keys, struct err *err)
{
    AUTO_FREE uint8_t *bytes = NULL;
    ssize_t length = read_frame(channel, MAX_HANDSHAKE_FRAME, &bytes, err);
    if (length < 0)
        return -1;
    AUTO_MESSAGE Shealth__Welcome *welcome = shealth__welcome__unpack(NULL, (size_t)length, bytes);
    if (!welcome)
        return err_set(err, "the answer is not shealth's");
    if (*welcome->refusal) {
        channel->try_again = welcome->try_again;
        err_set(err, "refused: %s", welcome->refusal);
        return CHANNEL_REFUSED;
    }
    struct vouch answer = {.purpose = SHEALTH__OFFER__PURPOSE__ANSWER};
    if (credential_read(setup->munge_socket, welcome->credential, &answer, err) != CREDENTIAL_GOOD)
        return err_wrap(err, "its credential is not accepted");
    if (memcmp(answer.caller_key, keys->public, KEY_SIZE) != 0)
        return err_set(err, "its credential answers another call");
    if (!may_be_aggregator(setup, answer.uid)) {
        err_set(err, "it runs as uid %u, which is neither root nor SlurmUser here", answer.uid);
        return CHANNEL_REFUSED;
    }
    return session_begin(&channel->session, keys, answer.answer_key, true, err);
}

/* Connects only once munged has answered, so that a frozen one holds no place in the queue. */
static int call(struct channel *channel, const struct setup *setup, const char *node,
                int (*connect_socket)(struct channel *, const struct setup *, bool, struct err *),
                struct err *err)
{
    struct key_pair keys = session_new_keys();
    struct vouch vouch = {SHEALTH__OFFER__PURPOSE__CALL,
                          .ttl = slurm_conf_munge_ttl(&setup->slurm)};
    struct err munge_error;
    memcpy(vouch.caller_key, keys.public, KEY_SIZE);
    AUTO_FREE char *credential = credential_make(setup->munge_socket, &vouch, &munge_error);
    Shealth__Hello hello = SHEALTH__HELLO__INIT;
    hello.credential = credential ?: "";
    hello.node = (char *)node ?: "";

    /* A node with no munged still calls, so that the aggregator can say what is wrong with it. */
    int status = !credential && !node ? -1
                 : connect_socket     ? connect_socket(channel, setup, node, err)
                                      : 0;
    if (status == 0)
        status = channel_send_frame(channel, frame_of(&hello.base), err);
    if (!credential)
        status = err_set(err, "reporting and queries need a munged: %s", munge_error.text);
    if (status == 0)
        status = accept_welcome(channel, setup, &keys, err);
    sodium_memzero(&keys, sizeof keys);
    return status;
}

int channel_authenticate(struct channel *channel, const struct setup *setup, const char *node,
                         struct err *err)
{
    return call(channel, setup, node, NULL, err);
}

static int connect_tcp(struct channel *channel, const struct setup *setup, bool as_node,
                       struct err *err)
{
    union address address;
    int code =
        net_resolve(setup_aggregator(setup), (int)config_number(&setup->config, "Port"), &address);
    if (code != 0)
        return err_set(err, "%s", gai_strerror(code));
    channel->fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (channel->fd < 0)
        return err_system(err, "socket");
    const int on = 1;
    setsockopt(channel->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* The aggregator rations calls from ordinary ports apart from those that only root can use, so
     * that a user on a node cannot use up its agent's share. */
    if (as_node)
        net_bind_privileged(channel->fd, address.any.sa_family, randombytes_random());
    code = connect(channel->fd, &address.any, net_length(&address)) < 0 ? errno : 0;
    if (code == EINPROGRESS)
        code = net_await_connect(channel->fd, channel->deadline - clock_steady());
    return code ? err_set(err, "%s", strerror(code)) : 0;
}

int channel_dial(struct channel *channel, const struct setup *setup, const char *node,
                 struct err *err)
{
    const char *host = setup_aggregator(setup);
    if (!host)
        return err_set(err, "cannot tell where the aggregator is: %s", setup->slurm_error.text);
    int status = call(channel, setup, node, connect_tcp, err);
    if (status < 0)
        err_wrap(err, "aggregator at %s:%d", host, (int)config_number(&setup->config, "Port"));
    return status;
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
    if (node ? uid != 0 && uid != geteuid() : !may_be_aggregator(setup, uid))
        return err_set(err, "%s is held by uid %u", channel_local_name(&address).text, uid);
    channel->fd = fd;
    fd = -1;
    return 0;
}
