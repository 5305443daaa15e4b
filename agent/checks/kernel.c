/* Follows the kernel's log. A fatal event stays until a reboot or `shealth resume`; any other
 * warns for an hour. Patterns start at the start of a message, since users choose the names of
 * their processes and files, and the kernel quotes them. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/checks/checks.h"
#include "agent/checks/fault.h"
#include "agent/checks/latch.h"
#include "agent/sys/sysfs.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#define WARNING_LASTS HOUR
/* Not loop, optical or network devices, where a user's broken image is enough for an error. */
#define DISK "(sd|vd|xvd|nvme|md|dm-|mmcblk|pmem)[a-z0-9]+"

enum meaning { IGNORED, WARNING, FATAL, BY_KEY, BY_DISK, BY_XID };

/* The first that fits decides. */
static const struct rule {
    enum meaning meaning;
    const char *key;     /* holds the pattern if there is none here, else the site's choice */
    const char *summary; /* follows the text of the subject's group */
    const char *pattern;
    size_t subject;
} rules[] = {
    {IGNORED, "Ignore"},
    {FATAL, "Fatal", "kernel error"},
    {WARNING, "Warn", "kernel warning"},
    {BY_XID, "FatalXids", "",
     "^NVRM: Xid \\((PCI:)?[0-9A-Fa-f:.]{10,}( GPU-C?I:[0-9]+)*\\): ([0-9]+)", 3},
    {BY_KEY, "OnMachineCheck", "machine check",
     "^mce: (\\[Hardware Error\\]: CPU [0-9]+: Machine Check Exception|Uncorrected hardware memory)"
     "|^\\{[0-9]+\\}\\[Hardware Error\\]: event severity: fatal"
     "|^EDAC MC[0-9]+: [1-9][0-9]* UE .*on "},
    /* With no number, it is the firmware's record of what ended an earlier boot. */
    {WARNING, NULL, "machine check before boot", "^\\[Hardware Error\\]: event severity: fatal"},
    {WARNING, NULL, "corrected machine check", "^mce: \\[Hardware Error\\]: Machine check events"},
    {IGNORED, NULL, NULL, " error, dev .*:\\((DISCARD|WRITE_ZEROES|WRITE_SAME)\\)"},
    {BY_DISK, "OnIoError", " I/O error",
     "^(blk_update_request: |print_req_error: )?(I/O|critical medium) error, dev (" DISK "),", 3},
    {BY_KEY, "OnReadOnly", " read-only",
     "^(EXT[234]-fs|BTRFS [a-z]+) \\((device )?(" DISK ")[^)]*\\): "
     "(Remounting filesystem read-only|forced readonly)",
     3},
    {BY_KEY, "OnReadOnly", " shut down",
     "^XFS \\((" DISK ")\\): .*(Shutting down filesystem|has been shut down due to log error)", 1},
};

struct event {
    char summary[64], message[224];
    int64_t at; /* since boot */
};

struct memory {
    uint64_t next; /* the sequence number of the first record not yet read */
    struct event fatal, warning;
};

struct matcher {
    regex_t regexes[LENGTH(rules)];
    bool compiled[LENGTH(rules)], ready;
};

static void matcher_free(struct matcher *matcher)
{
    for (size_t i = 0; i < LENGTH(rules); i++)
        if (matcher->compiled[i])
            regfree(&matcher->regexes[i]);
}

static const struct rule *match(struct matcher *matcher, const struct check *check,
                                const char *message, char *subject, size_t size)
{
    for (size_t i = 0; i < LENGTH(rules) && !matcher->ready; i++) {
        const char *pattern = rules[i].pattern ?: check_text(check, rules[i].key);
        matcher->compiled[i] = pattern && regcomp(&matcher->regexes[i], pattern, REG_EXTENDED) == 0;
    }
    matcher->ready = true;
    for (size_t i = 0; i < LENGTH(rules); i++) {
        regmatch_t groups[4];
        size_t group = rules[i].subject;
        if (!matcher->compiled[i] ||
            regexec(&matcher->regexes[i], message, group ? group + 1 : 0, groups, 0) != 0)
            continue;
        if (group)
            text_format(subject, size, "%.*s", groups[group].rm_eo - groups[group].rm_so,
                        message + groups[group].rm_so);
        return &rules[i];
    }
    return NULL;
}

static bool lists_xid(const char *list, const char *xid)
{
    AUTO_STRINGS struct strings xids = {0};
    strings_split(&xids, list, ", ");
    return strings_have(&xids, xid);
}

/* A BMC's virtual drive or a USB stick, or one of several paths to a disk: if the last path fails,
 * the disk has an error of its own. */
static bool is_dispensable(const char *root, const char *disk)
{
    AUTO_STRINGS struct strings holders = {0};
    sysfs_list(&holders, "%s/sys/block/%s/holders/*/dm/uuid", root, disk);
    vec_each (holder, &holders) {
        char uuid[16];
        if (file_peek(uuid, sizeof uuid, "%s", *holder) && text_after(uuid, "mpath-"))
            return true;
    }
    return sysfs_number("%s/sys/block/%s/removable", root, disk) == 1;
}

static enum meaning meaning_of(const struct rule *rule, const struct probe *probe,
                               const char *subject)
{
    const struct check *check = probe->check;
    static const enum meaning by_action[] = {
        [ACTION_DRAIN] = FATAL, [ACTION_WARN] = WARNING, [ACTION_OFF] = IGNORED};
    if (rule->meaning == BY_XID)
        return lists_xid(check_text(check, rule->key), subject) ? FATAL : WARNING;
    if (rule->meaning != BY_KEY && rule->meaning != BY_DISK)
        return rule->meaning;
    enum meaning chosen = by_action[(int)check_value(check, rule->key)->number];
    bool spared =
        chosen == FATAL && rule->meaning == BY_DISK && is_dispensable(probe->root, subject);
    return spared ? WARNING : chosen;
}

static void note(const struct probe *probe, struct matcher *matcher, const char *message,
                 int64_t at)
{
    struct memory *memory = probe->memory;
    char subject[32] = "";
    const struct rule *rule = match(matcher, probe->check, message, subject, sizeof subject);
    enum meaning meaning = rule ? meaning_of(rule, probe, subject) : IGNORED;
    /* The first fatal event is the cause, and the rest its consequences. */
    if (meaning == IGNORED || (meaning == FATAL && *memory->fatal.summary))
        return;
    struct event *event = meaning == FATAL ? &memory->fatal : &memory->warning;
    text_format(event->summary, sizeof event->summary, "%s%s%s",
                rule->meaning == BY_XID ? "gpu Xid " : "", subject, rule->summary);
    text_copy(event->message, sizeof event->message, message);
    event->at = at;
}

/* The log cannot seek to a record, so a worker keeps its place from one probe to the next. */
static struct {
    FILE *file;
    uint64_t next;
    char buffer[16384]; /* a read must have room for a whole record */
} kept;

static FILE *open_log(const struct probe *probe, uint64_t next)
{
    if (kept.file && probe->resident && kept.next <= next)
        return kept.file;
    if (kept.file)
        fclose(kept.file);
    AUTO_FREE char *path = xformat("%s/dev/kmsg", probe->root);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    kept.next = 0;
    kept.file = fd < 0 ? NULL : must(fdopen(fd, "r"));
    if (kept.file)
        setvbuf(kept.file, kept.buffer, _IOFBF, sizeof kept.buffer);
    return kept.file;
}

/* A record is "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;MESSAGE", then indented lines. */
static void read_log(const struct probe *probe, FILE *log)
{
    struct memory *memory = probe->memory;
    CLEANUP(matcher_free) struct matcher matcher = {0};
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    for (;;) {
        clearerr(log);
        if (getline(&line, &room, log) < 0) {
            if (ferror(log) && errno == EPIPE) /* records were overwritten */
                continue;
            return;
        }
        char *field = strchr(line, ','), *message = strchr(line, ';');
        if (*line == ' ' || !field || !message)
            continue;
        uint64_t sequence = strtoull(field + 1, &field, 10);
        kept.next = sequence + 1;
        if (sequence >= memory->next && !probe->forget)
            note(probe, &matcher, text_trim(message + 1), strtoll(field + 1, NULL, 10) / 1000);
        memory->next = MAX(memory->next, kept.next);
    }
}

static void follow(const struct probe *probe, struct result *result)
{
    struct memory *memory = probe->memory;
    const struct event *fatal = &memory->fatal, *warning = &memory->warning;
    if (probe->forget)
        *memory = (struct memory){.next = memory->next};
    FILE *log = open_log(probe, memory->next);
    if (log)
        read_log(probe, log);
    else
        result_set(result, HEALTH_UNKNOWN, "kernel log not checked", "/dev/kmsg: %m");
    if (*fatal->summary)
        result_certain(result, fatal->summary, "%s", fatal->message);
    if (*warning->summary && sysfs_uptime(probe->root) - warning->at < WARNING_LASTS)
        result_set(result, HEALTH_WARN, warning->summary, "%s", warning->message);
    result_set(result, HEALTH_OK, "kernel log clean", "no fatal event");
}

static void probe_kernel(const struct probe *probe, struct result *result)
{
    latch_probe(probe, result, follow);
}

const struct prober kernel_prober = {
    .type = &check_kernel,
    .probe = probe_kernel,
    .memory_size = sizeof(struct memory),
    .before_jobs = true,
    .wake_file = "/dev/kmsg",
    .wake_events = POLLIN,
};
