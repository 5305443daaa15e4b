#include "cli/doctor/log_files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/doctor/log_reader.h"
#include "common/text.h"
#include "common/units.h"

enum { CHUNK = 128 << 10, BAR_WIDTH = 30, REDRAW_MS = 200 };

struct progress {
    bool wanted, drawn;
    int64_t next_draw;
    double done, total; /* total is 0 if a pipe is among the files */
};

static double total_size(char *const *paths, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        int code = text_is(paths[i], "-") ? fstat(STDIN_FILENO, &status) : stat(paths[i], &status);
        if (code < 0 || !S_ISREG(status.st_mode))
            return 0;
        total += (double)status.st_size;
    }
    return total;
}

static void progress_advance(struct progress *progress, size_t bytes)
{
    progress->done += (double)bytes;
    if (!progress->wanted || clock_steady() < progress->next_draw)
        return;
    progress->next_draw = clock_steady() + REDRAW_MS;
    progress->drawn = true;
    char bar[BAR_WIDTH + 1] = "";
    if (progress->total > 0) {
        memset(bar, '#', (size_t)(BAR_WIDTH * MIN(progress->done / progress->total, 1)));
        fprintf(stderr, "\r[%-*s] %s of %s\033[K", BAR_WIDTH, bar, units_bytes(progress->done).text,
                units_bytes(progress->total).text);
    } else {
        fprintf(stderr, "\r%s read\033[K", units_bytes(progress->done).text);
    }
}

/* Read as they are, these would pass for logs with nothing wrong. */
static int refuse_encoded(const char *name, const char *start, size_t length, struct err *err)
{
    static const struct {
        const char *magic, *kind, *decoder;
    } encodings[] = {
        {"\x1f\x8b", "compressed", "zcat"},
        {"\xfd\x37zXZ", "compressed", "xzcat"},
        {"\x28\xb5\x2f\xfd", "compressed", "zstdcat"},
        {"BZh", "compressed", "bzcat"},
        {"\xff\xfe", "UTF-16", "iconv -f UTF-16 -t UTF-8"},
        {"\xfe\xff", "UTF-16", "iconv -f UTF-16 -t UTF-8"},
        {"LPKSHHRH", "a journal", "journalctl --file"},
    };
    for (size_t i = 0; i < LENGTH(encodings); i++) {
        size_t size = strlen(encodings[i].magic);
        if (length >= size && memcmp(start, encodings[i].magic, size) == 0)
            return err_set(err, "%s is %s; use '%s FILE | shealth doctor --log -'", name,
                           encodings[i].kind, encodings[i].decoder);
    }
    return 0;
}

static int read_log(struct log_reader *reader, const char *path, struct progress *progress,
                    struct report *report, struct err *err)
{
    bool piped = text_is(path, "-");
    const char *name = piped ? "standard input" : path;
    AUTO_CLOSE int fd = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return err_system(err, "cannot read %s", name);
    log_reader_begin(reader, name,
                     S_ISREG(status.st_mode) ? status.st_mtime * SECOND : clock_wall());

    AUTO_FREE char *chunk = xcalloc(CHUNK, 1);
    bool empty = true;
    for (ssize_t got; (got = read(fd, chunk, CHUNK)) != 0; empty = false) {
        if (got < 0)
            return err_system(err, "cannot read %s", name);
        if (empty && refuse_encoded(name, chunk, (size_t)got, err) < 0)
            return -1;
        log_reader_feed(reader, chunk, (size_t)got);
        progress_advance(progress, (size_t)got);
    }
    if (!log_reader_end(reader) && !empty)
        report_note(report, FAULT_CANNOT_TELL,
                    "%s does not look like a log: no times, and no known message", name);
    return 0;
}

int log_files_read(char *const *paths, size_t count, struct report *report, struct err *err)
{
    struct progress progress = {.wanted = isatty(STDERR_FILENO) && !text_is(getenv("TERM"), "dumb"),
                                .next_draw = clock_steady() + REDRAW_MS,
                                .total = total_size(paths, count)};
    struct log_reader *reader = log_reader_new();
    int code = 0;
    for (size_t i = 0; i < count && code == 0; i++)
        code = read_log(reader, paths[i], &progress, report, err);
    if (progress.drawn)
        fputs("\r\033[K", stderr);
    log_reader_report(reader, report);
    log_reader_free(reader);
    if (progress.done == 0)
        report_note(report, FAULT_CANNOT_TELL, "there was nothing to read");
    vec_push(&report->examined, xformat("%s in %zu log%s", units_bytes(progress.done).text, count,
                                        text_plural(count)));
    return code;
}
