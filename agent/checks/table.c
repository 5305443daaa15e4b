#include "agent/checks/checks.h"

const struct check_type *const check_types[] = {
    &check_slurmd, &check_port, &check_munge,  &check_disk,
    &check_mount,  &check_dns,  &check_config, NULL,
};
