/* The floor for `shealth check`: the system calls of the default checks on a lab node, with no
 * configuration, deadline, isolation or output. The arguments are the names to resolve, this
 * node's first and the controller's last. */
#include <assert.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <munge.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { SLURMCTLD_PORT = 6817, SLURMD_PORT = 6818 };

static char buffer[65536];

static const char *slurp(const char *path)
{
    int fd = open(path, O_RDONLY);
    ssize_t got = read(fd, buffer, sizeof buffer - 1);
    assert(got > 0);
    buffer[got] = '\0';
    close(fd);
    return buffer;
}

static struct sockaddr_in resolve(const char *name)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found = NULL;
    assert(getaddrinfo(name, NULL, &hints, &found) == 0);
    return *(struct sockaddr_in *)found->ai_addr;
}

static void slurmd(void)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/stat", strtol(slurp("/run/slurmd.pid"), NULL, 10));
    slurp(path);
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
        {AF_INET, IPPROTO_TCP, .idiag_states = 1U << TCP_LISTEN,
         .id.idiag_sport = htons(SLURMD_PORT)},
    };
    int fd = socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
    assert(send(fd, &request, sizeof request, 0) > 0 && recv(fd, buffer, sizeof buffer, 0) > 0);
    close(fd);
}

static void port(const char *node, uint16_t number)
{
    struct sockaddr_in address = resolve(node);
    address.sin_port = htons(number);
    struct pollfd wanted = {socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), POLLOUT};
    setsockopt(wanted.fd, IPPROTO_TCP, TCP_QUICKACK, &(int){0}, sizeof(int));
    setsockopt(wanted.fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    (void)connect(wanted.fd, (struct sockaddr *)&address, sizeof address);
    assert(poll(&wanted, 1, 1000) == 1 && wanted.revents == POLLOUT);
    close(wanted.fd);
}

static void launch(void)
{
    static const char *const files[] = {"status", "cmdline", "maps", "limits"};
    long pid = strtol(slurp("/run/slurmd.pid"), NULL, 10);
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%ld/%s", pid, files[i]);
        slurp(path);
    }
    assert(access("/usr/sbin/slurmstepd", X_OK) == 0);
}

static void munge(void)
{
    char *credential = NULL;
    assert(munge_encode(&credential, NULL, NULL, 0) == EMUNGE_SUCCESS);
    assert(munge_decode(credential, NULL, NULL, NULL, NULL, NULL) == EMUNGE_SUCCESS);
}

static void space(const char *path)
{
    struct statfs fs;
    struct stat status;
    assert(statfs(path, &fs) == 0 && stat(path, &status) == 0);
}

static void disk(const char *path)
{
    space(path);
    int fd = open(path, O_TMPFILE | O_WRONLY, 0600);
    assert(write(fd, buffer, 4096) == 4096);
    assert(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) == 0);
    close(fd);
}

static void mounted(const char *path)
{
    struct statfs fs;
    int fd = open(path, O_RDONLY | O_DIRECTORY);
    assert(fstatfs(fd, &fs) == 0 && syscall(SYS_getdents64, fd, buffer, 1024) >= 0);
    close(fd);
    slurp("/proc/self/mountinfo");
}

int main(int argc, char **argv)
{
    slurmd();
    port(argv[1], SLURMD_PORT);
    port(argv[argc - 1], SLURMCTLD_PORT);
    launch();
    munge();
    disk("/tmp");
    disk("/var/spool/slurmd");
    space("/");
    space("/dev/shm");
    mounted("/shared");
    for (int i = 1; i < argc; i++)
        resolve(argv[i]);
    return 0;
}
