#include "common/config/types.h"

const struct check_type *const check_types[] = {
    &check_slurmd,  &check_port,       &check_munge, &check_launch, &check_controller,
    &check_disk,    &check_mount,      &check_dns,   &check_cpu,    &check_memory,
    &check_link,    &check_infiniband, &check_gpu,   &check_kernel, &check_process,
    &check_unit,    &check_stuck,      &check_stray, &check_file,   &check_user,
    &check_command, &check_config,     &check_jobs,  NULL,
};

const struct check_type *check_type_of(const char *check_name)
{
    const struct check_type *const *type = check_types;
    while (*type && !check_name_matches((*type)->name, check_name))
        type++;
    return *type;
}
