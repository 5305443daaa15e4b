#include "cli/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/output.h"

enum { WATCH_SECONDS = 2, KEPT_AT_END = 2 }; /* lines: a map ends with its legend and its worst */

/* Returns what show printed, errors included, and sets its exit code. */
static char *capture(const struct invocation *invocation, command *show, int *code)
{
    char *frame = NULL;
    size_t size = 0;
    FILE *out = stdout, *errors = stderr;
    AUTO_FCLOSE FILE *memory = must(open_memstream(&frame, &size));
    stdout = stderr = memory;
    *code = show(invocation);
    stdout = out;
    stderr = errors;
    fclose_at(&memory);
    return frame;
}

/* A long line wraps; colours and UTF-8's later bytes take no room. */
static size_t rows_of(const char *line, size_t width)
{
    size_t cells = 0;
    for (; *line; line++)
        if (*line == '\033')
            line += strcspn(line + 1, "m") + (strchr(line, 'm') != NULL);
        else
            cells += (*line & 0xc0) != 0x80;
    return MAX((cells + width - 1) / width, 1);
}

/* What does not fit is left out of the middle, so that the summary does not scroll away. */
static void draw(const char *frame)
{
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, frame, "\n");
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    size_t width = output_width(), head = lines.count, rows = 1; /* the cursor's */
    size_t tail = head - MIN(head, KEPT_AT_END);
    vec_each (line, &lines)
        rows += rows_of(*line, width);
    if (size.ws_row && rows > size.ws_row)
        for (head = tail, rows++; head && rows > size.ws_row;)
            rows -= rows_of(lines.items[--head], width);
    fputs("\033[H\033[2J", stdout);
    for (size_t i = 0; i < lines.count; i++)
        if (i < head || i >= tail)
            puts(lines.items[i]);
        else if (i == head)
            printf("... %zu lines do not fit\n", tail - head);
}

int watch_or_show(const struct invocation *invocation, command *show)
{
    if (!invocation->watch)
        return show(invocation);
    for (bool first = true;; first = false) {
        int code = 0;
        AUTO_FREE char *frame = capture(invocation, show, &code);
        /* Later on, an aggregator that is restarting is an error for one frame only. */
        if (first && code) {
            fputs(frame, stderr);
            return code;
        }
        if (isatty(STDOUT_FILENO))
            draw(frame);
        else
            fputs(frame, code ? stderr : stdout);
        if (fflush(stdout) != 0)
            return EXIT_ERROR;
        sleep(WATCH_SECONDS);
    }
}
