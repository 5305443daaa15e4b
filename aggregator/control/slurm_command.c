#include "aggregator/control/slurm_command.h"

#include <stdlib.h>

#include "common/file.h"

/* Inherited SINFO_, SCONTROL_ and SLURM_ variables would change the output, or the cluster. */
void slurm_command_run(const struct context *context, const char *const *argv, int64_t timeout,
                       child_filter *filter, child_done *done, void *owner)
{
    AUTO_STRINGS struct strings environment = {0};
    strings_add(&environment, "SLURM_TIME_FORMAT=%s");
    vec_push(&environment, xformat("SLURM_CONF=%s", context->setup->slurm.path));
    AUTO_FREE char *path = file_search_path();
    vec_push(&environment, xformat("PATH=%s", path));
    if (getenv("LD_LIBRARY_PATH"))
        vec_push(&environment, xformat("LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH")));
    vec_push(&environment, NULL);
    child_run(context->loop, argv, environment.items, timeout, filter, done, owner);
}
