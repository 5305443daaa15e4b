/* Directories, mounts and files. */
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/config/node_spec.h"
#include "common/config/types.h"
#include "common/slurm/launch_conf.h"
#include "common/text.h"

static const struct key disk_keys[] = {
    {"Path", KIND_PATH, "a directory; it need not be a mount point", .required = true},
    {"MinFree", KIND_SIZE_OR_PERCENT, "fail below this; by default the smaller of 1G and 5%"},
    {"WarnFree", KIND_SIZE_OR_PERCENT, "warn below this; by default the smaller of 5G and 10%"},
    {"MinInodes", KIND_COUNT_OR_PERCENT, "fail below this; by default the smaller of 1000 and 1%"},
    {"Writable", KIND_BOOL, "no: check space alone, and write nothing", "yes"},
    {"ForJobs", KIND_BOOL, "yes: any user must be able to write there, as in /tmp"},
    {"IfMounted", KIND_BOOL, "yes: pass unless Path is a mount point", "no"},
    {0},
};

static bool is_checked(const struct checks *checks, const char *path)
{
    vec_each (check, checks)
        if (check->type == &check_disk && text_is(check_text(check, "Path"), path))
            return true;
    return false;
}

static void disk_defaults(const struct setup *setup, struct checks *checks)
{
    AUTO_FREE char *tmpfs = node_spec_tmpfs(setup);
    AUTO_FREE char *spool = node_spec_spool(setup);
    checks_add(checks, &check_disk, "Path", "/tmp", NULL);
    checks_add(checks, &check_disk, "Path", tmpfs, NULL);
    if (job_container_is_on(&setup->slurm)) /* jobs then have a /tmp of their own */
        checks_add(checks, &check_disk, "Path", "/tmp", "Action", "warn", NULL);
    checks_add(checks, &check_disk, "Path", spool, NULL);
    /* Many jobs run without room in these, unless Slurm's own directories are the same. */
    static const char *const others[] = {"/", "/dev/shm"};
    for (size_t i = 0; i < LENGTH(others); i++)
        if (!is_checked(checks, others[i]))
            checks_add(checks, &check_disk, "Path", others[i], "Action", "warn", "Writable", "no",
                       "WarnFree", "0", NULL);
}

const struct check_type check_disk = {
    .name = "disk",
    .help = "space, inodes, a real write and jobs' access; by default /tmp, TmpFS and the spool",
    .keys = disk_keys,
    .target = "Path",
    .scope = SCOPE_SHARED, /* until the probe has seen a local filesystem */
    .defaults = disk_defaults,
};

static const struct key mount_keys[] = {
    {"Path", KIND_PATH, "the mount point", .required = true},
    {"Type", KIND_TEXT, "the filesystem's type; a list of patterns such as nfs*"},
    {"Source", KIND_TEXT, "what is mounted; a pattern"},
    {"Options", KIND_TEXT, "patterns for options it must have; rw is implied unless one fits ro"},
    {0},
};

/* The types of /etc/fstab that have a server, and what the mount table calls them. */
static const struct {
    const char *written, *mounted;
} network_types[] = {
    {"nfs,nfs4,efs", "nfs*"},
    {"cifs,smb3", "cifs,smb3"},
    {"lustre", "lustre"},
    {"gpfs", "gpfs"},
    {"beegfs", "beegfs"},
    {"wekafs", "wekafs"},
    {"panfs", "panfs"},
    {"pvfs2", "pvfs2"},
    {"dvs", "dvs"},
    {"9p", "9p"},
    {"virtiofs", "virtiofs"},
    {"ceph,fuse.ceph", "*ceph*"},
    {"glusterfs,fuse.glusterfs", "*glusterfs"},
    {"sshfs,fuse.sshfs", "fuse*"},
    {"daos,cvmfs,quobyte,moosefs,juicefs", "fuse*,cvmfs"},
};

static const char *mounted_type(const char *written)
{
    for (size_t i = 0; i < LENGTH(network_types); i++)
        if (text_list_has(network_types[i].written, written))
            return network_types[i].mounted;
    return NULL;
}

/* Some filesystems are read-only whatever their line says, and a bind mount is as its source. */
static const char *expected_mode(const char *type, const char *options)
{
    if (text_list_has(options, "ro"))
        return "ro";
    bool either = text_list_has("cvmfs,squashfs,erofs,iso9660", type) ||
                  text_list_has(options, "bind") || text_list_has(options, "rbind");
    return either ? "r[ow]" : NULL;
}

static void mount_defaults(const struct setup *setup, struct checks *checks)
{
    (void)setup;
    FILE *fstab = setmntent("/etc/fstab", "re");
    for (const struct mntent *entry; fstab && (entry = getmntent(fstab));) {
        const char *type = mounted_type(entry->mnt_type), *options = text_trim(entry->mnt_opts);
        const char *source = text_after(entry->mnt_fsname, "\xef\xbb\xbf") ?: entry->mnt_fsname;
        if (*source != '#' && (type || text_list_has(options, "_netdev")) &&
            !text_list_has(options, "noauto"))
            checks_add(checks, &check_mount, "Path", entry->mnt_dir, "Type", type, "Source",
                       type ? source : NULL, "Options", expected_mode(entry->mnt_type, options),
                       NULL);
    }
    if (fstab)
        endmntent(fstab);
}

const struct check_type check_mount = {
    .name = "mount",
    .help = "mounted as expected, and readable; by default the network filesystems of /etc/fstab",
    .keys = mount_keys,
    .target = "Path",
    .scope = SCOPE_SHARED,
    .defaults = mount_defaults,
};

static const struct key file_keys[] = {
    {"Path", KIND_PATH, "any kind of file", .required = true},
    {"Exists", KIND_BOOL, "no: it must not exist", "yes"},
    {"FollowLinks", KIND_BOOL, "no: judge a symbolic link itself, as Type=link does", "yes"},
    {"Type", KIND_CHOICE, "what it is", NULL, "file,directory,link,char,block,socket,fifo"},
    {"Owner", KIND_TEXT, "a name or a uid"},
    {"Group", KIND_TEXT, "a name or a gid"},
    {"Mode", KIND_TEXT, "exactly these permissions, in octal"},
    {"ModeHas", KIND_TEXT, "at least these"},
    {"Access", KIND_TEXT, "what shealth itself may do with it: any of r, w and x"},
    {"Device", KIND_TEXT, "a device's MAJOR:MINOR"},
    {"MinSize", KIND_SIZE, "at least this long"},
    {"MaxAge", KIND_DURATION, "modified at most this long ago"},
    {"MinAge", KIND_DURATION, "modified at least this long ago"},
    {"Contains", KIND_REGEX, "some line must fit"},
    {"Lacks", KIND_REGEX, "no line may fit; if that is all, the file need not exist"},
    {0},
};

static bool is_made_of(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

static int validate_file(const struct check *check, struct err *err)
{
    static const struct {
        const char *key, *characters, *example;
    } forms[] = {
        {"Mode", "01234567", "0644"},
        {"ModeHas", "01234567", "0644"},
        {"Access", "rwx", "rw"},
        {"Device", "0123456789:", "1:3"},
    };
    for (size_t i = 0; i < LENGTH(forms); i++) {
        const char *key = forms[i].key, *text = check_text(check, key);
        if (text && (!is_made_of(text, forms[i].characters) ||
                     (text_after(key, "Mode") && strtoul(text, NULL, 8) > ALLPERMS) ||
                     (text_is(key, "Device") && !strchr(text, ':'))))
            return err_set(err, "%s: '%.40s' is not like %s", key, text, forms[i].example);
    }
    return 0;
}

const struct check_type check_file = {
    .name = "file",
    .help = "a file's existence, type, owner, mode, age and content",
    .keys = file_keys,
    .target = "Path",
    .validate = validate_file,
};
