#include "agent/errand.h"

#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/daemon.h"
#include "common/process.h"

struct errand {
    uv_poll_t poll;
    pid_t pid;
    int fd;
    errand_job *done;
    void *owner;
};

union passed_fd {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static _Noreturn void run(int fd, errand_job *job, void *owner, int64_t timeout)
{
    process_detach(fd);
    alarm((unsigned)(timeout / SECOND) + 1);
    struct errand_answer answer = {.channel.fd = -1};
    job(owner, &answer);
    union passed_fd passed = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
                                         .cmsg_level = SOL_SOCKET,
                                         .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&passed.header), &answer.channel.fd, sizeof(int));
    bool passes = answer.status == 0 && answer.channel.fd >= 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&answer, sizeof answer},
                             .msg_iovlen = 1,
                             .msg_control = passes ? &passed : NULL,
                             .msg_controllen = passes ? sizeof passed : 0};
    _exit(sendmsg(fd, &message, 0) < 0);
}

static void release(struct errand *errand)
{
    uv_close((uv_handle_t *)&errand->poll, daemon_free_handle);
    close(errand->fd);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct errand *errand = (struct errand *)poll;
    struct errand_answer answer;
    union passed_fd passed;
    struct msghdr message = {.msg_iov = &(struct iovec){&answer, sizeof answer},
                             .msg_iovlen = 1,
                             .msg_control = &passed,
                             .msg_controllen = sizeof passed};
    bool answered = recvmsg(errand->fd, &message, MSG_CMSG_CLOEXEC) == sizeof answer;
    if (!answered)
        answer.status = err_set(&answer.err, "munged or the resolver did not answer in time");
    answer.channel.fd = -1;
    if (answered && CMSG_FIRSTHDR(&message))
        memcpy(&answer.channel.fd, CMSG_DATA(&passed.header), sizeof(int));
    release(errand);
    errand->done(errand->owner, &answer);
}

struct errand *errand_start(uv_loop_t *loop, errand_job *job, errand_job *done, void *owner,
                            int64_t timeout)
{
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid == 0)
        run(ends[1], job, owner, timeout);
    if (pid < 0) {
        struct errand_answer answer = {.channel.fd = -1};
        answer.status = err_system(&answer.err, "cannot start a process");
        close_at(&ends[0]);
        close_at(&ends[1]);
        done(owner, &answer);
        return NULL;
    }
    close(ends[1]);
    struct errand *errand = xcalloc(1, sizeof *errand);
    *errand = (struct errand){.pid = pid, .fd = ends[0], .done = done, .owner = owner};
    uv_poll_init(loop, &errand->poll, errand->fd);
    uv_poll_start(&errand->poll, UV_READABLE, on_readable);
    return errand;
}

void errand_cancel(struct errand *errand)
{
    if (!errand)
        return;
    kill(errand->pid, SIGKILL);
    release(errand);
}
