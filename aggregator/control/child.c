#include "aggregator/control/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/daemon.h"
#include "common/err.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

enum { READ_SIZE = 65536, MAX_OUTPUT = 256 << 20 }; /* 65,536 nodes print about 70 MB */

enum { EXIT_NOT_FOUND = 127 };

struct output {
    uv_pipe_t pipe;
    char *text;
    size_t length, room, filtered;
    child_filter *filter;
};

struct child {
    pid_t pid; /* 0 once it has ended */
    uv_signal_t ending;
    uv_timer_t deadline;
    struct output out, errors;
    int open_handles;
    char *name;
    int64_t timeout, exit_code;
    struct err failure; /* our own reason, which outranks what the program says */
    child_done *done;
    void *owner;
};

static VEC(struct child *) children;

static void describe_exit(struct child *child)
{
    char *said = text_trim(child->errors.text);
    char *last_line = strrchr(said, '\n');
    if (child->exit_code == EXIT_NOT_FOUND && !*said)
        err_set(&child->failure, "%s: not found on the aggregator's PATH", child->name);
    else if (*said)
        err_set(&child->failure, "%s: %s", child->name, last_line ? last_line + 1 : said);
    else
        err_set(&child->failure, "%s exited with status %d", child->name, (int)child->exit_code);
}

static void on_closed(uv_handle_t *handle)
{
    struct child *child = handle->data;
    if (--child->open_handles == 1) /* only the deadline is left */
        uv_close((uv_handle_t *)&child->deadline, on_closed);
    if (child->open_handles)
        return;
    vec_remove(&children, child);
    if (child->exit_code && !*child->failure.text)
        describe_exit(child);
    child->done(child->owner, child->out.text, *child->failure.text ? child->failure.text : NULL);
    free(child->out.text);
    free(child->errors.text);
    free(child->name);
    free(child);
}

static void close_once(void *handle)
{
    if (!uv_is_closing(handle))
        uv_close(handle, on_closed);
}

static void abandon(struct child *child, const char *cause)
{
    if (!*child->failure.text)
        err_set(&child->failure, "%s: %s", child->name, cause);
    if (child->pid > 0)
        kill(child->pid, SIGKILL);
    close_once(&child->out.pipe);
    close_once(&child->errors.pipe);
}

static void on_deadline(uv_timer_t *timer)
{
    struct child *child = timer->data;
    AUTO_FREE char *cause = xformat("no answer in %s", units_duration(child->timeout).text);
    abandon(child, cause);
}

static void on_any_ending(uv_signal_t *ending, int number)
{
    (void)number;
    struct child *child = ending->data;
    int status = 0;
    if (waitpid(child->pid, &status, WNOHANG) == 0)
        return;
    child->pid = 0;
    child->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    close_once(ending);
}

static void lend_room(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct output *output = (struct output *)handle;
    if (output->room <= output->length + READ_SIZE) {
        output->room = 2 * (output->length + READ_SIZE);
        output->text = must(realloc(output->text, output->room));
    }
    *buffer = uv_buf_init(output->text + output->length, READ_SIZE);
}

static void apply_filter(struct output *output)
{
    char *kept = output->text + output->filtered, *line = kept;
    for (char *end; (end = strchr(line, '\n')); line = end + 1)
        if (output->filter(line))
            kept = (char *)memmove(kept, line, (size_t)(end + 1 - line)) + (end + 1 - line);
    output->filtered = (size_t)(kept - output->text);
    memmove(kept, line, (size_t)(output->text + output->length + 1 - line));
    output->length -= (size_t)(line - kept);
}

static void on_read(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer)
{
    (void)buffer;
    struct output *output = (struct output *)stream;
    output->length += (size_t)MAX(got, 0);
    output->text[output->length] = '\0';
    if (output->filter)
        apply_filter(output);
    if (output->length > MAX_OUTPUT)
        abandon(stream->data, "too much output");
    else if (got < 0)
        close_once(stream);
}

/* Returns the end of the pipe that is the child's, or -1. */
static int collect(struct child *child, struct output *output)
{
    int ends[2];
    uv_pipe_init(child->deadline.loop, &output->pipe, 0);
    output->pipe.data = child;
    output->text = xstrdup("");
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    uv_pipe_open(&output->pipe, ends[0]);
    uv_read_start((uv_stream_t *)&output->pipe, lend_room, on_read);
    return ends[1];
}

/* A change must not reach Slurm long after it was decided, so the program ends with us, and at
 * its deadline even while we are frozen. */
static _Noreturn void become(const char *const *argv, char **environment, int64_t timeout, int out,
                             int errors)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm((unsigned)(timeout / SECOND) + 1);
    signal(SIGPIPE, SIG_DFL);
    process_unblock_signals();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    environ = environment ?: environ;
    execvp(argv[0], (char *const *)argv);
    if (errno != ENOENT)
        dprintf(STDERR_FILENO, "%m");
    _exit(EXIT_NOT_FOUND);
}

void child_run(uv_loop_t *loop, const char *const *argv, char **environment, int64_t timeout,
               child_filter *filter, child_done *done, void *owner)
{
    struct child *child = xcalloc(1, sizeof *child);
    *child = (struct child){.open_handles = 4,
                            .name = xstrdup(argv[0]),
                            .timeout = timeout,
                            .done = done,
                            .owner = owner};
    child->out.filter = filter;
    vec_push(&children, child);
    daemon_timer(loop, &child->deadline, child);
    daemon_after(&child->deadline, timeout, on_deadline);
    uv_signal_init(loop, &child->ending);
    child->ending.data = child;
    uv_signal_start(&child->ending, on_any_ending, SIGCHLD);
    AUTO_CLOSE int out = collect(child, &child->out), errors = collect(child, &child->errors);
    /* uv_spawn() would wait for the exec. That opens the program and closes the journal's files,
     * and either may be on a dead file server. */
    child->pid = out < 0 || errors < 0 ? -1 : fork();
    if (child->pid == 0)
        become(argv, environment, timeout, out, errors);
    if (child->pid < 0) {
        abandon(child, strerror(errno));
        close_once(&child->ending);
    }
}

void child_kill_all(const char *cause)
{
    vec_each (child, &children)
        abandon(*child, cause);
}
