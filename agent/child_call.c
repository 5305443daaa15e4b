#include "agent/child_call.h"

#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/daemon.h"
#include "common/process.h"

struct child_call {
    uv_poll_t poll;
    pid_t pid;
    int fd;
    child_job *done;
    void *owner;
};

union passed_fd {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static _Noreturn void run(int fd, child_job *job, void *owner, int64_t timeout)
{
    process_detach(fd);
    alarm((unsigned)(timeout / SECOND) + 1);
    struct child_answer answer = {.channel.fd = -1};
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

static void release(struct child_call *call)
{
    uv_close((uv_handle_t *)&call->poll, daemon_free_handle);
    close(call->fd);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct child_call *call = (struct child_call *)poll;
    struct child_answer answer;
    union passed_fd passed;
    struct msghdr message = {.msg_iov = &(struct iovec){&answer, sizeof answer},
                             .msg_iovlen = 1,
                             .msg_control = &passed,
                             .msg_controllen = sizeof passed};
    bool answered = recvmsg(call->fd, &message, MSG_CMSG_CLOEXEC) == sizeof answer;
    if (!answered)
        answer.status = err_set(&answer.err, "munged or the resolver did not answer in time");
    answer.channel.fd = -1;
    if (answered && CMSG_FIRSTHDR(&message))
        memcpy(&answer.channel.fd, CMSG_DATA(&passed.header), sizeof(int));
    release(call);
    call->done(call->owner, &answer);
}

struct child_call *child_call_start(uv_loop_t *loop, child_job *job, child_job *done, void *owner,
                                    int64_t timeout)
{
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid == 0)
        run(ends[1], job, owner, timeout);
    if (pid < 0) {
        struct child_answer answer = {.channel.fd = -1};
        answer.status = err_system(&answer.err, "cannot start a process");
        close_at(&ends[0]);
        close_at(&ends[1]);
        done(owner, &answer);
        return NULL;
    }
    close(ends[1]);
    struct child_call *call = xcalloc(1, sizeof *call);
    *call = (struct child_call){.pid = pid, .fd = ends[0], .done = done, .owner = owner};
    uv_poll_init(loop, &call->poll, call->fd);
    uv_poll_start(&call->poll, UV_READABLE, on_readable);
    return call;
}

void child_call_cancel(struct child_call *call)
{
    if (!call)
        return;
    kill(call->pid, SIGKILL);
    release(call);
}
