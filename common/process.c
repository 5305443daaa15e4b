#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"

enum { REAP_WAIT_MS = 200, EXIT_POLL_MS = 10 };

static void close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    /* Kernels before 5.9. */
    for (long fd = first, limit = MIN(sysconf(_SC_OPEN_MAX), 65536); fd < limit; fd++)
        close((int)fd);
}

void process_unblock_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void shed_inheritance(int last_kept)
{
    static const int handled[] = {SIGHUP, SIGINT, SIGTERM, SIGCHLD};
    for (size_t i = 0; i < LENGTH(handled); i++)
        signal(handled[i], SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    process_unblock_signals();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_from(last_kept + 1);
}

void process_detach(int keep)
{
    /* After every fork libuv closes two descriptors that it opened before keep, whatever has their
     * numbers by then. So the numbers stay taken, and no pipe of ours gets one. */
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd < keep; fd++)
        dup2(null, fd);
    shed_inheritance(keep);
}

void process_reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

static bool readable_within(int fd, int64_t timeout)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    return poll(&wanted, 1, (int)MAX(MIN(timeout, DAY), 0)) > 0;
}

static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

/* A process stuck in the kernel outlives SIGKILL, so this wait has a deadline too. */
static int reap(pid_t pid)
{
    int status = SIGKILL;
    for (int waited = 0; waitpid(pid, &status, WNOHANG) == 0 && waited < REAP_WAIT_MS; waited++)
        poll(NULL, 0, 1);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static _Noreturn void become(const struct process *process, int output, int *start_error)
{
    int null = open("/dev/null", O_RDWR);
    setpgid(0, 0);
    dup2(null, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(process->drop_stderr ? null : output, STDERR_FILENO);
    if (!process->prepare || process->prepare(process->argument) == 0) {
        shed_inheritance(STDERR_FILENO);
        signal(SIGPIPE, SIG_DFL);
        execve(process->argv[0], (char *const *)process->argv, (char *const *)process->environment);
    }
    *start_error = errno;
    _exit(127);
}

/* Reads until the child has ended and the pipe is empty; a daemon that it left behind may hold
 * the pipe open for ever. Returns whether that happened in time. */
static bool collect(pid_t pid, int *fd, const struct process *process, FILE *output)
{
    size_t room = process->output_limit;
    for (int64_t deadline = clock_steady() + process->timeout; clock_steady() < deadline;) {
        bool ended = has_ended(pid);
        if (readable_within(*fd, ended ? 0 : *fd < 0 ? 1 : EXIT_POLL_MS)) {
            char chunk[16384];
            ssize_t got = read(*fd, chunk, sizeof chunk);
            if (got > 0)
                room -= fwrite(chunk, 1, MIN((size_t)got, room), output);
            else
                close_at(fd);
        } else if (ended) {
            return true;
        }
    }
    return has_ended(pid);
}

void *process_shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return must(memory == MAP_FAILED ? NULL : memory);
}

int process_run(const struct process *process, struct process_outcome *outcome, struct err *err)
{
    *outcome = (struct process_outcome){0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return err_system(err, "cannot run %s", process->argv[0]);
    AUTO_CLOSE int reader = ends[0];
    int *start_error = process_shared_memory(sizeof *start_error);
    pid_t pid = fork();
    if (pid == 0)
        become(process, ends[1], start_error);
    int code = pid < 0 ? errno : 0;
    close(ends[1]);
    if (pid > 0) {
        size_t size = 0;
        FILE *output = must(open_memstream(&outcome->output, &size));
        setpgid(pid, pid);
        outcome->timed_out = !collect(pid, &reader, process, output);
        fclose(output);
        kill(-pid, SIGKILL);
        outcome->exit_code = reap(pid);
        code = *start_error;
    }
    munmap(start_error, sizeof *start_error);
    if (!code)
        return 0;
    xreplace(&outcome->output, NULL);
    errno = code;
    return err_system(err, "cannot run %s", process->argv[0]);
}

bool process_call(void (*function)(void *data), void *data, size_t size, int64_t timeout)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    AUTO_CLOSE int reader = ends[0];
    void *copy = memcpy(process_shared_memory(size), data, size);
    pid_t pid = fork();
    if (pid == 0) {
        process_detach(ends[1]);
        function(copy);
        _exit(write(ends[1], "", 1) == 1 ? 0 : 1);
    }
    close(ends[1]);
    char done = 0;
    bool returned = pid > 0 && readable_within(reader, timeout) && read(reader, &done, 1) == 1;
    if (returned) {
        memcpy(data, copy, size);
        waitpid(pid, NULL, 0);
    } else if (pid > 0) {
        kill(pid, SIGKILL);
        reap(pid);
    }
    munmap(copy, size);
    return returned;
}
