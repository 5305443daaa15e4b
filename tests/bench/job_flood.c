/* job_flood FIRST COUNT PER_SECOND: reports jobs as shealth-jobcomp does, a session for each. They
 * are of 500 users on s0001 to s5000, and one in ten fails. */
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "proto/channel.h"

static int report(const struct setup *setup, uint32_t number, struct err *err)
{
    bool failed = randombytes_uniform(10) == 0;
    uint32_t node = 1 + randombytes_uniform(4990);
    char id[16], user[16], nodes[32];
    Shealth__Job job = SHEALTH__JOB__INIT;
    job.number = number;
    job.uid = 10000 + randombytes_uniform(500);
    text_format(job.id = id, sizeof id, "%u", number);
    text_format(job.user = user, sizeof user, "user%u", job.uid);
    text_format(job.nodes = nodes, sizeof nodes, number % 20 ? "s%04u" : "s[%04u-%04u]", node,
                node + 7);
    job.name = "relax-structure-0042";
    job.state = failed ? "FAILED" : "COMPLETED";
    job.exit_code = failed ? "1:0" : "0:0";
    job.end = clock_wall();
    job.start = job.end - (int64_t)randombytes_uniform(failed ? 90 : 3600) * SECOND;
    AUTO_CHANNEL struct channel channel = {.fd = -1, .deadline = clock_steady() + MINUTE};
    if (channel_dial_local(&channel, setup, NULL, err) < 0 ||
        channel_send(&channel, ENVELOPE(JOB, job, &job), err) < 0)
        return -1;
    AUTO_MESSAGE Shealth__Envelope *answer = channel_receive(&channel, err);
    return answer ? 0 : -1;
}

int main(int argc, char **argv)
{
    AUTO_SETUP struct setup *setup = setup_read_strictly(NULL);
    if (argc != 4 || !setup || sodium_init() < 0)
        return fputs("usage: job_flood FIRST COUNT PER_SECOND, on a lab's controller\n", stderr) < 0
                   ? 2
                   : 1;
    uint32_t first = (uint32_t)strtoul(argv[1], NULL, 10),
             count = (uint32_t)strtoul(argv[2], NULL, 10);
    double gap = (double)SECOND / strtod(argv[3], NULL);
    int64_t began = clock_steady();
    for (uint32_t i = 0; i < count; i++) {
        struct err err;
        poll(NULL, 0, (int)MAX(began + (int64_t)(i * gap) - clock_steady(), 0));
        if (report(setup, first + i, &err) < 0) {
            log_error("%s", err.text);
            return 1;
        }
    }
    return 0;
}
