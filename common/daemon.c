#include "common/daemon.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/log.h"
#include "common/process.h"
#include "common/text.h"

enum { EXIT_USAGE = 3 };

int program_parse(struct program *program, int argc, char **argv)
{
    static const struct option options[] = {
        {"node", 1, NULL, 'N'},
        {"config", 1, NULL, 'f'},
        {"help", 0, NULL, 'h'},
        {"version", 0, NULL, 'V'},
        {0},
    };
    process_reserve_standard_descriptors();
    const char *name = program_invocation_short_name;
    for (int found; (found = getopt_long(argc, argv, program->takes_node ? "N:f:hV" : "f:hV",
                                         options + !program->takes_node, NULL)) != -1;) {
        if (found == 'f') {
            program->config_path = optarg;
        } else if (found == 'N') {
            program->node = optarg;
        } else if (found == 'V') {
            printf("%s " VERSION "\n", name);
            return 0;
        } else if (found == 'h') {
            printf("usage: %s [-f FILE]%s\n%s\n\n"
                   "  -f, --config FILE  read FILE, not $SHEALTH_CONF or the default\n%s"
                   "      --version      print the version\n",
                   name, program->takes_node ? " [-N NODE]" : "", program->purpose,
                   program->takes_node ? "  -N, --node NODE    act as this node\n" : "");
            return 0;
        } else {
            return EXIT_USAGE;
        }
    }
    if (optind == argc)
        return -1;
    log_error("unexpected argument '%.40s'; see --help", argv[optind]);
    return EXIT_USAGE;
}

void daemon_stop(struct daemon *daemon)
{
    uv_close((uv_handle_t *)&daemon->signals, NULL);
    close_at(&daemon->signal_fd);
    uv_close((uv_handle_t *)&daemon->watchdog, NULL);
    daemon->stop(daemon);
}

static void on_signal(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct daemon *daemon = poll->data;
    struct signalfd_siginfo caught;
    if (read(daemon->signal_fd, &caught, sizeof caught) != sizeof caught)
        return;
    if (caught.ssi_signo == SIGHUP)
        daemon->reload(daemon);
    else
        daemon_stop(daemon);
}

/* They stay blocked for good, so one that comes during a stop or an exec neither kills us nor is
 * lost. A handler would not outlast the exec. */
static void listen_for_signals(struct daemon *daemon)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    daemon->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    must(uv_poll_init(&daemon->loop, &daemon->signals, daemon->signal_fd) == 0 ? daemon : NULL);
    daemon->signals.data = daemon;
    uv_poll_start(&daemon->signals, UV_READABLE, on_signal);
}

/* One datagram. libsystemd would send the same, and load five more libraries on every node. */
void daemon_feed_watchdog(void)
{
    static const char message[] = "WATCHDOG=1";
    const char *path = getenv("WATCHDOG_USEC") ? getenv("NOTIFY_SOCKET") : NULL;
    if (!path)
        return;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, path);
    size_t length = offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path);
    if (*path == '@')
        *address.sun_path = '\0';
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address, (socklen_t)length);
}

static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    daemon_feed_watchdog();
}

void daemon_defer_reload(void)
{
    sigset_t reload;
    sigemptyset(&reload);
    sigaddset(&reload, SIGHUP);
    sigprocmask(SIG_BLOCK, &reload, NULL);
}

void daemon_init(struct daemon *daemon)
{
    log_with_timestamps();
    signal(SIGPIPE, SIG_IGN);
    must(uv_loop_init(&daemon->loop) == 0 ? daemon : NULL);
    listen_for_signals(daemon);
    uint64_t limit_ms = strtoull(getenv("WATCHDOG_USEC") ?: "0", NULL, 10) / 1000;
    daemon_timer(&daemon->loop, &daemon->watchdog, NULL);
    if (limit_ms)
        uv_timer_start(&daemon->watchdog, on_watchdog, 0, limit_ms / 3);
}

void daemon_run(struct daemon *daemon)
{
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
}

void daemon_timer(uv_loop_t *loop, uv_timer_t *timer, void *owner)
{
    uv_timer_init(loop, timer);
    timer->data = owner;
}

void daemon_after(uv_timer_t *timer, int64_t delay, uv_timer_cb callback)
{
    uv_timer_start(timer, callback, (uint64_t)MAX(delay, 0), 0);
}

void daemon_free_handle(uv_handle_t *handle)
{
    free(handle);
}
