/* The logs that `shealth doctor --log` reads, which hold text that users wrote. */
#include "tests/fuzz/support.h"

#include "cli/doctor/log_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_REPORT struct report report = {0};
    struct log_reader *reader = log_reader_new();
    log_reader_begin(reader, "slurmctld.log", 20000 * DAY);
    log_reader_feed(reader, (const char *)data, size / 2);
    log_reader_feed(reader, (const char *)data + size / 2, size - size / 2);
    log_reader_end(reader);
    log_reader_report(reader, &report);
    log_reader_free(reader);
    report_finish(&report);
    vec_each (finding, &report.findings) {
        assert_clean((*finding)->summary);
        vec_each (line, &(*finding)->evidence)
            assert_clean(*line);
    }
    return 0;
}
