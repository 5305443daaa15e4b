#include "cli/command.h"
#include "common/log.h"

int command_import_nhc(const struct invocation *invocation)
{
    (void)invocation;
    log_error("this command is still being written");
    return EXIT_ERROR;
}
