#include "proto/link.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/channel.h"

struct queued_write {
    uv_write_t request;
    uint8_t *bytes;
};

static void closed(uv_handle_t *handle)
{
    struct link *link = (struct link *)handle;
    AUTO_FREE char *cause = link->cause;
    free(link->partial);
    sodium_memzero(&link->session, sizeof link->session);
    link->on_closed(link);
}

bool link_is_closing(const struct link *link)
{
    return uv_is_closing(&link->handle);
}

void link_close(struct link *link, const char *cause)
{
    if (link_is_closing(link))
        return;
    xreplace(&link->cause, cause);
    uv_close(&link->handle, closed);
}

static void deliver(struct link *link, const uint8_t *bytes, size_t size)
{
    if (link->on_frame) {
        link->on_frame(link, bytes, size);
        return;
    }
    struct err err;
    AUTO_MESSAGE Shealth__Envelope *envelope = session_open(&link->session, bytes, size, &err);
    if (envelope)
        link->on_message(link, envelope);
    else
        link_close(link, err.text);
}

/* Returns how many bytes made whole frames. */
static size_t deliver_frames(struct link *link, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    while (size - used >= FRAME_HEADER_SIZE && !link_is_closing(link)) {
        struct err err;
        ssize_t length = frame_length(bytes + used, link->frame_limit, &err);
        if (length < 0)
            link_close(link, err.text);
        if (length < 0 || size - used - FRAME_HEADER_SIZE < (size_t)length)
            break;
        deliver(link, bytes + used + FRAME_HEADER_SIZE, (size_t)length);
        used += FRAME_HEADER_SIZE + (size_t)length;
    }
    return used;
}

/* One buffer serves every link, so an idle connection holds none. */
static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle, (void)suggested;
    static char shared[65536];
    *buffer = uv_buf_init(shared, sizeof shared);
}

static void on_read(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer)
{
    struct link *link = (struct link *)stream;
    if (got < 0)
        link_close(link, got == UV_EOF ? NULL : uv_strerror((int)got));
    if (got <= 0)
        return;
    size_t size = link->partial_size + (size_t)got;
    link->partial = must(realloc(link->partial, size));
    memcpy(link->partial + link->partial_size, buffer->base, (size_t)got);
    size_t used = deliver_frames(link, link->partial, size);
    link->partial_size = size - used;
    if (!link->partial_size) {
        free(link->partial);
        link->partial = NULL;
    } else if (used) {
        memmove(link->partial, link->partial + used, link->partial_size);
    }
}

void link_start(struct link *link)
{
    int code = uv_read_start(&link->stream, lend_buffer, on_read);
    if (code < 0)
        link_close(link, uv_strerror(code));
}

static void on_written(uv_write_t *request, int code)
{
    struct queued_write *write = (struct queued_write *)request;
    if (code < 0)
        link_close((struct link *)request->handle, uv_strerror(code));
    free(write->bytes);
    free(write);
}

void link_send_frame(struct link *link, struct frame frame)
{
    struct queued_write *write = xcalloc(1, sizeof *write);
    uv_buf_t buffer = uv_buf_init((char *)frame.bytes, (unsigned)frame.size);
    write->bytes = frame.bytes;
    write->request.handle = &link->stream;
    int code = link_is_closing(link)
                   ? UV_EPIPE
                   : uv_write(&write->request, &link->stream, &buffer, 1, on_written);
    if (code < 0)
        on_written(&write->request, code);
}

void link_send(struct link *link, const Shealth__Envelope *envelope)
{
    link_send_frame(link, session_seal(&link->session, envelope));
}

/* The uid of whoever listens there, or -1. */
static uid_t holder_of(const struct sockaddr_un *address, socklen_t length)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return connect(fd, (const struct sockaddr *)address, length) < 0 ? (uid_t)-1
                                                                     : channel_local_peer(fd);
}

static int bind_local(int fd, const struct sockaddr_un *address, socklen_t length, struct err *err)
{
    uid_t holder = holder_of(address, length);
    if (holder != (uid_t)-1)
        return err_set(err, "uid %u holds it", holder);
    if (*address->sun_path)
        unlink(address->sun_path); /* an earlier agent's */
    return bind(fd, (const struct sockaddr *)address, length) < 0
               ? err_set(err, "%s", strerror(errno))
               : 0;
}

int link_listen_local(uv_pipe_t *server, const struct config *config, const char *node,
                      uv_connection_cb on_connection, struct err *err)
{
    struct sockaddr_un address;
    socklen_t length = channel_local_address(config, node, &address);
    const struct socket_name name = channel_local_name(&address);
    if (node && length >= sizeof address - 1)
        return err_set(err, "RunDir's name is too long to hold a socket");
    if (node)
        mkdir(config_text(config, "RunDir"), 0755);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (bind_local(fd, &address, length, err) < 0)
        return err_wrap(err, "cannot listen on %s", name.text);
    int code = uv_pipe_open(server, fd);
    if (code == 0) {
        fd = -1;
        code = uv_listen((uv_stream_t *)server, SOMAXCONN, on_connection);
    }
    return code < 0 ? err_set(err, "cannot listen on %s: %s", name.text, uv_strerror(code)) : 0;
}
