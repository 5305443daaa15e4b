/* The programs that slurm.conf names, looked at as the user who runs them. None is run. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/hook_server.h"
#include "cli/doctor/exam.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

enum { HEAD_SIZE = 8192 };

static const struct role {
    const char *key;
    enum fault fault;
    bool on_nodes; /* as SlurmdUser; the others run on the controller, as SlurmUser */
    bool several;  /* the key may be repeated, and be a pattern */
} roles[] = {
    {"ResumeProgram", FAULT_POWER_PROGRAM},
    {"SuspendProgram", FAULT_POWER_PROGRAM},
    {"ResumeFailProgram", FAULT_POWER_PROGRAM},
    {"PrologSlurmctld", FAULT_JOB_PROGRAM, .several = true},
    {"EpilogSlurmctld", FAULT_JOB_PROGRAM, .several = true},
    {"JobCompLoc", FAULT_JOB_PROGRAM},
    {"Prolog", FAULT_JOB_PROGRAM, .on_nodes = true, .several = true},
    {"Epilog", FAULT_JOB_PROGRAM, .on_nodes = true, .several = true},
    {"HealthCheckProgram", FAULT_HEALTH_PROGRAM, .on_nodes = true},
};

struct inspection {
    const struct exam *exam;
    const struct role *role;
    const char *pattern;
    bool as_other_user, absent, broken, runs_ours;
    struct err err;
};

static const char *user_key(const struct role *role)
{
    return role->on_nodes ? "SlurmdUser" : "SlurmUser";
}

static const char *our_program(const struct role *role)
{
    return text_is(role->key, "JobCompLoc") ? "shealth-jobcomp" : "shealth-hook";
}

/* Slurm calls execve(), so there is no shell to make sense of a file without "#!". */
static int judge_head(const char *path, char *head, struct err *err)
{
    if (text_after(head, "\177ELF"))
        return 0;
    if (text_after(head, "\xef\xbb\xbf") || text_after(head, "\xff\xfe"))
        return err_set(err, "%s starts with a byte order mark", path);
    if (!text_after(head, "#!"))
        return err_set(err, "%s does not start with #!", path);
    if (head[strcspn(head, "\r\n")] == '\r')
        return err_set(err, "%s has Windows line ends; dos2unix removes them", path);
    char *interpreter = head + 2 + strspn(head + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    if (access(interpreter, X_OK) < 0)
        return err_system(err, "%s needs the interpreter '%.100s'", path, interpreter);
    return 0;
}

static int inspect_file(struct inspection *inspection, const char *path)
{
    struct err *err = &inspection->err;
    const char *user = slurm_conf_get(inspection->exam->slurm, user_key(inspection->role), "root");
    bool as_user = !inspection->as_other_user;
    struct stat status;
    if (stat(path, &status) < 0) {
        inspection->absent = errno == ENOENT;
        if (errno != EACCES)
            return err_system(err, "%s", path);
        return as_user ? err_set(err, "user %s may not enter a directory above %s", user, path) : 0;
    }
    if (!S_ISREG(status.st_mode))
        return err_set(err, "%s is not a file", path);
    unsigned mode = status.st_mode & ALLPERMS;
    if (as_user ? access(path, X_OK) < 0 : !(mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return err_set(err, "user %s cannot execute %s (mode %03o, owner uid %u)", user, path, mode,
                       status.st_uid);
    if (inspection->role->fault == FAULT_POWER_PROGRAM && mode & (S_IWGRP | S_IWOTH))
        return err_set(err, "Slurm refuses %s, since not only its owner can write it (mode %03o)",
                       path, mode);
    char head[HEAD_SIZE] = "", target[PATH_MAX];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, head, sizeof head - 1) < 0)
        return as_user ? err_system(err, "user %s cannot read %s", user, path) : 0;
    const char *ours = our_program(inspection->role);
    inspection->runs_ours |= strstr(head, ours) || (realpath(path, target) && strstr(target, ours));
    return judge_head(path, head, err);
}

static void inspect(void *data)
{
    struct inspection *inspection = data;
    inspection->as_other_user = !exam_become(inspection->exam, user_key(inspection->role));
    glob_t matches = {0};
    if (!inspection->role->several || glob(inspection->pattern, 0, NULL, &matches) != 0)
        inspection->broken = inspect_file(inspection, inspection->pattern) < 0;
    for (size_t i = 0; i < matches.gl_pathc && !inspection->broken; i++)
        inspection->broken = inspect_file(inspection, matches.gl_pathv[i]) < 0;
    globfree(&matches);
}

static void judge_hook(struct exam *exam, const char *key)
{
    const char *states = slurm_conf_get(exam->slurm, "HealthCheckNodeState", "ANY");
    if (text_is(key, "HealthCheckProgram") && !text_list_has(states, "ANY") &&
        !text_list_has(states, "IDLE") && strcasecmp(states, "CYCLE") != 0)
        report_note(exam->report, FAULT_NEVER_RECHECKED, "HealthCheckNodeState=%s", states);
    long timeout = slurm_conf_number(exam->slurm, "HealthCheckTimeout", 0);
    if (text_is(key, "HealthCheckProgram") && timeout && timeout * SECOND < HOOK_HEALTH_CHECK_LIMIT)
        report_note(
            exam->report, FAULT_TIMEOUTS,
            "HealthCheckTimeout=%ld is under the %s that shealth-hook may need: it cuts its "
            "checks short",
            timeout, units_duration(HOOK_HEALTH_CHECK_LIMIT).text);
    const char *scheduler = slurm_conf_get(exam->slurm, "SchedulerParameters", "");
    if (text_is(key, "Prolog") && !text_list_has(scheduler, "nohold_on_prolog_fail"))
        report_note(
            exam->report, FAULT_PROLOG_HOLDS,
            "Prolog runs shealth-hook, and SchedulerParameters lacks nohold_on_prolog_fail");
}

static void examine_program(struct exam *exam, const struct role *role, const char *pattern)
{
    struct inspection inspection = {exam, role, pattern,
                                    .runs_ours = strstr(pattern, our_program(role)) != NULL};
    bool runs_here = role->on_nodes ? exam->on_node : exam->on_controller;
    if (*pattern != '/') {
        report_note(exam->report, role->fault, "%s: %s is not an absolute path", role->key,
                    pattern);
        return;
    }
    /* The nodes' programs are often on the controller too, and then most likely the same. */
    if (!runs_here && !role->on_nodes)
        report_skip(exam->report, "%s: run doctor on the controller", role->key);
    else if (!process_call(inspect, &inspection, sizeof inspection, STEP_TIMEOUT))
        report_note(exam->report, role->fault,
                    "%s on %s: the filesystem of %s gave no answer in %s", role->key, exam->host,
                    pattern, units_duration(STEP_TIMEOUT).text);
    else if (inspection.absent && !runs_here)
        report_skip(exam->report, "%s: it is not on this host; run doctor on a node", role->key);
    else if (inspection.broken)
        report_note(exam->report, role->fault, "%s on %s: %s%s", role->key, exam->host,
                    inspection.err.text,
                    inspection.absent && strchr(pattern, ' ') ? "; it can have no arguments" : "");
    else if (inspection.as_other_user)
        report_skip(exam->report, "whether %s can run %s: run doctor as root", user_key(role),
                    role->key);
    if (inspection.runs_ours)
        judge_hook(exam, role->key);
    if (text_is(role->key, "JobCompLoc"))
        exam->may_report_jobs = inspection.runs_ours || !runs_here;
    if (text_is(role->key, "Prolog"))
        exam->may_gate_jobs |= inspection.runs_ours || (inspection.absent && !runs_here);
}

/* From 26.05, a power saving key may name a PowerAction line in place of a program. */
static bool is_power_action(const struct slurm_conf *slurm, const char *name)
{
    vec_each (line, &slurm->settings)
        if (kv_is(*line, "PowerAction") && strcasecmp((*line)->value, name) == 0)
            return true;
    return false;
}

void examine_programs(struct exam *exam)
{
    bool any = false;
    for (const struct role *role = roles; role < roles + LENGTH(roles); role++) {
        if (text_is(role->key, "JobCompLoc") && !slurm_conf_has_jobcomp_script(exam->slurm))
            continue;
        const char *last = slurm_conf_get(exam->slurm, role->key, NULL);
        vec_each (line, &exam->slurm->settings) {
            const char *value = (*line)->value;
            if (!kv_is(*line, role->key) || !*value || (!role->several && value != last))
                continue;
            any = true;
            if (is_power_action(exam->slurm, value))
                report_skip(exam->report, "%s: it is a PowerAction", role->key);
            else
                examine_program(exam, role, value);
        }
    }
    if (any)
        strings_add(&exam->report->examined, "programs");
}
