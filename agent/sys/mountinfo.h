/* The mount table. Reading it touches no filesystem, so it cannot hang. */
#pragma once

#include "common/base.h"

struct mount {
    char *line; /* holds the strings; NULL if no mount was found */
    const char *point, *type, *source;
    const char *options, *filesystem_options;
};

#define AUTO_MOUNT CLEANUP(mount_free)

/* The mount that an open file is on. */
struct mount mount_of_file(int fd);
/* The mount that holds path, judged by the names alone: a symbolic link misleads it. */
struct mount mount_holding(const char *path);
void mount_free(struct mount *mount);
