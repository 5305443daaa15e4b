/* shealth-aggregator: starts the parts, connects them, and stops them. */
#include <malloc.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "aggregator/api/admin_commands.h"
#include "aggregator/api/request.h"
#include "aggregator/control/actuator.h"
#include "aggregator/control/child.h"
#include "aggregator/control/http.h"
#include "aggregator/control/node_reads.h"
#include "aggregator/control/onset_jobs.h"
#include "aggregator/control/port_probe.h"
#include "aggregator/control/site_files.h"
#include "aggregator/outputs/event_log.h"
#include "aggregator/outputs/metrics.h"
#include "aggregator/outputs/notify.h"
#include "aggregator/outputs/web.h"
#include "aggregator/server/gate.h"
#include "aggregator/standby/standby.h"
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
static struct daemon process;
static struct setup *first_setup; /* until site_files.c takes it over */
static char **arguments;
static int exit_code;

static void on_event(const struct event *event)
{
    event_log(event);
    metrics_count(event);
    onset_jobs_note(&fleet, event);
    if (context.store)
        webhook_note(event);
}

static void on_new_site(const struct site *before)
{
    if (before->reference.slurm_conf_digest != context.site->reference.slurm_conf_digest)
        peer_ask_all_to_prove(&fleet);
    node_reads_soon(0);
    context.wake();
}

static void fail_to_start(const struct err *err)
{
    log_error("%s", err->text);
    exit_code = EXIT_CANNOT_START;
    daemon_stop(&process);
}

static void take_over(const char *directory)
{
    struct err err;
    context.store = store_open(context.loop, directory, &fleet, &err);
    if (!context.store) {
        fail_to_start(&err);
        return;
    }
    store_guard(context.store, standby_doubt);
    site_files_start(&context, first_setup, on_new_site);
    first_setup = NULL;
    webhook_start(&context);
    alerts_start(&context);
    node_reads_start(&context);
    actuator_start(&context);
    port_probe_start(&context);
    fleet_begin_listening(&fleet, clock_steady());
    if (geteuid() != 0 && geteuid() != context.site->reference.slurm_uid)
        log_warning("running as uid %u: agents accept only root or SlurmUser", geteuid());
    turns_tick_now();
}

/* All that we know is now out of date, and a new start is the surest way to forget it. */
static void start_over(const char *error, void *unused)
{
    (void)error, (void)unused;
    if (stopped_at)
        return;
    execv((const char *)getauxval(AT_EXECFN), arguments); // NOLINT(performance-no-int-to-ptr)
    struct err err;
    err_system(&err, "cannot start again as a standby");
    log_error("%s", err.text);
    _exit(EXIT_CANNOT_START);
}

static void start_over_unsaved(uv_timer_t *timer)
{
    start_over(NULL, timer);
}

static void step_down(void)
{
    log_info("another aggregator is taking over; starting again as a standby");
    context.stopping = true;
    child_kill_all("another aggregator is taking over");
    http_give_up_changes("another aggregator is taking over");
    daemon_after(&last_resort, STOP_PATIENCE, start_over_unsaved);
    store_save(context.store, start_over, NULL);
}

static void start(void)
{
    static const struct standby_calls calls = {take_over, step_down, server_has_port};
    struct err err;
    context.setup = first_setup;
    daemon_timer(context.loop, &last_resort, NULL);
    uv_unref((uv_handle_t *)&last_resort);
    turns_start(&context);
    fleet_init(&fleet, on_event);
    if (standby_start(&context, &calls, &err) < 0)
        fail_to_start(&err);
    if (!context.stopping && (server_start(&context, request_serve_peer, &err) < 0 ||
                              metrics_start(&context, &err) < 0 || web_start(&context, &err) < 0))
        fail_to_start(&err);
}

static void reload(struct daemon *daemon)
{
    (void)daemon;
    if (context.store)
        site_files_reload();
    else
        log_info("a standby needs no reload: it follows the files as they change");
}

/* A thread that waits for munged, the resolver or a disk cannot be cancelled. */
static void give_up_waiting(uv_timer_t *timer)
{
    if (!context.store || !store_is_writing(context.store) ||
        clock_steady() - stopped_at >= LAST_WRITE_PATIENCE)
        _exit(exit_code);
    daemon_after(timer, STOP_PATIENCE, give_up_waiting);
}

static void stop(struct daemon *daemon)
{
    (void)daemon;
    context.stopping = true;
    stopped_at = clock_steady();
    turns_stop();
    standby_stop();
    if (context.store)
        store_stop(context.store);
    gate_stop();
    admin_commands_stop();
    actuator_stop();
    child_kill_all("the aggregator is stopping");
    http_stop();
    metrics_stop();
    web_stop();
    port_probe_stop();
    server_stop();
    daemon_after(&last_resort, STOP_PATIENCE, give_up_waiting);
}

static void prepare_process(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* So that Slurm's node table, read once a minute, goes back to the system. */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    while (waitpid(-1, NULL, WNOHANG) > 0) /* those that step_down() killed */
        ;
}

int main(int argc, char **argv)
{
    int code = program_parse(&program, argc, argv);
    if (code >= 0)
        return code;
    daemon_defer_reload();
    struct setup *setup = setup_read_strictly(program.config_path);
    if (setup && !setup->slurm.path)
        log_error("%s", setup->slurm_error.text);
    if (!setup || !setup->slurm.path) {
        setup_free(setup);
        return EXIT_CANNOT_START;
    }
    prepare_process();
    arguments = argv;
    first_setup = setup;
    process = (struct daemon){.reload = reload, .stop = stop};
    daemon_init(&process);
    context.loop = &process.loop;
    start();
    daemon_run(&process);
    store_close(context.store);
    fleet_free(&fleet);
    site_files_free();
    onset_jobs_free();
    standby_free();
    setup_free(first_setup);
    return exit_code;
}
