/* shealth-jobcomp: Slurm's JobCompLoc script. It tells the aggregator how one job has ended.
 * slurmctld runs its calls one after another, so whatever may wait happens in a child, which is
 * left to finish alone if it is slow. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/daemon.h"
#include "common/log.h"
#include "common/process.h"
#include "common/slurm/job.h"
#include "proto/channel.h"

/* The first keeps the jobs in order, and the two together bound the number of children. */
#define WAIT_FOR_CHILD (SECOND / 20)
#define CHILD_LIFE (5 * SECOND)
#define RETRY_DELAY (SECOND / 4)
enum { EXIT_ERROR = 3 };

static int send_job(struct channel *channel, const struct job *job, struct err *err)
{
    Shealth__Job message = SHEALTH__JOB__INIT;
    message.id = (char *)job->id;
    message.number = job->number;
    message.uid = job->uid;
    message.user = (char *)job->user;
    message.name = (char *)job->name;
    message.nodes = (char *)job->nodes;
    message.state = (char *)job->state;
    message.exit_code = (char *)job->exit_code;
    message.start = job->start;
    message.end = job->end;
    /* If this fails, there may be a refusal to read that says why. */
    channel_send(channel, ENVELOPE(JOB, job, &message), err);
    AUTO_MESSAGE Shealth__Envelope *answer = channel_receive(channel, err);
    return answer ? 0 : -1;
}

/* slurm.conf may be large, and an aggregator on this host can be found without it. */
static int deliver_here(const char *config_path, const struct job *job, int64_t deadline,
                        struct err *err)
{
    AUTO_CHANNEL struct channel channel = {.fd = -1, .deadline = deadline};
    struct setup early = {0};
    config_read(&early.config, config_path, err);
    int status = channel_dial_local(&channel, &early, NULL, err);
    config_free(&early.config);
    return status < 0 ? -1 : send_job(&channel, job, err);
}

static int deliver(const char *config_path, const struct job *job, struct err *err)
{
    int64_t deadline = clock_steady() + CHILD_LIFE;
    if (deliver_here(config_path, job, deadline, err) == 0)
        return 0;
    AUTO_SETUP struct setup *setup = setup_view(config_path);
    for (bool standby_here = false;; poll(NULL, 0, RETRY_DELAY)) {
        AUTO_CHANNEL struct channel channel = {.fd = -1, .deadline = deadline};
        if (((!standby_here && channel_dial_local(&channel, setup, NULL, err) == 0) ||
             channel_dial(&channel, setup, NULL, err) == 0) &&
            send_job(&channel, job, err) == 0)
            return 0;
        if (!channel.try_again)
            return -1;
        standby_here |= channel.standby;
    }
}

/* Slurm kills the script's process group, and reads its output until all have closed it. */
static void leave_slurm(void)
{
    setsid();
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    process_unblock_signals();
    signal(SIGALRM, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    alarm(CHILD_LIFE / SECOND);
}

int main(int argc, char **argv)
{
    struct program program = {"Slurm's JobCompLoc: tells the aggregator how a job has ended."};
    int code = program_parse(&program, argc, argv);
    if (code >= 0)
        return code;
    struct job job;
    char id[JOB_ID_SIZE];
    struct err err;
    int ends[2];
    pid_t child = -1;
    if (job_from_environment(&job, id, &err) == 0 && (pipe(ends) < 0 || (child = fork()) < 0))
        err_system(&err, "cannot start a process");
    if (child < 0) {
        log_error("%s", err.text);
        return EXIT_ERROR;
    }
    if (child == 0) {
        leave_slurm();
        _exit(deliver(program.config_path, &job, &err) < 0 && write(ends[1], &err, sizeof err) < 0);
    }
    close(ends[1]);
    /* slurmctld would log any other exit code as an error, for every job. */
    if (poll(&(struct pollfd){ends[0], POLLIN}, 1, WAIT_FOR_CHILD) > 0 &&
        read(ends[0], &err, sizeof err) == sizeof err)
        log_warning("job %s is not reported: %s", id, err.text);
    return 0;
}
