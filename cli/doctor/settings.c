/* Values in slurm.conf that are valid, yet make healthy nodes fail or broken ones pass. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "cli/doctor/exam.h"
#include "common/text.h"

/* Slurm's own limits: it logs an error beyond either. */
enum { MAX_MESSAGE_TIMEOUT = 100, UNKILLABLE_FACTOR = 5 };
enum { LONG_SILENCE = 3600, RESERVE_MIB = 1024, RESERVE_PERCENT = 5 };

static void judge_silence(struct exam *exam, const char *key, long fallback, long message,
                          const char *if_long, const char *if_short)
{
    long timeout = slurm_conf_number(exam->slurm, key, fallback);
    if (timeout > LONG_SILENCE)
        report_note(exam->report, FAULT_TIMEOUTS, "%s=%ld: %s for over an hour", key, timeout,
                    if_long);
    else if (timeout && timeout <= message)
        report_note(exam->report, FAULT_TIMEOUTS,
                    "%s=%ld is not above MessageTimeout=%ld: one slow answer %s", key, timeout,
                    message, if_short);
}

static void judge_timeouts(struct exam *exam)
{
    long message = slurm_conf_number(exam->slurm, "MessageTimeout", 10);
    long unkillable = slurm_conf_number(exam->slurm, "UnkillableStepTimeout", -1);
    if (slurm_conf_number(exam->slurm, "SlurmdTimeout", 300) == 0)
        report_note(exam->report, FAULT_TIMEOUTS,
                    "SlurmdTimeout=0: a dead node is never set down, and its jobs never end");
    judge_silence(exam, "SlurmdTimeout", 300, message, "a dead node keeps its jobs",
                  "sets a node down");
    if (slurm_conf_controller_count(exam->slurm) > 1)
        judge_silence(exam, "SlurmctldTimeout", 120, message, "the backup does not take over",
                      "makes the backup take over");
    if (message > MAX_MESSAGE_TIMEOUT)
        report_note(exam->report, FAULT_TIMEOUTS,
                    "MessageTimeout=%ld is above %d: one dead node holds up the messages to others",
                    message, MAX_MESSAGE_TIMEOUT);
    if (unkillable >= 0 && unkillable / UNKILLABLE_FACTOR < message)
        report_note(
            exam->report, FAULT_TIMEOUTS,
            "UnkillableStepTimeout=%ld is under %d times MessageTimeout=%ld: a slow message "
            "drains a node with 'Kill task failed'",
            unkillable, UNKILLABLE_FACTOR, message);
}

static void judge_health_interval(struct exam *exam)
{
    const char *states = slurm_conf_get(exam->slurm, "HealthCheckNodeState", "");
    if (slurm_conf_get(exam->slurm, "HealthCheckProgram", NULL) &&
        !slurm_conf_number(exam->slurm, "HealthCheckInterval", 0) && !strcasestr(states, "_ONLY"))
        report_note(exam->report, FAULT_HEALTH_PROGRAM, "HealthCheckInterval is 0 or not set");
    long interval = slurm_conf_number(exam->slurm, "HealthCheckInterval", 0);
    long timeout = slurm_conf_number(exam->slurm, "HealthCheckTimeout", 0);
    if (interval && timeout >= interval)
        report_note(exam->report, FAULT_TIMEOUTS,
                    "HealthCheckTimeout=%ld is not below HealthCheckInterval=%ld: runs that hang "
                    "overlap",
                    timeout, interval);
}

static long own_number(const struct exam *exam, const char *key)
{
    AUTO_FREE char *text = slurm_record_get(exam->slurm, exam->setup->node.record, key);
    return text ? (long)MIN(strtoul(text, NULL, 10), INT32_MAX) : 0;
}

void judge_memory(struct exam *exam, long total_mib)
{
    long real = own_number(exam, "RealMemory"), reserved = own_number(exam, "MemSpecLimit");
    if (real <= total_mib &&
        total_mib - real + reserved >= MIN(RESERVE_MIB, total_mib * RESERVE_PERCENT / 100))
        return;
    const struct slurm_node *node = &exam->setup->node;
    struct finding *finding = report_note(
        exam->report, FAULT_REAL_MEMORY, "%s:%u has RealMemory=%ld; %s has %ld MiB",
        node->record->line->file, node->record->line->number, real, node->name, total_mib);
    nameset_add(&finding->nodes, node->name);
}

void examine_settings(struct exam *exam)
{
    judge_timeouts(exam);
    judge_health_interval(exam);
    strings_add(&exam->report->examined, "timeouts");
    struct sysinfo system;
    if (exam->on_node && sysinfo(&system) == 0) {
        judge_memory(exam, (long)((uint64_t)system.totalram * system.mem_unit >> 20));
        strings_add(&exam->report->examined, "RealMemory");
    } else {
        /* slurmctld does not show how much memory a node really has. */
        report_skip(exam->report, "RealMemory: run doctor on a node of each kind");
    }
}
