/* The check types. To add one: a file here, a line below, and a row in table.c. */
#pragma once

#include "common/config/setup.h"

extern const struct check_type check_config, check_slurmd, check_port, check_munge, check_disk,
    check_mount, check_dns, check_cpu, check_memory, check_link, check_infiniband, check_gpu,
    check_kernel, check_process, check_unit, check_stuck, check_stray, check_file, check_user,
    check_command;
