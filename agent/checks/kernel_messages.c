#include "agent/checks/kernel_messages.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sys/sysfs.h"
#include "common/file.h"
#include "common/text.h"

/* Not loop, optical or network devices, where a user's broken image is enough for an error. */
#define DISK "((sd|vd|xvd|nvme|md|dm-|mmcblk|pmem)[a-z0-9]+)"
#define BLOCK_LAYER "^(blk_update_request: |print_req_error: )?"
#define XID "^NVRM: Xid \\((PCI:)?[0-9A-Fa-f:.]{10,}( GPU-C?I:[0-9]+)*\\): "
#define PROCESS "(, pid=[^,]*, name=[^,]*)?"
#define RECOVERY "(154)" PROCESS ", GPU recovery action changed from .* to 0x"
#define SXID "^nvidia-nvswitch[0-9]+: SXid \\(PCI:[0-9A-Fa-f:.]+\\): ([0-9]+), "

enum meaning {
    IGNORED,
    WARNING, /* unless its key is off */
    FATAL,
    BY_KEY,      /* as its key says */
    BY_DISK,     /* likewise, but it only warns for a disk that the node can do without */
    BY_XID_LIST, /* fatal if its key lists the subject */
};

/* The first that fits decides. Patterns start at the start of a message, since users choose the
 * names of their processes and files, and the kernel quotes them. */
static const struct rule {
    enum meaning meaning;
    const char *key;     /* holds the pattern if there is none here, else the site's choice */
    const char *summary; /* a * stands for the subject */
    const char *pattern;
    size_t subject; /* the number of its group */
} table[] = {
    {IGNORED, "Ignore"},
    {FATAL, "Fatal", "kernel error"},
    {WARNING, "Warn", "kernel warning"},

    /* These begin with the name of a process, which may be any 15 bytes. */
    {IGNORED, NULL, NULL,
     "^.{1,15}(\\[[0-9]+\\]| \\([0-9]+\\)|/[0-9]+: | invoked oom-killer|: (page "
     "allocation|vmalloc))"},

    /* Xid 154 and NVLink's 144 to 150 say how bad they are. The actions are NVML's. */
    {IGNORED, NULL, NULL, XID RECOVERY "0 "},
    {BY_XID_LIST, "FatalXids", "gpu Xid *", XID RECOVERY "[124] ", 3},
    {WARNING, NULL, "gpu Xid *", XID RECOVERY, 3},
    {WARNING, NULL, "gpu Xid *", XID "(14[4-9]|150)" PROCESS ", [A-Z0-9_]+ +Nonfatal ", 3},
    {BY_XID_LIST, "FatalXids", "gpu Xid *", XID "([0-9]+)", 3},
    {BY_KEY, "OnGpuLost", "NVSwitch SXid *", SXID "Fatal", 1},
    {WARNING, NULL, "NVSwitch SXid *", SXID "Non-fatal", 1},
    {BY_KEY, "OnGpuLost", "gpu fell off the bus",
     "^NVRM: (The NVIDIA )?GPU (at )?[0-9A-Fa-f:.]{10,}.* fallen off the bus"},
    {BY_KEY, "OnGpuLost", "gpu failed to start",
     "^NVRM: (GPU [0-9A-Fa-f:.]+ )?RmInitAdapter failed"},

    {BY_KEY, "OnMachineCheck", "machine check",
     "^mce: (\\[Hardware Error\\]: CPU [0-9]+: Machine Check Exception|Uncorrected hardware memory)"
     "|^\\{[0-9]+\\}\\[Hardware Error\\]: event severity: fatal"
     "|^EDAC MC[0-9]+: [1-9][0-9]* UE .*on "},
    {BY_KEY, "OnMachineCheck", "uncorrected memory error", "^(Memory failure:|MCE) 0x[0-9a-f]+: "},
    /* With no number, it is the firmware's record of what ended an earlier boot. */
    {WARNING, NULL, "machine check before boot", "^\\[Hardware Error\\]: event severity: fatal"},
    /* Said of corrected and uncorrected errors alike. */
    {WARNING, NULL, "machine check logged", "^mce: \\[Hardware Error\\]: Machine check events"},

    {IGNORED, NULL, NULL, " error, dev .*:\\((DISCARD|WRITE_ZEROES|WRITE_SAME)\\)"},
    {BY_DISK, "OnIoError", "* I/O error", BLOCK_LAYER "(I/O|critical medium) error, dev " DISK ",",
     3},
    /* Old kernels do not name the request, which may be one that the disk merely lacks. */
    {BY_DISK, "OnIoError", "* I/O error",
     BLOCK_LAYER "(critical target|device offline) error, dev " DISK ", .*:\\((READ|WRITE)\\)", 3},
    {WARNING, "OnIoError", "* I/O error",
     BLOCK_LAYER
     "(critical [a-z ]+|device offline|timeout|recoverable transport|protection) error, "
     "dev " DISK ",",
     3},
    {BY_KEY, "OnReadOnly", "* read-only",
     "^(EXT[234]-fs|BTRFS [a-z]+) \\((device )?" DISK "[^)]*\\): "
     "(Remounting filesystem read-only|forced readonly)",
     3},
    {BY_KEY, "OnReadOnly", "* shut down",
     "^XFS \\(" DISK "\\): .*(Shutting down filesystem|has been shut down due to log error)", 1},
    {WARNING, "OnReadOnly", "* filesystem error",
     "^(EXT[234]-fs|BTRFS) (error|critical) \\(device " DISK "[^)]*\\)", 3},
    {WARNING, "OnReadOnly", "* filesystem error",
     "^XFS \\(" DISK "\\): (metadata I/O error|Metadata (corruption|CRC error)|Corruption)", 1},
};

struct kernel_rules {
    regex_t regexes[LENGTH(table)];
    bool compiled[LENGTH(table)];
};

struct kernel_rules *kernel_rules_compile(const struct check *check)
{
    struct kernel_rules *rules = xcalloc(1, sizeof *rules);
    for (size_t i = 0; i < LENGTH(table); i++) {
        const char *pattern = table[i].pattern ?: check_text(check, table[i].key);
        rules->compiled[i] = pattern && regcomp(&rules->regexes[i], pattern, REG_EXTENDED) == 0;
    }
    return rules;
}

void kernel_rules_free_at(struct kernel_rules **rules)
{
    for (size_t i = 0; *rules && i < LENGTH(table); i++)
        if ((*rules)->compiled[i])
            regfree(&(*rules)->regexes[i]);
    free(*rules);
}

static const struct rule *match(const struct kernel_rules *rules, const char *message,
                                char *subject, size_t size)
{
    for (size_t i = 0; i < LENGTH(table); i++) {
        regmatch_t groups[4];
        size_t group = table[i].subject;
        if (!rules->compiled[i] ||
            regexec(&rules->regexes[i], message, group ? group + 1 : 0, groups, 0) != 0)
            continue;
        if (group)
            text_format(subject, size, "%.*s", groups[group].rm_eo - groups[group].rm_so,
                        message + groups[group].rm_so);
        return &table[i];
    }
    return NULL;
}

static bool lists_xid(const char *list, const char *xid)
{
    AUTO_STRINGS struct strings xids = {0};
    strings_split(&xids, list, ", ");
    return strings_have(&xids, xid);
}

/* A BMC's virtual drive or a USB stick, or one of several paths to a disk: if the last path fails,
 * the disk has an error of its own. */
static bool is_dispensable(const char *root, const char *disk)
{
    if (text_after(disk, "nvme") && strchr(disk, 'c')) /* nvme0c1n1 is a path to nvme0n1 */
        return true;
    AUTO_STRINGS struct strings holders = {0};
    sysfs_list(&holders, "%s/sys/block/%s/holders/*/dm/uuid", root, disk);
    vec_each (holder, &holders) {
        char uuid[16];
        if (file_peek(uuid, sizeof uuid, "%s", *holder) && text_after(uuid, "mpath-"))
            return true;
    }
    return sysfs_number("%s/sys/block/%s/removable", root, disk) == 1;
}

static enum health weigh(const struct rule *rule, const struct probe *probe, const char *subject)
{
    static const enum health by_action[] = {
        [ACTION_DRAIN] = HEALTH_FAIL, [ACTION_WARN] = HEALTH_WARN, [ACTION_OFF] = HEALTH_OK};
    if (rule->meaning == IGNORED)
        return HEALTH_OK;
    if (rule->meaning == BY_XID_LIST)
        return lists_xid(check_text(probe->check, rule->key), subject) ? HEALTH_FAIL : HEALTH_WARN;
    enum health chosen = rule->key && rule->pattern
                             ? by_action[(int)check_value(probe->check, rule->key)->number]
                             : HEALTH_FAIL;
    bool spared = rule->meaning == WARNING ||
                  (rule->meaning == BY_DISK && is_dispensable(probe->root, subject));
    return chosen == HEALTH_FAIL && spared ? HEALTH_WARN : chosen;
}

enum health kernel_rules_judge(const struct kernel_rules *rules, const struct probe *probe,
                               const char *message, char *summary, size_t size)
{
    char subject[32] = "";
    const struct rule *rule = match(rules, message, subject, sizeof subject);
    enum health health = rule ? weigh(rule, probe, subject) : HEALTH_OK;
    if (health != HEALTH_OK) {
        int before = (int)strcspn(rule->summary, "*");
        text_format(summary, size, "%.*s%s%s", before, rule->summary, subject,
                    rule->summary + before + (rule->subject != 0));
    }
    return health;
}
