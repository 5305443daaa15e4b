/* shealth doctor: finds the faults of a cluster that look like faults of its nodes. */
#include "cli/command.h"
#include "cli/doctor/exam.h"
#include "cli/doctor/log_files.h"
#include "common/log.h"
#include "common/process.h"
#include "common/units.h"

static void try_reading(void *data)
{
    setup_free(setup_read(*(const char **)data));
}

static int examine_cluster(const char *config_path, struct report *report)
{
    /* The files are often on a share, and a hung share is a reason to run doctor. */
    if (!process_call(try_reading, &config_path, sizeof config_path, STEP_TIMEOUT)) {
        log_error("the filesystem of shealth.conf or slurm.conf gave no answer in %s",
                  units_duration(STEP_TIMEOUT).text);
        return -1;
    }
    AUTO_SETUP struct setup *setup = setup_read_strictly(config_path);
    if (!setup)
        return -1;
    if (!setup->slurm.path) {
        log_error("%s%s", setup->slurm_error.text,
                  setup->slurm_missing ? ", or read logs with --log FILE" : "");
        return -1;
    }
    setup_plan(setup, NULL);
    AUTO_EXAM struct exam exam;
    exam_init(&exam, setup, report);
    examine_controller(&exam);
    examine_nodes(&exam);
    examine_topology(&exam);
    examine_addresses(&exam);
    examine_programs(&exam);
    examine_settings(&exam);
    examine_waiting_jobs(&exam);
    examine_shealth(&exam);
    return 0;
}

static int examine_logs(const struct invocation *invocation, struct report *report)
{
    struct err err;
    if (log_files_read(invocation->arguments, invocation->argument_count, report, &err) == 0)
        return 0;
    log_error("%s", err.text);
    return -1;
}

int command_doctor(const struct invocation *invocation)
{
    if (!invocation->log != !invocation->argument_count) {
        log_error("usage: shealth doctor [OPTIONS] [--log FILE...]; - is standard input");
        return EXIT_ERROR;
    }
    AUTO_REPORT struct report report = {0};
    if ((invocation->log ? examine_logs(invocation, &report)
                         : examine_cluster(invocation->config, &report)) < 0)
        return EXIT_ERROR;
    report_finish(&report);
    (invocation->json ? report_print_json : report_print)(&report);
    return (int)report_status(&report);
}
