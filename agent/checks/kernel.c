/* Follows the kernel's log. A fatal event stays until a reboot or `shealth resume`; any other
 * warns for an hour. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/checks/fault.h"
#include "agent/checks/kernel_messages.h"
#include "agent/checks/latch.h"
#include "agent/sys/sysfs.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#define WARNING_LASTS HOUR

struct event {
    char summary[64], message[224];
    int64_t at; /* since boot */
};

/* An upgraded agent reads what the old one has saved, so this layout must stay. */
struct memory {
    uint64_t next; /* the sequence number of the first record not yet read */
    struct event fatal, warning;
};

/* The kernel writes a backslash, and any byte that is not printable ASCII, as \xNN. */
static char *unescape(char *message)
{
    char *out = message;
    for (char *in = message; *in;) {
        if (!text_after(in, "\\x") || strspn(in + 2, "0123456789abcdef") < 2) {
            *out++ = *in++;
            continue;
        }
        char byte = (char)strtol((char[]){in[2], in[3], '\0'}, NULL, 16);
        in += 4;
        if (byte == '\\' && text_after(in, "x0a")) /* a line break that was escaped twice */
            *--in = byte;
        else
            *out++ = (char)(byte == '\n' || !byte ? ' ' : byte);
    }
    *out = '\0';
    return message;
}

static void note(const struct probe *probe, const struct kernel_rules *rules, const char *message,
                 int64_t at)
{
    struct memory *memory = probe->memory;
    struct event event = {.at = at};
    enum health health =
        kernel_rules_judge(rules, probe, message, event.summary, sizeof event.summary);
    text_copy(event.message, sizeof event.message, message);
    if (health == HEALTH_WARN)
        memory->warning = event;
    else if (health == HEALTH_FAIL && !*memory->fatal.summary) /* the rest are its consequences */
        memory->fatal = event;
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
    CLEANUP(kernel_rules_free_at) struct kernel_rules *rules = NULL;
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
        if (sequence >= memory->next && !probe->forget) {
            rules = rules ?: kernel_rules_compile(probe->check);
            note(probe, rules, text_trim(unescape(message + 1)),
                 strtoll(field + 1, NULL, 10) / 1000);
        }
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

/* A check with no memory, such as one that was renamed, starts where the node's events were last
 * forgotten. The file holds the boot id and that sequence number. */
static void probe_kernel(const struct probe *probe, struct result *result)
{
    struct memory *memory = probe->memory;
    if ((memory->next && !probe->forget) || probe->dry_run) {
        latch_probe(probe, result, follow);
        return;
    }
    char boot_id[40], mark[80] = "";
    file_peek(boot_id, sizeof boot_id, "%s/proc/sys/kernel/random/boot_id", probe->root);
    AUTO_CLOSE int fd = latch_open(probe->setup, "kernel-forgotten", "");
    if (!memory->next && pread(fd, mark, sizeof mark - 1, 0) > 0 && text_after(mark, boot_id))
        memory->next = strtoull(text_after(mark, boot_id), NULL, 10);
    latch_probe(probe, result, follow);
    if (probe->forget)
        dprintf(fd, "%s %20" PRIu64 "\n", boot_id, memory->next);
}

const struct prober kernel_prober = {
    .type = &check_kernel,
    .probe = probe_kernel,
    .latches = true,
    .memory_size = sizeof(struct memory),
    .before_jobs = true,
    .wake_file = "/dev/kmsg",
    .wake_events = POLLIN,
};
