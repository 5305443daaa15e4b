#include "cli/doctor/log_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/doctor/signatures.h"
#include "cli/doctor/stamp.h"
#include "cli/doctor/tally.h"
#include "common/text.h"

enum { MAX_EXAMPLE = 300, EXAMPLE_LEAD = 120, DIRECTORY_DEPTH = 2, WORD = 8 };
enum { GLANCE = 256, MAX_GLANCES = 10000 }; /* bytes of a line, lines of a log */

struct sightings {
    uint64_t lines;
    char *example; /* the first of them */
};

struct log_reader {
    char *name;
    bool is_log;
    int glances;
    struct stamp_reader stamps;
    struct tally *tallies[FAULT_COUNT];
    struct sightings *sightings; /* one for each signature */
    size_t unfinished_length;
    char unfinished[LOG_MAX_LINE]; /* a line whose end has not been fed yet */
    char line[LOG_MAX_LINE + 1];
};

struct log_reader *log_reader_new(void)
{
    struct log_reader *reader = xcalloc(1, sizeof *reader);
    reader->sightings = xcalloc(signature_count, sizeof *reader->sightings);
    return reader;
}

void log_reader_free(struct log_reader *reader)
{
    for (size_t i = 0; i < FAULT_COUNT; i++)
        tally_free(reader->tallies[i]);
    for (size_t i = 0; i < signature_count; i++)
        free(reader->sightings[i].example);
    free(reader->sightings);
    free(reader->name);
    free(reader);
}

static bool is_name_character(char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '-' ||
           c == '_' || c == '.';
}

/* Ends the text after the host list that it starts with. Returns whether that is a single name. */
static bool cut_host_list(char *text)
{
    char *end = text;
    while (is_name_character(*end))
        end++;
    const char *first_name_end = end;
    while (is_name_character(*end) || *end == '[' || *end == ']' || *end == ',')
        end++;
    while (end > text && (end[-1] == ',' || end[-1] == '.'))
        end--;
    *end = '\0';
    return end > text && end <= first_name_end && end - text < HOST_NAME_SIZE;
}

static void count_hosts(struct tally *tally, char *list, int64_t time)
{
    if (list && cut_host_list(list)) {
        tally_event(tally, list, time);
        return;
    }
    struct err ignored;
    AUTO_STRINGS struct strings names = {0};
    if (list && hostlist_count(list, &ignored) <= TALLY_MAX_NAMES)
        hostlist_expand(list, &names, &ignored);
    vec_each (name, &names)
        tally_event(tally, *name, time);
    if (!names.count)
        tally_event(tally, NULL, time);
}

/* The top of the path is most likely the mount point: "/groups/bio" of "/groups/bio/a/1.out". */
static void count_directory(struct tally *tally, char *path)
{
    char *end = path + 1;
    path[MIN(strcspn(path, ":"), HOST_NAME_SIZE)] = '\0';
    for (char *slash = path, depth = 0; depth < DIRECTORY_DEPTH && (slash = strchr(slash + 1, '/'));
         depth++)
        end = slash;
    *end = '\0';
    tally_place(tally, PLACE_DIRECTORY, path);
}

static void keep_example(struct log_reader *reader, const struct signature *signature,
                         const char *message, const char *match)
{
    struct sightings *sightings = &reader->sightings[signature - signatures];
    if (sightings->lines++)
        return;
    message += strspn(message, "] -");
    bool far = match - message > EXAMPLE_LEAD;
    AUTO_FREE char *excerpt = xstrndup(far ? match - EXAMPLE_LEAD : message, MAX_EXAMPLE);
    sightings->example = xformat("%s: %s%s", reader->name, far ? "..." : "", text_trim(excerpt));
}

/* At debug level, Slurm logs attempts that it will repeat. And a port scanner's bytes, which are no
 * credential at all, get messages that start like those for a dead munged or a wrong key. */
static bool is_harmless(const struct signature *signature, const char *after)
{
    if (signature->fault == FAULT_MUNGE_KEY &&
        (text_after(after, " format") || text_after(after, " version")))
        return true;
    if (signature->fault == FAULT_MUNGE_DOWN &&
        (text_after(after, "match armor") || text_after(after, "base64")))
        return true;
    return strstr(after, "(retrying ...)");
}

static void count_line(struct log_reader *reader, const struct signature *signature, char *match)
{
    char *after = match + strlen(signature->text), *hosts = NULL, writer[HOST_NAME_SIZE];
    if (signature->mark && (hosts = strstr(reader->line, signature->mark)))
        hosts += strlen(signature->mark);
    if ((signature->subject == SUBJECT_MARKED && !hosts) || is_harmless(signature, after))
        return;

    const char *message = NULL;
    int64_t time = stamp_time(&reader->stamps, reader->line, &message);
    keep_example(reader, signature, message, match);
    reader->is_log = true;
    struct tally **tally = &reader->tallies[signature->fault];
    if (!*tally)
        *tally = tally_new(signature->fault);

    if (signature->subject == SUBJECT_NEXT)
        hosts = after;
    bool about_writer = signature->subject == SUBJECT_WRITER || signature->subject == SUBJECT_PATH;
    if (about_writer && stamp_host(message, writer))
        hosts = writer;
    else if (about_writer)
        tally_place(*tally, PLACE_LOG, reader->name);
    if (signature->subject == SUBJECT_PATH)
        count_directory(*tally, after - 1);
    count_hosts(*tally, hosts, time);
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

/* Most lines match nothing, so lines are only looked for around a match. */
static void scan_lines(struct log_reader *reader, const char *next, const char *end)
{
    const char *match = NULL;
    for (const struct signature *found; (found = signature_search(next, end, &match));) {
        const char *start = last_line_start(next, match);
        next = first_line_end(match, end);
        const char *kept_end = start + MIN(next - start, LOG_MAX_LINE);
        if (match + strlen(found->text) > kept_end)
            continue;
        *(char *)mempcpy(reader->line, start, (size_t)(kept_end - start)) = '\0';
        count_line(reader, found, reader->line + (match - start));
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
        reader->is_log =
            text_after(reader->line, "slurm") || stamp_time(&reader->stamps, reader->line, &rest);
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
    xreplace(&reader->name, name);
    reader->stamps = (struct stamp_reader){written_by};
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
    for (size_t i = 0; i < FAULT_COUNT; i++)
        if (reader->tallies[i])
            tally_report(reader->tallies[i], report);
    for (size_t i = 0; i < signature_count; i++) {
        const struct sightings *seen = &reader->sightings[i];
        if (!seen->lines)
            continue;
        /* The lines about failed nodes are quoted once, although they may make two findings. */
        struct finding *finding =
            signatures[i].fault == FAULT_NODE_FAILURES ? report_find(report, FAULT_BURSTS) : NULL;
        finding_note(finding ?: report_find(report, signatures[i].fault), "%" PRIu64 " %s in %s",
                     seen->lines, seen->lines == 1 ? "line" : "lines like this one", seen->example);
    }
}
