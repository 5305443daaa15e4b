#include "agent/checks/slurmd_log.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "common/trust.h"

enum { TAIL_SIZE = 16384 };

struct search {
    const struct probe *probe;
    char error[DETAIL_SIZE];
};

/* Job steps write to the same file, after "[TIME] [JOB.STEP]". */
static bool says_nothing(const char *line)
{
    return strstr(line, "] [") || strstr(line, " slurmstepd[") || strstr(line, " debug") ||
           strstr(line, "slurmd initialization failed");
}

/* An error that slurmd outlived is not why it is down. */
static void take_final_error(struct search *search, const char *log)
{
    AUTO_STRINGS struct strings lines = {0};
    strings_split(&lines, log, "\r\n");
    for (size_t i = lines.count; i-- > 0;) {
        const char *error = strstr(lines.items[i], "fatal: ") ?: strstr(lines.items[i], "error: ");
        if (says_nothing(lines.items[i]))
            continue;
        text_copy(search->error, sizeof search->error, error ?: "");
        return;
    }
}

static void search_file(void *data)
{
    struct search *search = data;
    const struct setup *setup = search->probe->setup;
    AUTO_FREE char *path = slurm_conf_node_path(&setup->slurm, &setup->node, "SlurmdLogFile", "");
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    char tail[TAIL_SIZE + 1] = "";
    off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    if (size > 0 && pread(fd, tail, TAIL_SIZE, MAX(size - TAIL_SIZE, 0)) > 0)
        take_final_error(search, tail);
}

/* A slurmd that cannot read its configuration never opens its log file. The journal may not know
 * the unit of a process that has ended at once. */
static void search_journal(struct search *search, int64_t timeout)
{
    struct err ignored;
    AUTO_FREE char *journalctl = file_find_program("journalctl");
    if (!journalctl || access("/run/systemd/system", F_OK) < 0 ||
        trust_path(journalctl, &ignored) < 0)
        return;
    AUTO_FREE char *own_tag =
        xformat("SYSLOG_IDENTIFIER=slurmd-%s", search->probe->setup->node.name);
    const struct process request = {
        .argv = (const char *[]){journalctl, "--boot", "--quiet", "--lines=20", "--output=short",
                                 "_SYSTEMD_UNIT=slurmd.service", "+", "SYSLOG_IDENTIFIER=slurmd",
                                 own_tag, "_UID=0", NULL},
        .environment = (const char *[]){NULL},
        .timeout = timeout,
        .output_limit = TAIL_SIZE,
        .drop_stderr = true,
    };
    struct process_outcome outcome;
    if (process_run(&request, &outcome, &ignored) < 0)
        return;
    if (!outcome.timed_out)
        take_final_error(search, outcome.output);
    free(outcome.output);
}

void slurmd_log_explain(const struct probe *probe, struct result *result)
{
    struct search search = {probe};
    int64_t timeout = probe->check->timeout / 10;
    /* The log may be on a file server that hangs, which must not cost us the finding. */
    if (slurm_conf_get(&probe->setup->slurm, "SlurmdLogFile", NULL))
        process_call(search_file, &search, sizeof search, timeout);
    if (!*search.error)
        search_journal(&search, timeout);
    if (*search.error)
        text_append(result->detail, sizeof result->detail, "; slurmd's log ends with %s",
                    search.error);
    text_clean(result->detail);
}
