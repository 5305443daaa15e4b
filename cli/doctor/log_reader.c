#include "cli/doctor/log_reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/doctor/log_lines.h"
#include "cli/doctor/signatures.h"
#include "cli/doctor/stamp.h"
#include "common/text.h"

enum { WORD = 8, BLOCK = 2 * WORD, LEVEL_LENGTH = sizeof "error: " - 1 };
enum { GLANCE = 256, MAX_GLANCES = 10000 }; /* bytes of a line, lines of a log */

struct log_reader {
    bool is_log;
    int glances;
    struct log_lines *lines;
    size_t unfinished_length;
    char unfinished[LOG_MAX_LINE]; /* a line whose end has not been fed yet */
    char line[LOG_MAX_LINE + 1];
};

struct log_reader *log_reader_new(void)
{
    struct log_reader *reader = xcalloc(1, sizeof *reader);
    reader->lines = log_lines_new();
    return reader;
}

void log_reader_free(struct log_reader *reader)
{
    log_lines_free(reader->lines);
    free(reader);
}

/* NUL counts, because a crash leaves a run of zeros in a log. */
static bool ends_line(char c)
{
    return (unsigned char)c <= '\r' && (c == '\n' || c == '\r' || c == '\0');
}

/* Whether any of eight bytes is CR or lower: only those borrow a top bit that they did not have. */
static bool may_end_line(const char *bytes)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return (word - ones * ('\r' + 1)) & ~word & ones * 0x80;
}

static const char *first_line_end(const char *start, const char *end)
{
    while (end - start >= WORD && !may_end_line(start))
        start += WORD;
    while (start < end && !ends_line(*start))
        start++;
    return start;
}

static const char *last_line_start(const char *start, const char *end)
{
    while (end - start >= WORD && !may_end_line(end - WORD))
        end -= WORD;
    while (end > start && !ends_line(end[-1]))
        end--;
    return end;
}

static bool is_level(const char *text)
{
    return memcmp(text, "error: ", LEVEL_LENGTH) == 0 || memcmp(text, "fatal: ", LEVEL_LENGTH) == 0;
}

/* Whether a level may start at any of BLOCK places: its first letter and its colon are there. */
static bool may_hold_level(const char *bytes)
{
    char first __attribute__((vector_size(BLOCK))), colon __attribute__((vector_size(BLOCK)));
    memcpy(&first, bytes, BLOCK);
    memcpy(&colon, bytes + strlen("error"), BLOCK);
    __auto_type hits = ((first == 'e') | (first == 'f')) & (colon == ':');
    uint64_t halves[2];
    memcpy(halves, &hits, BLOCK);
    return halves[0] | halves[1];
}

/* The first "error: " or "fatal: ", or end. They are too short to be signatures. */
static const char *next_level(const char *start, const char *end)
{
    while (end - start >= LEVEL_LENGTH) {
        while (end - start >= BLOCK + LEVEL_LENGTH && !may_hold_level(start))
            start += BLOCK;
        for (int i = 0; i < BLOCK && end - start >= LEVEL_LENGTH; i++, start++)
            if (is_level(start))
                return start;
    }
    return end;
}

/* Most lines match nothing, so lines are only looked for around a match. */
static void scan_lines(struct log_reader *reader, const char *next, const char *end)
{
    const char *known = signature_search(next, end), *level = next_level(next, end);
    while (known < end || level < end) {
        const char *start = last_line_start(next, MIN(known, level));
        next = first_line_end(MIN(known, level), end);
        ptrdiff_t length = MIN(next - start, LOG_MAX_LINE);
        *(char *)mempcpy(reader->line, start, (size_t)length) = '\0';
        char *from = reader->line + MIN(MAX(known - start - SIGNATURE_SLACK, 0), length);
        bool has_level = level - start + LEVEL_LENGTH <= length;
        reader->is_log |= log_lines_add(reader->lines, reader->line, from,
                                        has_level ? reader->line + (level - start) : NULL);
        if (known < next)
            known = signature_search(next, end);
        if (level < next)
            level = next_level(next, end);
    }
}

/* A log with no known message still has times, or at least the name of a daemon. */
static void glance(struct log_reader *reader, const char *start, const char *end)
{
    while (!reader->is_log && reader->glances < MAX_GLANCES) {
        while (start < end && ends_line(*start))
            start++;
        if (start == end)
            return;
        reader->glances++;
        const char *line_end = first_line_end(start, end), *rest = NULL;
        *(char *)mempcpy(reader->line, start, (size_t)MIN(line_end - start, GLANCE)) = '\0';
        reader->is_log = text_after(reader->line, "slurm") ||
                         stamp_time(&(struct stamp_reader){0}, reader->line, &rest);
        start = line_end;
    }
}

static void read_lines(struct log_reader *reader, const char *start, const char *end)
{
    glance(reader, start, end);
    scan_lines(reader, start, end);
}

static void extend_unfinished(struct log_reader *reader, const char *start, const char *end)
{
    size_t length = MIN((size_t)(end - start), LOG_MAX_LINE - reader->unfinished_length);
    memcpy(reader->unfinished + reader->unfinished_length, start, length);
    reader->unfinished_length += length;
}

static void finish_line(struct log_reader *reader)
{
    read_lines(reader, reader->unfinished, reader->unfinished + reader->unfinished_length);
    reader->unfinished_length = 0;
}

void log_reader_begin(struct log_reader *reader, const char *name, int64_t written_by)
{
    log_lines_begin(reader->lines, name, written_by);
    reader->is_log = false;
    reader->glances = 0;
}

void log_reader_feed(struct log_reader *reader, const char *bytes, size_t length)
{
    const char *end = bytes + length, *first_end = first_line_end(bytes, end);
    extend_unfinished(reader, bytes, first_end);
    if (first_end == end)
        return;
    finish_line(reader);
    const char *last_start = last_line_start(first_end, end);
    read_lines(reader, first_end, last_start);
    extend_unfinished(reader, last_start, end);
}

bool log_reader_end(struct log_reader *reader)
{
    finish_line(reader);
    return reader->is_log;
}

void log_reader_report(struct log_reader *reader, struct report *report)
{
    log_lines_report(reader->lines, report);
}
