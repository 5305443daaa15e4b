/* Finds the active aggregator, and makes the caller's half of the handshake.
 *
 * The hosts are called in order, and one that is slow to answer delays the next only briefly: it
 * may be dead or frozen. They all get the same credential, since each has its own munged. */
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/text.h"
#include "proto/channel.h"
#include "proto/credential.h"

#define HEAD_START (SECOND / 5)
#define CALL_AGAIN (2 * SECOND) /* a standby may take over while another host keeps us waiting */
#define AFTER_REFUSAL \
    (2 * SECOND) /* for the other hosts, since this one may not be the active one */

struct attempt {
    struct channel channel;
    bool said_hello, refused;
    int64_t due_at; /* FOREVER if it is not to be called again */
    struct err err;
};

struct call {
    const struct setup *setup;
    const char *node;
    struct key_pair keys;
    char *credential; /* NULL if munged gave none */
    struct err munge_error;
    VEC(struct attempt) attempts;
};

static void call_begin(struct call *call, const struct setup *setup, const char *node)
{
    *call = (struct call){setup, node, session_new_keys()};
    struct vouch vouch = {SHEALTH__OFFER__PURPOSE__CALL,
                          .ttl = slurm_conf_munge_ttl(&setup->slurm)};
    memcpy(vouch.caller_key, call->keys.public, KEY_SIZE);
    call->credential = credential_make(setup->munge_socket, &vouch, &call->munge_error);
}

static void call_end(struct call *call)
{
    vec_each (attempt, &call->attempts)
        channel_close(&attempt->channel);
    free(call->attempts.items);
    free(call->credential);
    sodium_memzero(&call->keys, sizeof call->keys);
}

static int lacks_munged(const struct call *call, struct err *err)
{
    return err_set(err, "reporting and queries need a munged: %s", call->munge_error.text);
}

static int say_hello(const struct call *call, struct channel *channel, struct err *err)
{
    Shealth__Hello hello = SHEALTH__HELLO__INIT;
    hello.credential = call->credential ?: "";
    hello.node = (char *)call->node ?: "";
    return channel_send_frame(channel, frame_of(&hello.base), err);
}

static int accept_welcome(const struct call *call, struct channel *channel, struct err *err)
{
    AUTO_FREE uint8_t *bytes = NULL;
    ssize_t length = channel_read_frame(channel, MAX_HANDSHAKE_FRAME, &bytes, err);
    if (length < 0)
        return -1;
    AUTO_MESSAGE Shealth__Welcome *welcome = shealth__welcome__unpack(NULL, (size_t)length, bytes);
    if (!welcome)
        return err_set(err, "the answer is not shealth's");
    if (*welcome->refusal) {
        channel->try_again = welcome->try_again;
        channel->standby = welcome->standby;
        err_set(err, "%s%s", welcome->standby ? "" : "refused: ", welcome->refusal);
        return welcome->standby ? -1 : CHANNEL_REFUSED;
    }
    struct vouch answer = {.purpose = SHEALTH__OFFER__PURPOSE__ANSWER};
    if (credential_read(call->setup->munge_socket, welcome->credential, &answer, err) !=
        CREDENTIAL_GOOD)
        return err_wrap(err, "its credential is not accepted");
    if (memcmp(answer.caller_key, call->keys.public, KEY_SIZE) != 0)
        return err_set(err, "its credential answers another call");
    if (!channel_may_be_aggregator(call->setup, answer.uid)) {
        channel->impostor = true;
        err_set(err, "it runs as uid %u, which is neither root nor SlurmUser here", answer.uid);
        return CHANNEL_REFUSED;
    }
    return session_begin(&channel->session, &call->keys, answer.answer_key, true, err);
}

int channel_authenticate(struct channel *channel, const struct setup *setup, const char *node,
                         struct err *err)
{
    CLEANUP(call_end) struct call call;
    call_begin(&call, setup, node);
    int status = say_hello(&call, channel, err);
    return !call.credential ? lacks_munged(&call, err)
                            : status ?: accept_welcome(&call, channel, err);
}

static int port_of(const struct call *call)
{
    return (int)config_number(&call->setup->config, "Port");
}

static int begin_connecting(const struct call *call, struct channel *channel, struct err *err)
{
    union address address;
    int code = net_resolve(setup_aggregator(call->setup, channel->host), port_of(call), &address);
    if (code != 0)
        return err_set(err, "%s", gai_strerror(code));
    channel->fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (channel->fd < 0)
        return err_system(err, "socket");
    const int on = 1;
    setsockopt(channel->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* The aggregator rations calls from ordinary ports apart from those that only root can use, so
     * that a user on a node cannot use up its agent's share. */
    if (call->node)
        net_bind_privileged(channel->fd, address.any.sa_family, randombytes_random());
    if (connect(channel->fd, &address.any, net_length(&address)) < 0 && errno != EINPROGRESS)
        return err_set(err, "%s", strerror(errno));
    return 0;
}

/* The hosts that have not been called yet need not wait for this one. */
static void give_up(struct call *call, struct attempt *failed, bool for_good)
{
    channel_close(&failed->channel);
    failed->said_hello = false;
    failed->due_at = for_good ? FOREVER : clock_steady() + CALL_AGAIN;
    vec_each (attempt, &call->attempts)
        if (!*attempt->err.text && attempt->due_at != FOREVER)
            attempt->due_at -= HEAD_START;
}

static void call_those_due(struct call *call)
{
    vec_each (attempt, &call->attempts) {
        if (attempt->due_at > clock_steady())
            continue;
        attempt->due_at = FOREVER;
        if (begin_connecting(call, &attempt->channel, &attempt->err) < 0)
            give_up(call, attempt, false);
    }
}

/* Takes the next step on a socket that is ready. Returns 0 once it is welcomed. */
static int proceed(struct call *call, struct attempt *attempt)
{
    struct channel *channel = &attempt->channel;
    if (attempt->said_hello) {
        int status = accept_welcome(call, channel, &attempt->err);
        attempt->refused = status == CHANNEL_REFUSED;
        if (status != 0) /* only a standby leaves the credential unused */
            give_up(call, attempt, attempt->refused || !channel->standby);
        return status;
    }
    int code = net_connect_error(channel->fd);
    if (code)
        err_set(&attempt->err, "%s", strerror(code));
    channel->standby = false;
    attempt->said_hello = !code && say_hello(call, channel, &attempt->err) == 0;
    if (!attempt->said_hello)
        give_up(call, attempt, false);
    return -1;
}

/* Returns the attempt that was welcomed, or NULL if all have failed or time is up. */
static struct attempt *await_answer(struct call *call, int64_t deadline)
{
    size_t count = call->attempts.count;
    AUTO_FREE struct pollfd *sockets = xcalloc(count, sizeof *sockets);
    while (clock_steady() < deadline) {
        call_those_due(call);
        int64_t until = deadline;
        bool hopeful = false;
        for (size_t i = 0; i < count; i++) {
            const struct attempt *attempt = &call->attempts.items[i];
            sockets[i] =
                (struct pollfd){attempt->channel.fd, attempt->said_hello ? POLLIN : POLLOUT};
            until = MIN(until, attempt->due_at);
            hopeful |= attempt->channel.fd >= 0 || !*attempt->err.text;
        }
        if (!hopeful)
            break;
        poll(sockets, count, (int)MAX(MIN(until - clock_steady(), DAY), 0));
        for (size_t i = 0; i < count; i++) {
            int status = sockets[i].revents ? proceed(call, &call->attempts.items[i]) : -1;
            if (status == 0)
                return &call->attempts.items[i];
            if (status == CHANNEL_REFUSED)
                deadline = MIN(deadline, clock_steady() + AFTER_REFUSAL);
        }
    }
    return NULL;
}

static void tell_failure(const struct call *call, const struct attempt *attempt, struct err *err)
{
    text_append(err->text, sizeof err->text, "%saggregator at %s:%d: %s", *err->text ? "; " : "",
                setup_aggregator(call->setup, attempt->channel.host), port_of(call),
                *attempt->err.text    ? attempt->err.text
                : attempt->said_hello ? "no answer in time"
                                      : strerror(ETIMEDOUT));
}

int channel_dial_others(struct channel *channel, const struct setup *setup, const char *node,
                        size_t except, struct err *err)
{
    if (!setup_aggregator(setup, 0))
        return err_set(err, "cannot tell where the aggregator is: %s", setup->slurm_error.text);
    /* Connects only once munged has answered, so that a frozen one holds no place in the queue. */
    CLEANUP(call_end) struct call call;
    call_begin(&call, setup, node);
    for (size_t host = 0; setup_aggregator(setup, host); host++) {
        struct attempt attempt = {{.fd = -1, .deadline = channel->deadline, .host = host},
                                  .due_at =
                                      clock_steady() + HEAD_START * (int64_t)call.attempts.count};
        if (host != except)
            vec_push(&call.attempts, attempt);
    }
    /* A node with no munged still calls, so that the aggregator can say what is wrong with it. */
    struct attempt *answered =
        call.credential || node ? await_answer(&call, channel->deadline) : NULL;
    if (!call.credential)
        return lacks_munged(&call, err);
    if (answered) {
        *channel = answered->channel;
        answered->channel.fd = -1;
        return 0;
    }
    bool refused = false;
    vec_each (attempt, &call.attempts)
        refused |= attempt->refused;
    *err->text = '\0';
    vec_each (attempt, &call.attempts) {
        if (refused && !attempt->refused)
            continue;
        tell_failure(&call, attempt, err);
        channel->try_again |= attempt->channel.try_again;
        channel->impostor |= attempt->channel.impostor;
    }
    return refused ? CHANNEL_REFUSED : -1;
}

int channel_dial(struct channel *channel, const struct setup *setup, const char *node,
                 struct err *err)
{
    return channel_dial_others(channel, setup, node, SIZE_MAX, err);
}
