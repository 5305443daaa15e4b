/* A round trip proves that munged is alive. Only the aggregator can tell that the key or the
 * clock is wrong. */
#include "agent/checks/checks.h"
#include "common/munged.h"
#include "common/units.h"

#include <string.h>

static void probe_munge(const struct probe *probe, struct result *result)
{
    const char *socket = probe->setup->munge_socket;
    struct err err;
    if (munged_is_listening(socket, &err) < 0) {
        result_set(result, HEALTH_FAIL, "munge down", "%s", err.text);
    } else if (munged_round_trip(socket, &err) < 0) {
        result_set(result, HEALTH_FAIL,
                   strstr(err.text, "Timed-out") ? "munge frozen" : "munge failing", "%s",
                   err.text);
    } else {
        result_set(result, HEALTH_OK, "munge works", "%s", socket);
        result->watch_pid = munged_pid(socket);
    }
}

static void timed_out(const struct probe *probe, int64_t waited, struct result *result)
{
    (void)probe;
    result_set(result, HEALTH_FAIL, "munge frozen", "munged has not answered for %s",
               units_duration(waited).text);
}

const struct prober munge_prober = {
    .type = &check_munge,
    .probe = probe_munge,
    .timed_out = timed_out,
};
