/* The types of check. Each is described in types/, and probed by a file in agent/checks/. */
#pragma once

#include "common/config/setup.h"

extern const struct check_type check_slurmd, check_launch, check_controller, check_port,
    check_munge, check_disk, check_mount, check_dns, check_cpu, check_memory, check_link,
    check_infiniband, check_gpu, check_kernel, check_process, check_unit, check_stuck, check_stray,
    check_file, check_user, check_command, check_config, check_jobs;

/* The words of a command's Run=. Blanks separate them, except within '...' or after a backslash. */
int command_split(const char *text, struct strings *words, struct err *err);
/* The NAME=value words of its Environment. */
int command_environment(const struct check *check, struct strings *pairs, struct err *err);
