/* The commands of `shealth`. Each takes the parsed command line and returns the exit code. */
#pragma once

#include "common/base.h"

enum {
    EXIT_PARTLY = 1, /* a change left some nodes out */
    EXIT_ERROR = 3,  /* as HEALTH_UNKNOWN: shealth could not tell, or could not do it */
};

/* A flag that was given is "", an option that was not is NULL. */
struct invocation {
    const char *config, *node, *json, *all, *hostlist, *watch, *by, *since, *check, *incident;
    const char *message, *duration, *force, *yes, *forget, *log;
    const char *until_healthy, *would;
    const char *until, *events, *nodes, *csv, *partition, *status;
    const char *sacct, *job;
    const char *lower, *tolerance;
    char **arguments;
    size_t argument_count;
};

typedef int command(const struct invocation *invocation);
command command_check, command_checks, command_config, command_config_suggest, command_doctor,
    command_import_nhc, command_status, command_map, command_why, command_recheck, command_log,
    command_top, command_drain, command_resume, command_mute, command_unmute, command_pause,
    command_unpause, command_jobs;

command command_diff, command_report;
