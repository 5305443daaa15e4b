#include "agent/checks/file_server.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

void file_server_name(struct result *result, const char *source)
{
    if (!source || !*source)
        return;
    const char *start = text_after(source, "//") ?: source;
    const char *end = start == source ? strstr(source, ":/") : strchr(start, '/');
    if (end)
        text_format(result->relies_on, sizeof result->relies_on, "file server %.*s",
                    (int)(end - start), start);
    else
        text_format(result->relies_on, sizeof result->relies_on, "source %s", source);
}

/* The kernel gives up its pipe to the daemon only after a request has failed. Until then, the
 * daemon's process group tells. That is 1 for systemd, and 0 in another pid namespace. */
static bool has_lost_its_daemon(const struct mount *mount)
{
    const char *option = strstr(mount->filesystem_options, ",pgrp=");
    pid_t group = option ? (pid_t)strtol(option + strlen(",pgrp="), NULL, 10) : 0;
    return text_list_has(mount->filesystem_options, "fd=-1") ||
           (group > 1 && kill(-group, 0) < 0 && errno == ESRCH);
}

bool file_server_judge_automounter(struct result *result, const char *subject,
                                   const struct mount *mount)
{
    if (!text_is(mount->type, "autofs") || !has_lost_its_daemon(mount))
        return false;
    /* Not certain: it may be restarting. */
    result_set(result, HEALTH_FAIL, SUMMARY("%s not mounted", subject),
               "the automounter of %s is dead", mount->point);
    return true;
}

/* Where a hard mount would hang, a soft one returns an error that reads like a bad disk's. */
static bool is_soft_timeout(const struct mount *mount, int code)
{
    return (code == EIO || code == ETIMEDOUT) && mount->line && text_after(mount->type, "nfs") &&
           !text_list_has(mount->filesystem_options, "hard");
}

bool file_server_judge_error(struct result *result, const char *subject, const struct mount *mount,
                             int code)
{
    if (file_server_judge_automounter(result, subject, mount))
        return true;
    if (text_is(mount->type, "autofs"))
        result_set(result, HEALTH_FAIL, SUMMARY("%s not mounted", subject),
                   "the automount failed: %s", strerror(code));
    else if (is_soft_timeout(mount, code))
        result_set(result, HEALTH_FAIL, SUMMARY("%s not responding", subject),
                   "the soft mount of %s timed out", mount->source);
    else
        return false;
    return true;
}
