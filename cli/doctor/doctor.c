/* shealth doctor: finds the faults of a cluster that look like faults of its nodes. */
#include "cli/command.h"
#include "cli/doctor/log_files.h"
#include "common/log.h"

int command_doctor(const struct invocation *invocation)
{
    if (!invocation->log || !invocation->argument_count) {
        log_error("usage: shealth doctor [OPTIONS] [--log FILE...]");
        return EXIT_ERROR;
    }
    AUTO_REPORT struct report report = {0};
    struct err err;
    if (log_files_read(invocation->arguments, invocation->argument_count, &report, &err) < 0) {
        log_error("%s", err.text);
        return EXIT_ERROR;
    }
    report_finish(&report);
    (invocation->json ? report_print_json : report_print)(&report);
    return (int)report_status(&report);
}
