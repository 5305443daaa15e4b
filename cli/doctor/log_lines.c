#include "cli/doctor/log_lines.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/doctor/signatures.h"
#include "cli/doctor/stamp.h"
#include "cli/doctor/tally.h"
#include "cli/doctor/variety.h"
#include "common/text.h"

enum { MAX_EXAMPLE = 300, EXAMPLE_LEAD = 120, DIRECTORY_DEPTH = 2 };
/* A failure passes up through Slurm's layers, and each logs an error of its own. */
enum { MAX_ECHOES = 8, DEATHS_SHOWN = 5, UNKNOWN_SHOWN = 3 };
#define ECHO_TIME (30 * SECOND)

struct sightings {
    uint64_t lines;
    char *example; /* the first of them */
};

struct line {
    char *text;
    const char *message; /* what follows the time */
    const char *focus;   /* the signature, or else the level */
    int64_t time;
    bool is_error;
};

/* The last line of some kind. */
struct recent {
    bool seen;
    int64_t time;
    uint64_t errors; /* in the log until then */
    uint64_t writer;
};

struct log_lines {
    char *name;
    struct stamp_reader stamps;
    struct tally *tallies[FAULT_COUNT];
    struct sightings *sightings; /* one for each signature */
    struct variety unknown;
    struct {
        struct tally *tally;
        struct variety words;
    } deaths[FAULT_COUNT]; /* by their cause */

    uint64_t errors;
    struct recent known, killer, death;
    enum fault killer_fault;
    struct unexplained {
        struct recent when;
        char text[MAX_EXAMPLE];
    } unexplained[MAX_ECHOES]; /* a ring of the last errors, where they were unknown */
};

struct log_lines *log_lines_new(void)
{
    struct log_lines *lines = xcalloc(1, sizeof *lines);
    lines->sightings = xcalloc(signature_count, sizeof *lines->sightings);
    return lines;
}

void log_lines_free(struct log_lines *lines)
{
    for (size_t i = 0; i < FAULT_COUNT; i++) {
        tally_free(lines->tallies[i]);
        tally_free(lines->deaths[i].tally);
        variety_free(&lines->deaths[i].words);
    }
    for (size_t i = 0; i < signature_count; i++)
        free(lines->sightings[i].example);
    variety_free(&lines->unknown);
    free(lines->sightings);
    free(lines->name);
    free(lines);
}

static void forget_errors(struct log_lines *lines)
{
    lines->known = lines->killer = (struct recent){0};
    for (size_t i = 0; i < MAX_ECHOES; i++)
        lines->unexplained[i].when.seen = false;
}

void log_lines_begin(struct log_lines *lines, const char *name, int64_t written_by)
{
    xreplace(&lines->name, name);
    lines->stamps = (struct stamp_reader){written_by};
    lines->death = (struct recent){0};
    forget_errors(lines);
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
    if (!list || cut_host_list(list))
        tally_event(tally, list, time);
    else
        tally_events(tally, list, time);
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

static void count_writer(const struct log_lines *lines, struct tally *tally,
                         const struct line *line)
{
    char writer[HOST_NAME_SIZE];
    bool named = stamp_host(line->message, writer);
    if (!named)
        tally_place(tally, PLACE_LOG, lines->name);
    count_hosts(tally, named ? writer : NULL, line->time);
}

static void quote(const struct log_lines *lines, const struct line *line, char *example,
                  size_t size)
{
    const char *message = line->message + strspn(line->message, "] -");
    bool far = line->focus - message > EXAMPLE_LEAD;
    text_format(example, size, "%s: %s%.*s", lines->name, far ? "..." : "", MAX_EXAMPLE,
                far ? line->focus - EXAMPLE_LEAD : message);
    text_trim(example);
}

static void count_known(struct log_lines *lines, const struct signature *signature,
                        const struct line *line)
{
    struct sightings *sightings = &lines->sightings[signature - signatures];
    if (!sightings->lines++) {
        char example[2 * MAX_EXAMPLE];
        quote(lines, line, example, sizeof example);
        sightings->example = xstrdup(example);
    }
    struct tally **tally = &lines->tallies[signature->fault];
    if (!*tally)
        *tally = tally_new(signature->fault);

    if (signature->subject == SUBJECT_WRITER) {
        count_writer(lines, *tally, line);
        return;
    }
    char *after = line->text + (line->focus - line->text) + strlen(signature->text);
    char *marked = signature->mark ? strstr(line->text, signature->mark) : NULL;
    if (signature->subject == SUBJECT_PATH) {
        count_writer(lines, *tally, line);
        count_directory(*tally, after - 1);
    } else if (signature->subject == SUBJECT_NEXT) {
        count_hosts(*tally, after, line->time);
    } else {
        count_hosts(*tally, marked ? marked + strlen(signature->mark) : NULL, line->time);
    }
}

/* In a log that many hosts share, one's error does not explain another's. */
static struct recent as_recent(const struct log_lines *lines, const struct line *line)
{
    char writer[HOST_NAME_SIZE];
    return (struct recent){true, line->time, lines->errors,
                           stamp_host(line->message, writer) ? text_hash(0, writer) : 0};
}

static bool follows(const struct recent *now, const struct recent *before)
{
    return before->seen && now->writer == before->writer &&
           now->errors - before->errors <= MAX_ECHOES &&
           (!now->time || !before->time || imaxabs(now->time - before->time) <= ECHO_TIME);
}

/* The cause of a death whose own line has no signature. */
static enum fault guess_cause(struct log_lines *lines, const struct line *line,
                              const struct recent *now)
{
    if (follows(now, &lines->killer))
        return lines->killer_fault;
    const struct signature *best = signature_of_last_words(line->focus);
    struct line source = *line;
    for (struct unexplained *error = lines->unexplained; error < lines->unexplained + MAX_ECHOES;
         error++) {
        const struct signature *topic =
            follows(now, &error->when) ? signature_of_last_words(error->text) : NULL;
        if (topic && (!best || topic < best)) {
            best = topic;
            source = (struct line){error->text, error->text, error->text, error->when.time};
        }
    }
    if (best)
        count_known(lines, best, &source);
    return best ? best->fault : FAULT_NONE;
}

static const char *first_unexplained(const struct log_lines *lines, const struct recent *now)
{
    for (size_t i = 0; i < MAX_ECHOES; i++) {
        const struct unexplained *error = &lines->unexplained[(now->errors + i) % MAX_ECHOES];
        if (follows(now, &error->when))
            return error->text;
    }
    return NULL;
}

static void count_death(struct log_lines *lines, enum fault cause, const struct line *line,
                        const struct recent *now)
{
    /* systemd and the kernel report the death that the daemon has just reported itself. */
    if (!line->is_error && follows(now, &lines->death))
        return;
    cause = cause ?: guess_cause(lines, line, now);
    __auto_type deaths = &lines->deaths[cause];
    if (!deaths->tally)
        deaths->tally = tally_new(FAULT_DIED);
    count_writer(lines, deaths->tally, line);
    char example[3 * MAX_EXAMPLE];
    quote(lines, line, example, sizeof example);
    if (!cause && first_unexplained(lines, now))
        text_append(example, sizeof example, " (after %s)", first_unexplained(lines, now));
    variety_add(&deaths->words, line->focus, example);
    lines->death = *now;
    forget_errors(lines);
}

static void count_unknown(struct log_lines *lines, const struct line *line,
                          const struct recent *now)
{
    struct unexplained *error = &lines->unexplained[now->errors % MAX_ECHOES];
    error->when = *now;
    text_copy(error->text, sizeof error->text, line->focus);
    if (!follows(now, &lines->known))
        variety_add(&lines->unknown, line->focus, line->focus);
}

enum author { BY_OTHERS, BY_COMMAND, BY_DAEMON };

/* What stands before the level: nothing, "[7.batch]", "n1 slurmd[9]:", "srun:", or any text. */
static enum author author_of(const char *message, const char *level)
{
    const char *end = level;
    while (end > message && end[-1] == ' ')
        end--;
    const char *word = end;
    while (word > message && word[-1] != ' ')
        word--;
    if (word == end || end[-1] == ']')
        return BY_DAEMON;
    if (end[-1] != ':')
        return BY_OTHERS;
    static const char *const commands[] = {"srun",   "sbatch", "salloc",  "sinfo",
                                           "squeue", "sacct",  "scontrol"};
    for (size_t i = 0; i < LENGTH(commands); i++)
        if (text_after(word, commands[i]))
            return BY_COMMAND;
    const char *name = memmem(word, (size_t)(end - word), "slurm", strlen("slurm"));
    return (name && (name == word || !islower((unsigned char)name[-1]))) ||
                   text_after(word, "sackd")
               ? BY_DAEMON
               : BY_OTHERS;
}

bool log_lines_add(struct log_lines *lines, char *text, const char *from, const char *level)
{
    struct line line = {text};
    line.time = stamp_time(&lines->stamps, text, &line.message);
    enum author author = level ? author_of(MIN(line.message, level), level) : BY_OTHERS;
    line.is_error = author != BY_OTHERS;
    const struct signature *signature = signature_of_line(text, line.is_error, &from);
    enum fault fault = signature ? signature->fault : FAULT_NONE;
    if (!fault && (signature || !line.is_error))
        return false;
    line.focus = signature ? from : level;
    /* The commonest lines by far are slurmctld's about nodes and jobs, which need no context. */
    if (!line.is_error && signature->subject != SUBJECT_WRITER) {
        count_known(lines, signature, &line);
        return true;
    }

    lines->errors += line.is_error;
    struct recent now = as_recent(lines, &line);
    bool is_death = fault == FAULT_DIED || (author == BY_DAEMON && *level == 'f') ||
                    (fault == FAULT_OUT_OF_MEMORY && !line.is_error);
    bool is_echo = signature && signature->reach == IN_FIRST_ERROR && follows(&now, &lines->killer);
    enum fault cause = is_echo || fault == FAULT_DIED ? FAULT_NONE : fault;
    if (is_death)
        count_death(lines, cause, &line, &now);
    else if (!signature)
        count_unknown(lines, &line, &now);
    if (!cause)
        return true;
    count_known(lines, signature, &line);
    lines->known = now;
    if (faults[cause].can_kill && !is_death) {
        lines->killer = now;
        lines->killer_fault = cause;
    }
    return true;
}

static void report_deaths(struct log_lines *lines, enum fault cause, struct report *report)
{
    tally_report(lines->deaths[cause].tally, report);
    struct finding *finding = report->findings.items[report->findings.count - 1];
    finding->cause = report_find(report, cause);
    AUTO_STRINGS struct strings words = {0};
    variety_describe(&lines->deaths[cause].words, DEATHS_SHOWN, " in ", &words);
    vec_each (each, &words)
        finding_note(finding, "%s", *each);
}

void log_lines_report(struct log_lines *lines, struct report *report)
{
    for (size_t i = 0; i < FAULT_COUNT; i++)
        if (lines->tallies[i])
            tally_report(lines->tallies[i], report);
    for (size_t i = 0; i < signature_count; i++) {
        const struct sightings *seen = &lines->sightings[i];
        if (!seen->lines)
            continue;
        /* The lines about failed nodes are quoted once, although they may make two findings. */
        struct finding *finding =
            signatures[i].fault == FAULT_NODE_FAILURES ? report_find(report, FAULT_BURSTS) : NULL;
        finding_note(finding ?: report_find(report, signatures[i].fault), "%" PRIu64 " %s in %s",
                     seen->lines, seen->lines == 1 ? "line" : "lines like this one", seen->example);
    }
    for (enum fault cause = 0; cause < FAULT_COUNT; cause++)
        if (lines->deaths[cause].tally)
            report_deaths(lines, cause, report);
    AUTO_STRINGS struct strings unknown = {0};
    variety_describe(&lines->unknown, UNKNOWN_SHOWN, " that doctor does not know: ", &unknown);
    vec_each (each, &unknown)
        report_skip(report, "%s", *each);
}
