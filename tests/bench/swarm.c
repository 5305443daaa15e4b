/* swarm COUNT [A.B]: that many agents in one process, s00001 and up, each with a real session from
 * its own address in 127.1 or A.B. They keep the agent's rhythm of heartbeats, proofs and redials,
 * but run no check. SIGUSR1 fills /tmp on a thousand of them. From SIGUSR2 on they send facts, and
 * new measurements with each beat. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/daemon.h"
#include "common/text.h"
#include "proto/channel.h"
#include "proto/credential.h"
#include "proto/link.h"

#define INTERVAL (30 * SECOND)
enum { BEATS_TO_A_PROOF = 10, FAILING = 1000, HOSTS_IN_SUBNET = 250, SLURMD_PORT = 6818 };
enum { DEVICES = 8, ONE_SLOW_IN = 100, ITEMS_SIZE = 1024 };

struct member {
    struct link link;
    uv_timer_t timer;
    uv_work_t work;
    char name[16];
    struct address_text address;
    struct channel channel;
    char *credential;
    int status;
    unsigned beats;
    int64_t backoff, asked_at;
    uint64_t proofs;
    bool connected, accepted, working, fails, sent_facts;
};

static struct setup *setup;
static const char *network; /* NULL on the aggregator's own host */
static struct member *members;
static size_t count, accepted;
static uid_t slurm_uid;
static uint64_t digest;
static bool measuring;

static void announce(const char *what)
{
    printf("%s %lld\n", what, (long long)clock_wall());
    fflush(stdout);
}

/* A few nodes have another BIOS, kernel or link, and hardly two have the same memory. */
static void send_facts(struct member *member)
{
    size_t number = (size_t)(member - members);
    AUTO_FREE char *facts = xformat(
        "os=Rocky Linux 9.4 (Blue Onyx)\nkernel=5.14.0-427.%d.1.el9_4.x86_64\nslurm=24.11.5\n"
        "lustre=2.15.5\nhugepages=always\ncpu-governor=performance\nmachine=PowerEdge XE9680\n"
        "bios=2.%d.0\ncpu=Intel(R) Xeon(R) Platinum 8480+\nmicrocode=0x2b0005c0\ncpus-online=224\n"
        "numa-nodes=2\nmemory=2015.%zu GiB\nnvidia-driver=550.90.07\ngpu-pcie-width=16\n"
        "link-speed=100000\nlink-mtu=9000\nib-rate=%d\nib-firmware=28.39.3004\nib-pcie-width=16\n",
        number % 97 ? 42 : 13, number % 53 ? 3 : 1, number % 10, number % 211 ? 400 : 200);
    link_send(&member->link, ENVELOPE(FACTS, facts, facts));
    member->sent_facts = true;
}

/* Four measurements of each of eight GPUs, within 1% of each other but for the slow ones. */
static void measure(const struct member *member, Shealth__Measurements *out, char items[ITEMS_SIZE])
{
    static const char *const names[] = {"fp16", "fp32", "fp64", "bandwidth"};
    *items = '\0';
    for (size_t i = 0; i < LENGTH(names) * DEVICES; i++)
        text_append(items, ITEMS_SIZE, "%s:%zu=%u ", names[i / DEVICES], i % DEVICES,
                    (i || (member - members) % ONE_SLOW_IN ? 50000 : 40000) +
                        randombytes_uniform(500));
    shealth__measurements__init(out);
    out->run = randombytes_random();
    out->items = items;
    out->better = BETTER_HIGHER;
    out->tolerance = 5;
}

static void report(struct member *member)
{
    static char *const names[] = {"slurmd",      "port",           "munge",
                                  "dns",         "config",         "disk:/var/spool/slurmd",
                                  "mount:/home", "mount:/scratch", "disk:/tmp",
                                  "command:gpus"};
    Shealth__Result results[LENGTH(names)], *pointers[LENGTH(names)];
    char detail[64];
    text_format(detail, sizeof detail, "%u MiB of 400 GiB free", member->beats);
    for (size_t i = 0; i < LENGTH(names); i++) {
        shealth__result__init(pointers[i] = &results[i]);
        results[i].name = names[i];
        results[i].summary = "the check has passed";
        results[i].detail = detail;
        results[i].asked_at = member->asked_at;
    }
    Shealth__Result *tmp = &results[LENGTH(names) - 2], *gpus = tmp + 1;
    Shealth__Measurements measurements;
    char items[ITEMS_SIZE];
    if (measuring)
        measure(member, gpus->measurements = &measurements, items);
    if (measuring && !member->sent_facts)
        send_facts(member);
    if (member->fails) {
        tmp->status = HEALTH_FAIL;
        tmp->summary = "/tmp full";
        tmp->scope = SCOPE_LOCAL_DISK;
        tmp->confirmed = true;
    }
    Shealth__Report all = SHEALTH__REPORT__INIT;
    all.results = pointers;
    all.n_results = LENGTH(names) - !measuring;
    link_send(&member->link, ENVELOPE(REPORT, report, &all));
}

static void identify(struct member *member)
{
    Shealth__Identity identity = SHEALTH__IDENTITY__INIT;
    identity.node = identity.boot_id = member->name;
    identity.version = VERSION;
    identity.resident = true;
    identity.interval = INTERVAL;
    identity.slurm_conf_digest = digest;
    identity.slurm_uid = slurm_uid;
    identity.addresses = (char *[]){member->address.text};
    identity.n_addresses = 1;
    link_send(&member->link, ENVELOPE(IDENTITY, identity, &identity));
}

static void make_proof(uv_work_t *work)
{
    struct member *member = work->data;
    struct vouch vouch = {SHEALTH__OFFER__PURPOSE__PROOF, .counter = ++member->proofs};
    struct err err;
    memcpy(vouch.caller_key, member->channel.session.caller_key, KEY_SIZE);
    member->credential = credential_make(setup->munge_socket, &vouch, &err);
}

static void send_proof(uv_work_t *work, int status)
{
    struct member *member = work->data;
    Shealth__Proof proof = SHEALTH__PROOF__INIT;
    proof.credential = member->credential;
    if (status == 0 && member->connected && proof.credential) {
        identify(member);
        link_send(&member->link, ENVELOPE(PROOF, proof, &proof));
    }
    xreplace(&member->credential, NULL);
    member->working = false;
}

static void on_timer(uv_timer_t *timer);

static void redial(struct member *member)
{
    member->backoff = MIN(MAX(2 * member->backoff, SECOND / 4), 8 * SECOND);
    daemon_after(&member->timer, member->backoff - randombytes_uniform(member->backoff / 2),
                 on_timer);
}

static void on_closed(struct link *link)
{
    struct member *member = (struct member *)link;
    accepted -= member->accepted;
    member->connected = member->accepted = member->sent_facts = false;
    redial(member);
}

static void on_message(struct link *link, const Shealth__Envelope *envelope)
{
    struct member *member = (struct member *)link;
    if (envelope->body_case == SHEALTH__ENVELOPE__BODY_RECHECK) {
        member->asked_at = envelope->recheck->asked_at;
        report(member);
    } else if (envelope->body_case == SHEALTH__ENVELOPE__BODY_ACCEPTED) {
        member->backoff = 0;
        member->accepted = true;
        if (++accepted == count)
            announce("all accepted");
    }
}

static void call(struct member *member, const char *host)
{
    union address source, target;
    struct err err;
    const int on = 1;
    net_resolve(member->address.text, 700 + (int)randombytes_uniform(300), &source);
    net_resolve(host, (int)config_number(&setup->config, "Port"), &target);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    member->channel = (struct channel){.fd = fd, .deadline = clock_steady() + 25 * SECOND};
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    member->status = bind(fd, &source.any, net_length(&source));
    (void)connect(fd, &target.any, net_length(&target));
    member->status = member->status ?: net_await_connect(fd, 10 * SECOND);
    member->status =
        member->status ?: channel_authenticate(&member->channel, setup, member->name, &err);
}

static void dial(uv_work_t *work)
{
    struct member *member = work->data;
    call(member, network ? setup_aggregator(setup, 0) : "127.0.0.1");
    if (member->status && setup_aggregator(setup, 1)) {
        channel_close(&member->channel);
        call(member, setup_aggregator(setup, 1));
    }
}

static void adopt(uv_work_t *work, int status)
{
    struct member *member = work->data;
    member->working = false;
    if (status || member->status) {
        channel_close(&member->channel);
        redial(member);
        return;
    }
    member->link = (struct link){.session = member->channel.session,
                                 .frame_limit = MAX_FRAME,
                                 .on_message = on_message,
                                 .on_closed = on_closed};
    member->connected = true;
    uv_tcp_init(work->loop, &member->link.tcp);
    uv_tcp_open(&member->link.tcp, member->channel.fd);
    uv_tcp_nodelay(&member->link.tcp, 1);
    link_start(&member->link);
    identify(member);
    report(member);
    daemon_after(&member->timer, randombytes_uniform(INTERVAL), on_timer);
}

static void beat(struct member *member)
{
    char resolved[512] = "";
    for (int i = 0; i < 8; i++) {
        const struct member *peer = &members[randombytes_uniform(count)];
        text_append(resolved, sizeof resolved, "%s=%s ", peer->name, peer->address.text);
    }
    Shealth__Heartbeat heartbeat = SHEALTH__HEARTBEAT__INIT;
    heartbeat.resolved = resolved;
    link_send(&member->link, ENVELOPE(HEARTBEAT, heartbeat, &heartbeat));
}

static void on_timer(uv_timer_t *timer)
{
    struct member *member = timer->data;
    if (member->connected || member->working)
        daemon_after(timer, member->connected ? INTERVAL : SECOND, on_timer);
    if (member->connected && measuring)
        report(member);
    else if (member->connected)
        beat(member);
    if (member->working || (member->connected && ++member->beats % BEATS_TO_A_PROOF))
        return;
    member->working = true;
    uv_queue_work(timer->loop, &member->work, member->connected ? make_proof : dial,
                  member->connected ? send_proof : adopt);
}

static void break_many(uv_signal_t *handle, int number)
{
    (void)handle, (void)number;
    announce("failing");
    for (size_t i = 0; i < MIN(count, FAILING); i++) {
        struct member *member = &members[i * (count / MIN(count, FAILING))];
        member->fails = true;
        if (member->connected)
            report(member);
    }
}

static void begin_measuring(uv_signal_t *handle, int number)
{
    (void)handle, (void)number;
    measuring = true;
}

/* The aggregator's port probes never complete, so nothing needs to be accepted. */
static bool stand_in_for_slurmd(void)
{
    union address any;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return net_resolve("0.0.0.0", SLURMD_PORT, &any) == 0 &&
           bind(fd, &any.any, net_length(&any)) == 0 && listen(fd, UINT16_MAX) == 0;
}

int main(int argc, char **argv)
{
    struct rlimit files;
    count = argc >= 2 ? strtoul(argv[1], NULL, 10) : 0;
    network = argc >= 3 ? argv[2] : NULL;
    setup = setup_read_strictly(NULL);
    if (!count || !setup || sodium_init() < 0 || getrlimit(RLIMIT_NOFILE, &files) < 0 ||
        !stand_in_for_slurmd())
        return fputs("usage: swarm COUNT [A.B], on a lab's host\n", stderr) < 0 ? 2 : 1;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    setenv("UV_THREADPOOL_SIZE", "16", 1);
    signal(SIGPIPE, SIG_IGN);
    slurm_uid = slurm_conf_uid(&setup->slurm, "SlurmUser");
    digest = slurm_conf_digest(&setup->slurm);
    members = xcalloc(count, sizeof *members);
    for (size_t i = 0; i < count; i++) {
        struct member *member = members[i].work.data = &members[i];
        text_format(member->name, sizeof member->name, "s%05zu", i + 1);
        text_format(member->address.text, sizeof member->address.text, "%s.%zu.%zu",
                    network ?: "127.1", i / HOSTS_IN_SUBNET, i % HOSTS_IN_SUBNET + 1);
        member->beats = randombytes_uniform(FAILING);
        daemon_timer(uv_default_loop(), &member->timer, member);
        daemon_after(&member->timer, 0, on_timer);
    }
    uv_signal_t usr1, usr2;
    uv_signal_init(uv_default_loop(), &usr1);
    uv_signal_start(&usr1, break_many, SIGUSR1);
    uv_signal_init(uv_default_loop(), &usr2);
    uv_signal_start(&usr2, begin_measuring, SIGUSR2);
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
