#include "aggregator/control/controller_probes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/background.h"
#include "common/controller.h"
#include "common/text.h"
#include "common/units.h"

/* Each probe may hang, so it runs on a thread, and never twice at once. */
struct controller_probe {
    struct fleet *fleet;
    const char *name;
    void (*probe)(const char *path, struct result *result);
    char *path; /* set while it runs */
    int64_t began_at;
    struct result result;
};

static struct controller_probe munge = {.name = "munge", .probe = controller_probe_munge};
static struct controller_probe state = {.name = "StateSaveLocation",
                                        .probe = controller_probe_state};

static void run(void *data)
{
    struct controller_probe *probe = data;
    probe->result = (struct result){0};
    probe->probe(probe->path, &probe->result);
}

static void on_done(void *data)
{
    struct controller_probe *probe = data;
    xreplace(&probe->path, NULL);
    fleet_notice(probe->fleet, probe->name, &probe->result, clock_steady());
}

static void keep(const struct context *context, struct controller_probe *probe, const char *path,
                 int64_t now)
{
    const struct fleet *fleet = context->fleet;
    int64_t elapsed = now - probe->began_at;
    /* After a stall of our own, the answer may be waiting unread. */
    if (probe->path && MIN(elapsed, now - fleet->listening_since) >= fleet->settings.timeout)
        context_notice(context, probe->name, HEALTH_FAIL,
                       SUMMARY("the controller's %s hangs", probe->name),
                       "%s has not answered for %s", probe->path, units_duration(elapsed).text);
    if (probe->path || elapsed < fleet->settings.interval)
        return;
    probe->path = xstrdup(path);
    probe->began_at = now;
    probe->fleet = context->fleet;
    background_run(context->loop, run, on_done, probe);
}

void controller_probes_tick(const struct context *context, int64_t now)
{
    keep(context, &munge, context->setup->munge_socket, now);
    /* With Aggregator= set, this may not be the controller. */
    const struct slurm_conf *slurm = &context->setup->slurm;
    const char *own_host = config_text(&context->setup->config, "Aggregator");
    bool on_controller = !own_host;
    vec_each (controller, &slurm->controllers)
        on_controller |=
            text_is(own_host, controller->name) || text_is(own_host, controller->address);
    if (on_controller)
        keep(context, &state, slurm_conf_get(slurm, "StateSaveLocation", "/var/spool"), now);
}
