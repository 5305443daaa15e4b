#include "common/munged.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/clock.h"
#include "common/text.h"

int munged_is_listening(const char *socket_path, struct err *err)
{
    /* munged logs every empty connection. A socket of the wrong type never reaches it, yet the
     * kernel's refusal tells a live socket from one left behind. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, socket_path);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return 0;
    if (errno == ENOENT || errno == ECONNREFUSED)
        return err_set(err, "no munged listens on %s", socket_path);
    return 0;
}

pid_t munged_pid(const char *socket)
{
    AUTO_FREE char *path = xformat("%s.lock", socket);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct flock lock = {.l_type = F_WRLCK};
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

char *munged_default_socket(void)
{
    munge_ctx_t context = must(munge_ctx_create());
    char *built_in = NULL;
    munge_ctx_get(context, MUNGE_OPT_SOCKET, &built_in);
    char *socket = xstrdup(must(built_in));
    munge_ctx_destroy(context);
    return socket;
}

static munge_ctx_t context_for(const char *socket)
{
    munge_ctx_t context = must(munge_ctx_create());
    munge_ctx_set(context, MUNGE_OPT_SOCKET, socket);
    return context;
}

static void explain(munge_ctx_t context, munge_err_t code, struct err *err)
{
    const char *detail = munge_ctx_strerror(context);
    err_set(err, "%s", detail ? detail : munge_strerror(code));
}

char *munged_encode(const char *socket, int ttl, const void *payload, size_t length,
                    struct err *err)
{
    if (munged_is_listening(socket, err) < 0)
        return NULL;
    char *credential = NULL;
    munge_ctx_t context = context_for(socket);
    munge_ctx_set(context, MUNGE_OPT_TTL, ttl);
    munge_err_t code = munge_encode(&credential, context, payload, (int)length);
    if (code != EMUNGE_SUCCESS)
        explain(context, code, err);
    munge_ctx_destroy(context);
    return credential;
}

munge_err_t munged_decode(const char *socket, const char *credential, struct decoded *decoded,
                          struct err *err)
{
    *decoded = (struct decoded){.uid = (uid_t)-1};
    if (munged_is_listening(socket, err) < 0)
        return EMUNGE_SOCKET;
    int length = 0;
    munge_ctx_t context = context_for(socket);
    munge_err_t code =
        munge_decode(credential, context, &decoded->payload, &length, &decoded->uid, NULL);
    if (code != EMUNGE_SUCCESS)
        explain(context, code, err);
    time_t encoded_at = 0, decoded_at = 0;
    munge_ctx_get(context, MUNGE_OPT_ENCODE_TIME, &encoded_at);
    munge_ctx_get(context, MUNGE_OPT_DECODE_TIME, &decoded_at);
    munge_ctx_destroy(context);
    decoded->length = (size_t)length;
    decoded->skew = (encoded_at - decoded_at) * SECOND;
    return code;
}

int munged_round_trip(const char *socket, struct err *err)
{
    AUTO_FREE char *credential = munged_encode(socket, 0, NULL, 0, err);
    struct decoded decoded;
    if (!credential)
        return -1;
    return munged_decode(socket, credential, &decoded, err) == EMUNGE_SUCCESS ? 0 : -1;
}
