#include "aggregator/control/child.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/daemon.h"
#include "common/err.h"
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
    uv_process_t process;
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
    if (child->exit_code == EXIT_NOT_FOUND && strstr(said, "env: "))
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
    if (uv_is_active((uv_handle_t *)&child->process))
        uv_process_kill(&child->process, SIGKILL);
    close_once(&child->out.pipe);
    close_once(&child->errors.pipe);
}

static void on_deadline(uv_timer_t *timer)
{
    struct child *child = timer->data;
    AUTO_FREE char *cause = xformat("no answer in %s", units_duration(child->timeout).text);
    abandon(child, cause);
}

static void on_process_exit(uv_process_t *process, int64_t code, int signal_number)
{
    ((struct child *)process->data)->exit_code = signal_number ? 128 + signal_number : code;
    close_once(process);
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

static uv_stdio_container_t collect(struct child *child, struct output *output)
{
    uv_pipe_init(child->deadline.loop, &output->pipe, 0);
    output->pipe.data = child;
    output->text = xstrdup("");
    return (uv_stdio_container_t){UV_CREATE_PIPE | UV_WRITABLE_PIPE,
                                  {(uv_stream_t *)&output->pipe}};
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
    /* uv_spawn() waits for the exec, and Slurm's programs may be on a dead file server. */
    AUTO_STRINGS struct strings words = {0};
    strings_add(&words, "/usr/bin/env");
    while (*argv)
        strings_add(&words, *argv++);
    vec_push(&words, NULL);
    uv_stdio_container_t stdio[] = {
        {UV_IGNORE}, collect(child, &child->out), collect(child, &child->errors)};
    const uv_process_options_t options = {
        on_process_exit, words.items[0], words.items, environment, .stdio_count = LENGTH(stdio),
        .stdio = stdio};
    int code = uv_spawn(loop, &child->process, &options);
    child->process.data = child;
    if (code < 0) {
        abandon(child, uv_strerror(code));
        close_once(&child->process);
        return;
    }
    uv_read_start((uv_stream_t *)&child->out.pipe, lend_room, on_read);
    uv_read_start((uv_stream_t *)&child->errors.pipe, lend_room, on_read);
}

void child_kill_all(const char *cause)
{
    vec_each (child, &children)
        abandon(*child, cause);
}
