/* What the disk and mount checks say alike of a filesystem that something else serves, so that one
 * fault reads as one, whichever of them finds it. */
#pragma once

#include "agent/sys/mountinfo.h"
#include "common/result.h"

/* Sets relies_on: "nas1:/home" and "//nas1/home" both give "file server nas1". source may be NULL
 * or empty. */
void file_server_name(struct result *result, const char *source);

/* Records a failure, and returns true, if the mount is an automount that nothing will mount. */
bool file_server_judge_automounter(struct result *result, const char *subject,
                                   const struct mount *mount);

/* Likewise if the mount's automounter or server explains the errno value code. */
bool file_server_judge_error(struct result *result, const char *subject, const struct mount *mount,
                             int code);
