#include "common/controller.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/munged.h"
#include "common/units.h"

enum { MIN_STATE_ROOM = 1 << 20, LOW_STATE_ROOM = 1 << 30, LOW_STATE_PERCENT = 5 };

void controller_probe_munge(const char *socket, struct result *result)
{
    struct err err;
    if (munged_is_listening(socket, &err) < 0 || munged_round_trip(socket, &err) < 0)
        result_set(result, HEALTH_FAIL, "the controller's munge fails", "%s", err.text);
    result_set(result, HEALTH_OK, "the controller's munge works", "%s", socket);
}

void controller_probe_state(const char *directory, struct result *result)
{
    struct statvfs space;
    if (statvfs(directory, &space) < 0 || access(directory, W_OK | X_OK) < 0) {
        result_set(result, HEALTH_FAIL, "StateSaveLocation cannot be written", "%s: %s", directory,
                   strerror(errno));
        return;
    }
    double room = (double)space.f_bavail * (double)space.f_frsize;
    double size = (double)space.f_blocks * (double)space.f_frsize;
    if (space.f_files && !space.f_favail)
        result_set(result, HEALTH_FAIL, "StateSaveLocation is full", "%s has no inodes left",
                   directory);
    /* Each save writes a whole new copy before it drops the old one. */
    AUTO_FREE char *jobs_path = xformat("%s/job_state", directory);
    struct stat jobs = {0};
    stat(jobs_path, &jobs);
    bool full = size > 0 && room < (double)MAX(jobs.st_size, MIN_STATE_ROOM);
    enum health status = full                                                         ? HEALTH_FAIL
                         : room < MIN(LOW_STATE_ROOM, size * LOW_STATE_PERCENT / 100) ? HEALTH_WARN
                                                                                      : HEALTH_OK;
    result_set(result, status,
               status == HEALTH_FAIL   ? "StateSaveLocation is full"
               : status == HEALTH_WARN ? "StateSaveLocation is nearly full"
                                       : "StateSaveLocation has room",
               "%s has %s of %s free", directory, units_bytes(room).text, units_bytes(size).text);
}
