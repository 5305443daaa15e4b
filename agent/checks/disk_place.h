/* Whether a directory is on the node's own disk or on a server, also while it is missing or hangs.
 * That decides whether many nodes that fail alike are many faults or one. */
#pragma once

#include <sys/vfs.h>

#include "common/config/setup.h"

/* Kept from probe to probe. */
struct disk_place {
    bool is_local;
    char source[SUMMARY_SIZE]; /* of the filesystem that is not local, as last known */
};

/* Learns what it can without touching the directory. It reads the whole mount table, so it is for
 * when the directory has not answered. */
void disk_place_guess(struct disk_place *place, const struct setup *setup, const char *path);
/* The directory is there, on fs. */
void disk_place_found(struct disk_place *place, const struct setup *setup, const char *path,
                      const struct statfs *fs);
/* It is not there, and should have been made on the filesystem of its nearest parent. */
void disk_place_missing(struct disk_place *place, const struct setup *setup, const char *path);
/* Sets the result's scope and relies_on. Does no I/O. */
void disk_place_report(const struct disk_place *place, struct result *result);
