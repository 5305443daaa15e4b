#include "agent/checks/latch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

enum { BOOT_ID_SIZE = 40 };

int latch_open(const struct setup *setup, const char *kind, const char *name)
{
    const char *directory = config_text(&setup->config, "RunDir");
    /* Several nodes may share a host. */
    uint64_t hash = text_hash(text_hash(0, setup->node.name), name);
    AUTO_FREE char *path = xformat("%s/%s-%016" PRIx64, directory, kind, hash);
    mkdir(directory, 0755);
    /* Whoever can open the file can lock it, and so stall the check. */
    return open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

void latch_probe(const struct probe *probe, struct result *result,
                 void (*function)(const struct probe *probe, struct result *result))
{
    if (probe->dry_run) {
        function(probe, result);
        return;
    }
    const struct check *check = probe->check;
    size_t size = prober_of(check->type)->memory_size, total = BOOT_ID_SIZE + size;
    char boot_id[BOOT_ID_SIZE] = "";
    file_peek(boot_id, sizeof boot_id, "%s/proc/sys/kernel/random/boot_id", probe->root);
    AUTO_FREE char *saved = xcalloc(1, total + 1);
    AUTO_CLOSE int fd = latch_open(probe->setup, check->type->name, check->name);
    flock(fd, LOCK_EX);
    bool valid =
        pread(fd, saved, total + 1, 0) == (ssize_t)total && !memcmp(saved, boot_id, BOOT_ID_SIZE);
    if (valid)
        memcpy(probe->memory, saved + BOOT_ID_SIZE, size);

    function(probe, result);

    if (fd < 0 || (valid && !memcmp(saved + BOOT_ID_SIZE, probe->memory, size)))
        return;
    memcpy(saved, boot_id, BOOT_ID_SIZE);
    memcpy(saved + BOOT_ID_SIZE, probe->memory, size);
    if (pwrite(fd, saved, total, 0) < 0 || ftruncate(fd, (off_t)total) < 0)
        result_set(result, HEALTH_WARN, SUMMARY("%s cannot remember", check->name),
                   "writing under RunDir: %m");
}
