#include "aggregator/watch.h"

#include <stdlib.h>
#include <sys/param.h>

#include "aggregator/aggregator.h"
#include "common/controller.h"
#include "common/text.h"
#include "common/units.h"

/* Each probe may hang, so it runs on a thread, and never twice at once. */
struct watch {
    uv_work_t work;
    const char *name;
    void (*probe)(const char *path, struct result *result);
    char *path; /* set while it runs */
    int64_t began_at;
    struct result result;
};

static struct watch munge = {.name = "munge", .probe = controller_probe_munge};
static struct watch state = {.name = "StateSaveLocation", .probe = controller_probe_state};

static void run(uv_work_t *work)
{
    struct watch *watch = (struct watch *)work;
    watch->result = (struct result){0};
    watch->probe(watch->path, &watch->result);
}

static void on_done(uv_work_t *work, int status)
{
    (void)status;
    struct watch *watch = (struct watch *)work;
    xreplace(&watch->path, NULL);
    fleet_notice(&aggregator.fleet, watch->name, &watch->result, clock_steady());
}

static void keep(struct watch *watch, const char *path, int64_t now)
{
    const struct fleet *fleet = &aggregator.fleet;
    int64_t elapsed = now - watch->began_at;
    /* After a stall of our own, the answer may be waiting unread. */
    if (watch->path && MIN(elapsed, now - fleet->listening_since) >= fleet->settings.timeout)
        aggregator_notice(watch->name, HEALTH_FAIL,
                          SUMMARY("the controller's %s hangs", watch->name),
                          "%s has not answered for %s", watch->path, units_duration(elapsed).text);
    if (watch->path || elapsed < fleet->settings.interval)
        return;
    watch->path = xstrdup(path);
    watch->began_at = now;
    uv_queue_work(&aggregator.daemon.loop, &watch->work, run, on_done);
}

void watch_tick(int64_t now)
{
    keep(&munge, aggregator.setup->munge_socket, now);
    /* With Aggregator= set, this may not be the controller. */
    const struct slurm_conf *slurm = &aggregator.setup->slurm;
    const char *own_host = config_text(&aggregator.setup->config, "Aggregator");
    bool on_controller = !own_host;
    vec_each (controller, &slurm->controllers)
        on_controller |=
            text_is(own_host, controller->name) || text_is(own_host, controller->address);
    if (on_controller)
        keep(&state, slurm_conf_get(slurm, "StateSaveLocation", "/var/spool"), now);
}
