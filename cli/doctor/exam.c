#include "cli/doctor/exam.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

enum { MAX_WORDS = 16, MAX_OUTPUT = 256 << 20 };
#define MAX_COMMAND_TIMEOUT (30 * SECOND)

static bool same_host(const char *a, const char *b)
{
    size_t length = strcspn(a, ".");
    return length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

void exam_init(struct exam *exam, const struct setup *setup, struct report *report)
{
    *exam = (struct exam){setup, &setup->slurm, report, .on_node = setup->node.record != NULL};
    gethostname(exam->host, sizeof exam->host - 1);
    vec_each (controller, &exam->slurm->controllers)
        exam->on_controller |=
            same_host(controller->name, exam->host) || text_is(controller->name, "localhost");
}

void exam_free(struct exam *exam)
{
    free(exam->listing);
    free(exam->rows.items);
    nameset_free(&exam->listed);
}

/* Long enough for Slurm to give up on each controller by itself, and say so. */
static int64_t command_timeout(const struct exam *exam)
{
    int64_t each = MIN(slurm_conf_number(exam->slurm, "MessageTimeout", 10), UINT16_MAX) * SECOND;
    return MIN(each * (int64_t)slurm_conf_controller_count(exam->slurm) + STEP_TIMEOUT,
               MAX_COMMAND_TIMEOUT);
}

bool exam_run(struct exam *exam, const char *const *argv, struct process_outcome *outcome)
{
    AUTO_FREE char *path = file_find_program(argv[0]);
    AUTO_FREE char *conf = xformat("SLURM_CONF=%s", exam->slurm->path);
    AUTO_FREE char *libraries = xformat("LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH") ?: "");
    const char *words[MAX_WORDS] = {path};
    for (size_t i = 1; argv[i]; i++)
        words[i] = argv[i];
    /* The caller's SQUEUE_* and SLURM_CLUSTERS would change the output. */
    const char *environment[] = {conf, libraries, "SLURM_TIME_FORMAT=%s", NULL};
    struct process process = {words, environment, command_timeout(exam), MAX_OUTPUT};
    struct err err;
    err_set(&err, "%s is not on PATH", argv[0]);
    if (path && process_run(&process, outcome, &err) == 0)
        return true;
    report_note(exam->report, FAULT_CANNOT_TELL, "%s", err.text);
    return false;
}

char *exam_ask(struct exam *exam, const char *const *argv)
{
    struct process_outcome outcome;
    if (!exam->slurm_answers || !exam_run(exam, argv, &outcome))
        return NULL;
    if (outcome.timed_out) {
        /* Every further command would wait as long. */
        exam->slurm_answers = false;
        report_note(exam->report, FAULT_CANNOT_TELL,
                    "%s gave no answer in %s; Slurm was asked nothing more", argv[0],
                    units_duration(command_timeout(exam)).text);
    } else if (outcome.exit_code != 0) {
        report_note(exam->report, FAULT_CANNOT_TELL, "%s failed: %s", argv[0],
                    text_trim(outcome.output));
    } else {
        return outcome.output;
    }
    free(outcome.output);
    return NULL;
}

void exam_take_listing(struct exam *exam, char *listing)
{
    struct slurm_rows rows = {0};
    exam->lists_topologies = strstr(listing, " Topology=") != NULL;
    slurm_parse_scontrol(exam->listing = listing, &rows);
    vec_each (row, &rows)
        if (nameset_add(&exam->listed, row->name) == exam->rows.count)
            vec_push(&exam->rows, *row);
    free(rows.items);
}

const struct slurm_row *exam_row(const struct exam *exam, const char *node)
{
    ssize_t position = nameset_find(&exam->listed, node);
    return position < 0 ? NULL : &exam->rows.items[position];
}

bool exam_become(const struct exam *exam, const char *user_key)
{
    uid_t uid = slurm_conf_uid(exam->slurm, user_key);
    if (uid == getuid())
        return true;
    const struct passwd *user = getpwuid(uid);
    return user && initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
           setuid(uid) == 0;
}
