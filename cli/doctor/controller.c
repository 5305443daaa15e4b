/* What the whole cluster depends on: munge, slurmctld and its state, and slurmdbd. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/exam.h"
#include "common/controller.h"
#include "common/net.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

enum { SLURMCTLD_PORT = 6817, SLURMDBD_PORT = 6819 };
/* An idle controller has queues of 0 and a few threads; it stops accepting at 256 threads. */
enum { LONG_AGENT_QUEUE = 200, LONG_DBD_QUEUE = 1000, MANY_THREADS = 200 };

/* A question for a child process, and its answer. */
struct trial {
    const struct exam *exam;
    const char *subject;
    int port;
    bool as_other_user;
    struct result result;
};

static bool passes(void (*attempt)(void *trial), struct trial *trial)
{
    if (!process_call(attempt, trial, sizeof *trial, STEP_TIMEOUT))
        result_set(&trial->result, HEALTH_FAIL, "hung", "%s gave no answer in %s", trial->subject,
                   units_duration(STEP_TIMEOUT).text);
    return trial->result.status == HEALTH_OK;
}

static void try_munge(void *data)
{
    struct trial *trial = data;
    controller_probe_munge(trial->subject, &trial->result);
}

static bool munge_works(struct exam *exam)
{
    struct trial trial = {exam, exam->setup->munge_socket};
    if (!slurm_conf_uses_munge(exam->slurm) || passes(try_munge, &trial))
        return true;
    report_note(exam->report, FAULT_MUNGE_DOWN, "on %s: %s", exam->host, trial.result.detail);
    return false;
}

static void try_port(void *data)
{
    struct trial *trial = data;
    union address address;
    int code = net_resolve(trial->subject, trial->port, &address);
    if (code) {
        result_set(&trial->result, HEALTH_FAIL, "unresolved", "%s does not resolve: %s",
                   trial->subject, gai_strerror(code));
        return;
    }
    AUTO_CLOSE int fd = net_probe_port(&address);
    code = fd < 0 ? errno : net_await_connect(fd, STEP_TIMEOUT / 2);
    if (code)
        result_set(&trial->result, HEALTH_FAIL, "unreachable", "%s port %d: %s", trial->subject,
                   trial->port, strerror(code));
}

static void note_silent(struct exam *exam, const struct slurm_controller *controller)
{
    struct trial trial = {
        exam, controller->address,
        (uint16_t)slurm_conf_number(exam->slurm, "SlurmctldPort", SLURMCTLD_PORT)};
    char hosts[HOST_NAME_SIZE] = "";
    vec_each (host, &exam->slurm->controllers)
        if (host->rank == controller->rank)
            text_append(hosts, sizeof hosts, "%s%s", *hosts ? " or " : "", host->name);
    report_note(exam->report, FAULT_CONTROLLER_DOWN, "%s (%s): %s", hosts,
                controller->rank ? "backup" : "primary",
                passes(try_port, &trial)
                    ? "its port is open but a ping gets no answer: it hangs, or its munge key or "
                      "clock differs from this host's"
                    : trial.result.detail);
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
        if (controller > exam->slurm->controllers.items && controller->rank == controller[-1].rank)
            continue;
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

static void try_state(void *data)
{
    struct trial *trial = data;
    trial->as_other_user = !exam_become(trial->exam, "SlurmUser");
    if (!trial->as_other_user)
        controller_probe_state(trial->subject, &trial->result);
}

static void examine_state(struct exam *exam)
{
    if (!exam->on_controller) {
        report_skip(exam->report, "StateSaveLocation: run doctor on the controller");
        return;
    }
    struct trial trial = {exam, slurm_conf_get(exam->slurm, "StateSaveLocation", "/var/spool")};
    if (!passes(try_state, &trial)) {
        struct finding *finding = report_note(exam->report, FAULT_STATE_SAVE, "%s: %s",
                                              trial.result.summary, trial.result.detail);
        if ((finding->status = trial.result.status) == HEALTH_WARN)
            finding_summarize(finding, "slurmctld will soon have no room for its state");
    } else if (trial.as_other_user) {
        report_skip(exam->report, "StateSaveLocation: run doctor as root");
        return;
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
        report_note(exam->report, FAULT_DBD_DOWN, "from %s: %s", exam->host, primary.result.detail);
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
