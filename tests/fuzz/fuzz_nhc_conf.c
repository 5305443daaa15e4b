/* Whatever the importer prints is a valid shealth.conf, with no setting but its own. */
#include "tests/fuzz/support.h"

#include "cli/command.h"
#include "common/config/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    serve_files(data, size);
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *terminal = stdout, *errors = stderr;
    stdout = must(open_memstream(&text, &length));
    stderr = must(fopen("/dev/null", "w"));
    int code = command_import_nhc(&(struct invocation){.arguments = (char *[]){"/nowhere/0"}});
    fclose(stdout);
    fclose(stderr);
    stdout = terminal;
    stderr = errors;
    if (code != 0)
        return 0;

    serve_files((const uint8_t *)text, length);
    CLEANUP(config_free) struct config config;
    struct err err;
    assert(config_read(&config, "/nowhere/0", &err) == 0 && !config.problems.count);
    assert(config.file.lines.count == config.checks.count + 1);
    vec_each (check, &config.checks)
        for (const struct check *earlier = config.checks.items; earlier < check; earlier++)
            assert(strcmp(earlier->name, check->name) != 0);
    return 0;
}
