/* What the agent, the hook and the aggregator share as programs: their command line, and for the
 * daemons, their signals. */
#pragma once

#include <uv.h>

#include "common/base.h"

struct program {
    const char *purpose; /* for --help */
    bool takes_node;
    const char *config_path, *node; /* from -f and -N */
};

/* Returns -1 to go on, or the exit code after --help, --version or a mistake. */
int program_parse(struct program *program, int argc, char **argv);

struct daemon {
    void (*reload)(struct daemon *daemon); /* SIGHUP */
    void (*stop)(struct daemon *daemon);   /* SIGTERM, SIGINT: close everything on the loop */
    uv_loop_t loop;
    uv_poll_t signals;
    int signal_fd;
    uv_timer_t watchdog;
};

/* For slow work before daemon_init(): a SIGHUP waits for the loop, and does not kill. */
void daemon_defer_reload(void);
/* Call before any thread starts. Children must call process_unblock_signals(). */
void daemon_init(struct daemon *daemon);
/* Runs the loop until stop has closed everything. */
void daemon_run(struct daemon *daemon);
/* As if SIGTERM had come. */
void daemon_stop(struct daemon *daemon);
/* The loop does this by itself, as often as systemd's WatchdogSec= asks. For a long start. */
void daemon_feed_watchdog(void);
/* A timer whose data is owner. */
void daemon_timer(uv_loop_t *loop, uv_timer_t *timer, void *owner);
/* Calls back once, after a delay that may be negative. */
void daemon_after(uv_timer_t *timer, int64_t delay, uv_timer_cb callback);
/* For uv_close(), on a handle that is the first member of an allocation. */
void daemon_free_handle(uv_handle_t *handle);
