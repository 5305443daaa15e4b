#include "agent/checks/disk_place.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/checks/file_server.h"
#include "common/config/types.h"
#include "common/text.h"

#define ZFS_MAGIC 0x2fc12fc1

static const struct {
    uint32_t magic;
    const char *names;
} local_types[] = {
    {EXT4_SUPER_MAGIC, "ext2,ext3,ext4"},
    {XFS_SUPER_MAGIC, "xfs"},
    {BTRFS_SUPER_MAGIC, "btrfs"},
    {TMPFS_MAGIC, "tmpfs,devtmpfs,rootfs"},
    {OVERLAYFS_SUPER_MAGIC, "overlay"},
    {RAMFS_MAGIC, "ramfs"},
    {F2FS_SUPER_MAGIC, "f2fs"},
    {MSDOS_SUPER_MAGIC, "vfat,msdos"},
    {ZFS_MAGIC, "zfs"},
};

static bool is_local(const struct statfs *fs)
{
    for (size_t i = 0; i < LENGTH(local_types); i++)
        if ((uint32_t)fs->f_type == local_types[i].magic)
            return true;
    return false;
}

static void note_source(struct disk_place *place, const struct mount *mount)
{
    if (!mount->line || text_is(mount->type, "autofs"))
        return;
    for (size_t i = 0; i < LENGTH(local_types); i++)
        if (text_list_has(local_types[i].names, mount->type))
            return;
    text_copy(place->source, sizeof place->source, mount->source);
}

/* The mount check of a filesystem that should hold path, but is not mounted. */
static const struct check *absent_mount(const struct setup *setup, const char *path)
{
    vec_each (check, &setup->checks) {
        const char *point = check->type == &check_mount ? check_text(check, "Path") : NULL;
        const char *rest = point ? text_after(path, point) : NULL;
        if (!rest || (*rest && *rest != '/'))
            continue;
        AUTO_MOUNT struct mount mount = mount_holding(path);
        if (!mount.line || text_is(mount.type, "autofs") || strlen(mount.point) < strlen(point))
            return check;
    }
    return NULL;
}

static void note_expected_source(struct disk_place *place, const struct check *mount)
{
    if (!*place->source)
        text_copy(place->source, sizeof place->source, check_text(mount, "Source") ?: "");
}

void disk_place_guess(struct disk_place *place, const struct setup *setup, const char *path)
{
    if (place->is_local)
        return;
    const struct check *absent = absent_mount(setup, path);
    if (absent) {
        note_expected_source(place, absent);
        return;
    }
    AUTO_MOUNT struct mount mount = mount_holding(path);
    note_source(place, &mount);
}

void disk_place_found(struct disk_place *place, const struct setup *setup, const char *path,
                      const struct statfs *fs)
{
    if (is_local(fs)) {
        /* What lies under a server's mount point only stands in for the directory. */
        const struct check *absent = place->is_local ? NULL : absent_mount(setup, path);
        if (absent)
            note_expected_source(place, absent);
        if (!absent || !*place->source)
            *place = (struct disk_place){.is_local = true};
        return;
    }
    place->is_local = false;
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC); /* path may lead through a link */
    AUTO_MOUNT struct mount mount = mount_of_file(fd);
    note_source(place, &mount);
}

void disk_place_missing(struct disk_place *place, const struct setup *setup, const char *path)
{
    if (place->is_local || *place->source || absent_mount(setup, path))
        return;
    AUTO_FREE char *parent = xstrdup(path);
    struct stat status;
    struct statfs fs;
    /* A dangling link ends the search, and fails statfs: it may lead to a server. */
    while (lstat(parent, &status) < 0 && parent[1])
        dirname(parent);
    place->is_local = statfs(parent, &fs) == 0 && is_local(&fs);
}

void disk_place_report(const struct disk_place *place, struct result *result)
{
    if (place->is_local)
        result->scope = SCOPE_LOCAL_DISK;
    else
        file_server_name(result, place->source);
}
