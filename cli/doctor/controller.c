/* What the whole cluster depends on: munge, slurmctld and its state, and slurmdbd. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/doctor/exam.h"
#include "common/munged.h"
#include "common/net.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

enum { SLURMCTLD_PORT = 6817, SLURMDBD_PORT = 6819 };
enum { MIN_STATE_ROOM = 1 << 20, LOW_STATE_ROOM = 1 << 30, LOW_STATE_PERCENT = 5 };
/* An idle controller has queues of 0 and a few threads; it stops accepting at 256 threads. */
enum { LONG_AGENT_QUEUE = 200, LONG_DBD_QUEUE = 1000, MANY_THREADS = 200 };

/* A question for a child process, and its answer. */
struct trial {
    const struct exam *exam;
    const char *subject;
    int port;
    enum health status;
    bool as_other_user;
    struct err err;
};

static bool passes(void (*attempt)(void *trial), struct trial *trial)
{
    if (!process_call(attempt, trial, sizeof *trial, STEP_TIMEOUT)) {
        trial->status = HEALTH_FAIL;
        err_set(&trial->err, "%s gave no answer in %s", trial->subject,
                units_duration(STEP_TIMEOUT).text);
    }
    return trial->status == HEALTH_OK;
}

static void try_munge(void *data)
{
    struct trial *trial = data;
    if (munged_is_listening(trial->subject, &trial->err) < 0 ||
        munged_round_trip(trial->subject, &trial->err) < 0)
        trial->status = HEALTH_FAIL;
}

static bool munge_works(struct exam *exam)
{
    struct trial trial = {exam, exam->setup->munge_socket};
    if (!slurm_conf_uses_munge(exam->slurm) || passes(try_munge, &trial))
        return true;
    report_note(exam->report, FAULT_MUNGE_DOWN, "on %s: %s", exam->host, trial.err.text);
    return false;
}

static void try_port(void *data)
{
    struct trial *trial = data;
    union address address;
    int code = net_resolve(trial->subject, trial->port, &address);
    if (code) {
        err_set(&trial->err, "%s does not resolve: %s", trial->subject, gai_strerror(code));
    } else {
        AUTO_CLOSE int fd = net_knock(&address);
        errno = code = fd < 0 ? errno : net_await_connect(fd, STEP_TIMEOUT / 2);
        err_system(&trial->err, "%s port %d", trial->subject, trial->port);
    }
    trial->status = code ? HEALTH_FAIL : HEALTH_OK;
}

static void note_silent(struct exam *exam, const struct slurm_controller *controller)
{
    struct trial trial = {
        exam, controller->address,
        (uint16_t)slurm_conf_number(exam->slurm, "SlurmctldPort", SLURMCTLD_PORT)};
    report_note(exam->report, FAULT_CONTROLLER_DOWN, "%s (%s): %s", controller->name,
                controller == exam->slurm->controllers.items ? "primary" : "backup",
                passes(try_port, &trial)
                    ? "its port is open but a ping gets no answer: it hangs, or its munge key or "
                      "clock differs from this host's"
                    : trial.err.text);
}

static void ping_controllers(struct exam *exam)
{
    struct process_outcome ping;
    if (!exam_run(exam, (const char *const[]){"scontrol", "ping", NULL}, &ping))
        return;
    AUTO_FREE char *output = ping.output;
    if (!ping.timed_out && !strstr(output, "Slurmctld(")) {
        report_note(exam->report, FAULT_CANNOT_TELL, "scontrol ping failed: %s", text_trim(output));
        return;
    }
    /* One line for each controller, in their order: "Slurmctld(primary) at ctl is UP". */
    const char *line = output;
    vec_each (controller, &exam->slurm->controllers) {
        line = line ? strstr(line, "Slurmctld(") : NULL;
        line = line ? strstr(line, " is ") : NULL;
        if (line && text_after(line, " is UP"))
            exam->slurm_answers = true;
        else
            note_silent(exam, controller);
    }
    struct finding *finding = report_find(exam->report, FAULT_CONTROLLER_DOWN);
    if (finding && exam->slurm_answers) {
        finding->status = HEALTH_WARN;
        finding_summarize(finding, "not every slurmctld answers");
    }
}

static enum health state_health(const char *directory, bool as_owner, struct err *err)
{
    struct statvfs space;
    if (statvfs(directory, &space) < 0 || (as_owner && access(directory, W_OK | X_OK) < 0)) {
        bool only_for_us = errno == EACCES && !as_owner;
        err_system(err, "SlurmUser cannot write to %s", directory);
        return only_for_us ? HEALTH_OK : HEALTH_FAIL;
    }
    if (space.f_files && !space.f_favail) {
        err_set(err, "%s has no inodes left", directory);
        return HEALTH_FAIL;
    }
    /* Each save writes a whole new copy before it drops the old one. */
    AUTO_FREE char *jobs_path = xformat("%s/job_state", directory);
    struct stat jobs = {0};
    stat(jobs_path, &jobs);
    double room = (double)space.f_bavail * (double)space.f_frsize;
    double size = (double)space.f_blocks * (double)space.f_frsize;
    err_set(err, "%s has %s of %s free", directory, units_bytes(room).text, units_bytes(size).text);
    if (size > 0 && room < (double)MAX(jobs.st_size, MIN_STATE_ROOM))
        return HEALTH_FAIL;
    return room < MIN(LOW_STATE_ROOM, size * LOW_STATE_PERCENT / 100) ? HEALTH_WARN : HEALTH_OK;
}

static void try_state(void *data)
{
    struct trial *trial = data;
    trial->as_other_user = !exam_become(trial->exam, "SlurmUser");
    trial->status = state_health(trial->subject, !trial->as_other_user, &trial->err);
}

static void examine_state(struct exam *exam)
{
    if (!exam->on_controller) {
        report_skip(exam->report, "StateSaveLocation: run doctor on the controller");
        return;
    }
    struct trial trial = {exam, slurm_conf_get(exam->slurm, "StateSaveLocation", "/var/spool")};
    if (!passes(try_state, &trial)) {
        struct finding *finding =
            report_note(exam->report, FAULT_STATE_SAVE, "StateSaveLocation: %s", trial.err.text);
        if ((finding->status = trial.status) == HEALTH_WARN)
            finding_summarize(finding, "slurmctld will soon have no room for its state");
    } else if (trial.as_other_user) {
        report_skip(exam->report, "whether SlurmUser can write its state: run doctor as root");
    }
    strings_add(&exam->report->examined, "StateSaveLocation");
}

static void examine_slurmdbd(struct exam *exam)
{
    if (!strstr(slurm_conf_get(exam->slurm, "AccountingStorageType", ""), "slurmdbd"))
        return;
    int port = (uint16_t)slurm_conf_number(exam->slurm, "AccountingStoragePort", SLURMDBD_PORT);
    struct trial primary = {exam, slurm_conf_get(exam->slurm, "AccountingStorageHost", "localhost"),
                            port};
    struct trial backup = {exam, slurm_conf_get(exam->slurm, "AccountingStorageBackupHost", NULL),
                           port};
    if (text_is(primary.subject, "localhost") && !exam->on_controller) {
        report_skip(exam->report, "slurmdbd: run doctor on the controller");
        return;
    }
    strings_add(&exam->report->examined, "slurmdbd");
    if (passes(try_port, &primary))
        return;
    struct finding *finding =
        report_note(exam->report, FAULT_DBD_DOWN, "from %s: %s", exam->host, primary.err.text);
    if (backup.subject && passes(try_port, &backup)) {
        finding->status = HEALTH_WARN;
        finding_summarize(finding, "only the backup slurmdbd can be reached");
    }
}

void judge_sdiag(struct exam *exam, const char *output)
{
    static const struct {
        const char *label;
        long limit;
        enum fault fault;
    } gauges[] = {
        {"\nServer thread count:", MANY_THREADS, FAULT_CONTROLLER_BUSY},
        {"\nAgent queue size:", LONG_AGENT_QUEUE, FAULT_AGENT_QUEUE},
        {"\nDBD Agent queue size:", LONG_DBD_QUEUE, FAULT_DBD_QUEUE},
    };
    for (size_t i = 0; i < LENGTH(gauges); i++) {
        const char *line = strstr(output, gauges[i].label);
        long value = line ? strtol(line + strlen(gauges[i].label), NULL, 10) : 0;
        if (value >= gauges[i].limit)
            report_note(exam->report, gauges[i].fault, "sdiag: %s %ld", gauges[i].label + 1, value);
    }
}

void examine_controller(struct exam *exam)
{
    if (slurm_conf_uses_munge(exam->slurm))
        strings_add(&exam->report->examined, "munge");
    /* Without munge, a Slurm command waits for minutes and then blames the controller. */
    if (munge_works(exam)) {
        strings_add(&exam->report->examined, "slurmctld");
        ping_controllers(exam);
    }
    if (!exam->slurm_answers)
        report_skip(exam->report, "nodes, partitions and queues: slurmctld cannot be asked");
    examine_state(exam);
    examine_slurmdbd(exam);
    AUTO_FREE char *statistics = EXAM_ASK(exam, "sdiag");
    if (statistics)
        judge_sdiag(exam, statistics);
}
