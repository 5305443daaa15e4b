/* shealth-aggregator: its command line, its process and its signals. */
#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "aggregator/aggregator.h"
#include "common/log.h"

#define STOP_PATIENCE SECOND
enum { EXIT_CANNOT_START = 3, MMAP_THRESHOLD = 256 * 1024 };

static struct program program = {
    "Collects the nodes' health, and drains and resumes them in Slurm."};
static uv_timer_t last_resort;

static void reload(struct daemon *daemon)
{
    (void)daemon;
    aggregator_reload(program.config_path);
}

/* A thread that waits for munged, the resolver or a disk cannot be cancelled. All is journalled. */
static void give_up_waiting(uv_timer_t *timer)
{
    (void)timer;
    _exit(0);
}

static void stop(struct daemon *daemon)
{
    aggregator_stop();
    daemon_timer(&daemon->loop, &last_resort, NULL);
    daemon_after(&last_resort, STOP_PATIENCE, give_up_waiting);
    uv_unref((uv_handle_t *)&last_resort);
}

static void prepare_process(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Two threads for munged, two for the watch and one for the resolver: none waits for another.
     */
    setenv("UV_THREADPOOL_SIZE", "5", 1);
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
    aggregator.daemon = (struct daemon){.reload = reload, .stop = stop};
    daemon_init(&aggregator.daemon);
    struct err err;
    code = aggregator_start(setup, &err) < 0 ? EXIT_CANNOT_START : 0;
    if (code) {
        log_error("%s", err.text);
        daemon_stop(&aggregator.daemon);
    } else if (geteuid() != 0 && geteuid() != aggregator.reference.slurm_uid) {
        log_warning("running as uid %u: agents accept only root or SlurmUser", geteuid());
    }
    daemon_run(&aggregator.daemon);
    aggregator_free();
    return code;
}
