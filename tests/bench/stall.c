/* Preloaded into a daemon, this stands for a slow disk while /run/stall-disk exists, and for a
 * directory server that is down while /run/stall-users does. */
#include <dlfcn.h>
#include <pwd.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
enum { SYNC_SECONDS = 2, POLL_MICROSECONDS = 50000 };

static void wait_for_disk(void)
{
    if (access("/run/stall-disk", F_OK) == 0)
        sleep(SYNC_SECONDS);
}

static void wait_for_users(void)
{
    while (access("/run/stall-users", F_OK) == 0)
        usleep(POLL_MICROSECONDS);
}

int fsync(int fd)
{
    wait_for_disk();
    return REAL(fsync)(fd);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int fdatasync(int fd)
{
    wait_for_disk();
    return REAL(fdatasync)(fd);
}

struct passwd *getpwnam(const char *name)
{
    wait_for_users();
    return REAL(getpwnam)(name);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int getpwnam_r(const char *name, struct passwd *entry, char *room, size_t size,
               struct passwd **found)
{
    wait_for_users();
    return REAL(getpwnam_r)(name, entry, room, size, found);
}
