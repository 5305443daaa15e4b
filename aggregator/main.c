/* shealth-aggregator: starts the parts, connects them, and stops them. */
#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "aggregator/api/admin_commands.h"
#include "aggregator/api/request.h"
#include "aggregator/control/actuator.h"
#include "aggregator/control/child.h"
#include "aggregator/control/http.h"
#include "aggregator/control/node_reads.h"
#include "aggregator/control/port_probe.h"
#include "aggregator/control/site_files.h"
#include "aggregator/outputs/event_log.h"
#include "aggregator/outputs/metrics.h"
#include "aggregator/outputs/notify.h"
#include "aggregator/outputs/web.h"
#include "aggregator/server/gate.h"
#include "aggregator/turns.h"
#include "common/daemon.h"
#include "common/log.h"

#define STOP_PATIENCE SECOND
#define LAST_WRITE_PATIENCE (20 * SECOND)
enum { EXIT_CANNOT_START = 3, MMAP_THRESHOLD = 256 * 1024 };

static struct program program = {
    "Collects the nodes' health, and drains and resumes them in Slurm."};
static struct fleet fleet;
static struct context context = {.fleet = &fleet};
static uv_timer_t last_resort;
static int64_t stopped_at;

static void on_event(const struct event *event)
{
    event_log(event);
    metrics_count(event);
    webhook_note(event);
}

static void on_new_site(const struct site *before)
{
    if (before->reference.slurm_conf_digest != context.site->reference.slurm_conf_digest)
        peer_ask_all_to_prove(&fleet);
    node_reads_soon(0);
    context.wake();
}

/* Takes the setup over. */
static int start(struct setup *setup, struct err *err)
{
    turns_start(&context);
    fleet_init(&fleet, on_event);
    context.store = store_open(context.loop, config_text(&setup->config, "StateDir"), &fleet, err);
    if (!context.store) {
        setup_free(setup);
        return -1;
    }
    webhook_start(&context);
    alerts_start(&context);
    site_files_start(&context, setup, on_new_site);
    node_reads_start(&context);
    actuator_start(&context);
    port_probe_start(&context);
    fleet_begin_listening(&fleet, clock_steady());
    if (server_start(&context, request_serve_peer, err) < 0 || metrics_start(&context, err) < 0)
        return -1;
    return web_start(&context, err);
}

static void reload(struct daemon *daemon)
{
    (void)daemon;
    site_files_reload();
}

/* A thread that waits for munged, the resolver or a disk cannot be cancelled. */
static void give_up_waiting(uv_timer_t *timer)
{
    if (!store_is_writing(context.store) || clock_steady() - stopped_at >= LAST_WRITE_PATIENCE)
        _exit(0);
    daemon_after(timer, STOP_PATIENCE, give_up_waiting);
}

static void stop(struct daemon *daemon)
{
    context.stopping = true;
    stopped_at = clock_steady();
    turns_stop();
    if (!context.store)
        return;
    store_stop(context.store);
    gate_stop();
    admin_commands_stop();
    actuator_stop();
    child_kill_all();
    http_stop();
    metrics_stop();
    web_stop();
    port_probe_stop();
    server_stop();
    daemon_timer(&daemon->loop, &last_resort, NULL);
    daemon_after(&last_resort, STOP_PATIENCE, give_up_waiting);
    uv_unref((uv_handle_t *)&last_resort);
}

static void prepare_process(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* So that Slurm's node table, read once a minute, goes back to the system. */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
}

int main(int argc, char **argv)
{
    int code = program_parse(&program, argc, argv);
    if (code >= 0)
        return code;
    struct setup *setup = setup_read_strictly(program.config_path);
    if (setup && !setup->slurm.path)
        log_error("%s", setup->slurm_error.text);
    if (!setup || !setup->slurm.path) {
        setup_free(setup);
        return EXIT_CANNOT_START;
    }
    prepare_process();
    static struct daemon daemon = {.reload = reload, .stop = stop};
    daemon_init(&daemon);
    context.loop = &daemon.loop;
    struct err err;
    code = start(setup, &err) < 0 ? EXIT_CANNOT_START : 0;
    if (code) {
        log_error("%s", err.text);
        daemon_stop(&daemon);
    } else if (geteuid() != 0 && geteuid() != context.site->reference.slurm_uid) {
        log_warning("running as uid %u: agents accept only root or SlurmUser", geteuid());
    }
    daemon_run(&daemon);
    store_close(context.store);
    fleet_free(&fleet);
    site_files_free();
    return code;
}
