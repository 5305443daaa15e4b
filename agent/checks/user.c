/* An account from the site's directory resolves in time. */
#include <errno.h>
#include <pwd.h>
#include <string.h>

#include "agent/checks/checks.h"
#include "common/text.h"
#include "common/units.h"

static void blame_directory(struct result *result)
{
    text_copy(result->relies_on, sizeof result->relies_on, "the user directory");
}

static void probe_user(const struct probe *probe, struct result *result)
{
    const char *name = check_text(probe->check, "User");
    const struct value *uid = check_value(probe->check, "Uid");
    errno = 0;
    const struct passwd *account = getpwnam(name);
    int code = errno;
    if (!account && (code == EMFILE || code == ENFILE || code == ENOMEM))
        result_set(result, HEALTH_UNKNOWN, "users not checked", "%s", strerror(code));
    else if (!account)
        result_set(result, HEALTH_FAIL, "user lookup fails", "%s: %s", name,
                   code && code != ENOENT ? strerror(code) : "no such user");
    else if (uid->text && account->pw_uid != uid->number)
        result_set(result, HEALTH_FAIL, "user has wrong uid", "%s is %u, expected %s", name,
                   account->pw_uid, uid->text);
    else
        result_set(result, HEALTH_OK, "users resolve", "%s is %u", name, account->pw_uid);
    blame_directory(result);
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    result_set(result, HEALTH_FAIL, "user lookup hung", "no answer about %s for %s",
               check_text(probe->check, "User"), units_duration(waited).text);
    blame_directory(result);
}

const struct prober user_prober = {
    .type = &check_user,
    .probe = probe_user,
    .timed_out = timed_out,
    .disposable = true, /* NSS modules keep connections and failures */
};
