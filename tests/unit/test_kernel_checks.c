/* The checks of the kernel's log and of its process table. */
#include "tests/unit/node_support.h"

#include <unistd.h>

#define XID(number) "NVRM: Xid (PCI:0000:3b:00): " #number ", pid=7, name=python, some words"
#define NVLINK "NVRM: Xid (PCI:0000:3b:00): "
#define RECOVERY NVLINK "154, GPU recovery action changed from 0x1 (GPU Reset Required) to "
#define SXID "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): "

static void test_messages(void **state)
{
    static const struct {
        const char *message, *keys, *finding;
    } rows[] = {
        {XID(79), "", "fail! gpu Xid 79 (NVRM: Xid (PCI:0000:3b:00): 79, pid=7"},
        {"NVRM: Xid (PCI:0000:3b:00 GPU-I:02 GPU-CI:00): 109, pid=7", "", "fail! gpu Xid 109"},
        {XID(13), "", "warn gpu Xid 13"},
        {XID(7), "", "warn gpu Xid 7"},
        {XID(790), "", "warn gpu Xid 790"},
        {XID(79), "FatalXids=none", "warn"},
        {XID(94), "FatalXids=\"48, 94\"", "fail! gpu Xid 94"},
        {XID(79), "Ignore=0000:3b", "ok"},
        {XID(79), "FatalXids=31", "any job's bug causes Xid 31"},
        {XID(79), "FatalXids=48-79", "'48-79' is not an Xid"},
        {"NVRM: Xid (PCI:[4711]: segfault at 0 ip 0): 79", "", "ok"},
        {"MCE 0x1: [4242]: segfault at 0 ip 0 sp 0 error 4", "", "ok"},
        {"MCE 0x1:  invoked oom-killer: gfp_mask=0xcc0", "", "ok"},
        {"MCE 0x1: : page allocation failure: order:9", "", "ok"},
        {"MCE 0x1:  (4242): /proc/4242/oom_adj is deprecated", "", "ok"},
        {"EDAC MC0: 1 UE [4242]: segfault at 0 ip 0 likely on CPU 1", "", "ok"},
        {"XFS (sda): [4242]: segfault at 0 in Shutting down filesystem[400000+1000]", "", "ok"},
        {"audit: name=\"I/O error, dev sda, " XID(79) "\"", "", "ok"},
        {"mce: [Hardware Error]: CPU 3: Machine Check Exception: 5 Bank 4: b2", "",
         "fail! machine check"},
        {"EDAC MC0: 1 UE memory read error on DIMM_A1 (channel:0)", "", "fail! machine check"},
        {"EDAC MC0: 1 UE on DIMM_A1 (channel:0)", "", "fail! machine check"},
        {"EDAC MC0: 0 UE memory read error on DIMM_A1 (channel:0)", "", "ok"},
        {"{1}[Hardware Error]: event severity: fatal", "", "fail! machine check"},
        {"[Hardware Error]: event severity: fatal", "", "warn machine check before boot"},
        {"EDAC MC0: 1 CE memory read error on DIMM_A1 (channel:0)", "", "ok"},
        {"mce: [Hardware Error]: Machine check events logged", "", "warn machine check logged"},
        {"Memory failure: 0x20000: recovery action for free buddy page: Recovered", "",
         "fail! uncorrected memory error"},
        {"Memory failure: soft offline: 0x20000: invalidated", "", "ok"},
        {RECOVERY "0x1 (GPU Reset Required)", "", "fail! gpu Xid 154"},
        {RECOVERY "0x2 (Node Reboot Required)", "", "fail! gpu Xid 154"},
        {RECOVERY "0x4 (Drain and Reset)", "FatalXids=none", "warn gpu Xid 154"},
        {RECOVERY "0x3 (Drain P2P)", "", "warn gpu Xid 154"},
        {RECOVERY "0x0 (None)", "", "ok"},
        {NVLINK "149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 09 (0x1)", "", "fail! gpu Xid 149"},
        {NVLINK "149, NETIR_LINK_EVT Nonfatal XC0 i0 Link 09 (0x1)", "", "warn gpu Xid 149"},
        {NVLINK "145, pid=7, name=a b, RLW_REMAP Nonfatal XC0 i0", "", "warn gpu Xid 145"},
        {SXID "20034, Fatal, Link 3 went down", "", "fail! NVSwitch SXid 20034"},
        {SXID "20034, Fatal, Link 3 went down", "OnGpuLost=warn", "warn NVSwitch SXid 20034"},
        {SXID "12028, Non-fatal, Link 3 egress error", "", "warn NVSwitch SXid 12028"},
        {SXID "12028, Severity 0 Engine instance 3", "", "ok"},
        {"NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", "", "fail! gpu fell off the bus"},
        {"NVRM: The NVIDIA GPU 0000:3b:00.0\\x0aNVRM: has\\x5cx0aNVRM: fallen off the bus", "",
         "fail! gpu fell off the bus (NVRM: The NVIDIA GPU 0000:3b:00.0 NVRM: has NVRM: fallen"},
        {"NVRM: GPU 0000:3b:00.0: RmInitAdapter failed! (0x22:0x56:9)", "", "fail! gpu failed to"},
        {"a\\x5cb \\xc3\\xa9\\x1b\\x00.\\x5", "Warn=^a", "(a\\b \xc3\xa9? .\\x5)"},
        {"name\\x0aI/O error, dev sda, sector 8", "", "ok"},
        {"critical target error, dev sda, sector 0 op 0x1:(WRITE) flags 0", "", "fail! sda I/O"},
        {"critical target error, dev sda, sector 0 op 0x3:(DISCARD) flags 0", "", "ok"},
        {"blk_update_request: critical target error, dev sda, sector 0", "", "warn sda I/O error"},
        {"timeout error, dev sda, sector 0 op 0x1:(WRITE)", "OnIoError=off", "ok"},
        {"I/O error, dev nvme0c1n1, sector 8 op 0x0:(READ)", "", "warn nvme0c1n1 I/O error"},
        {"EXT4-fs error (device sda2): ext4_lookup:1: inode #2", "", "warn sda2 filesystem error"},
        {"EXT4-fs error (device loop0): ext4_lookup:1: inode #2", "", "ok"},
        {"XFS (md0): Metadata corruption detected at a", "", "warn md0 filesystem error"},
        {"I/O error, dev nvme0n1, sector 8 op 0x0:(READ) flags 0x0", "", "fail! nvme0n1 I/O error"},
        {"blk_update_request: critical medium error, dev sdb, sector 8", "", "fail! sdb I/O error"},
        {"I/O error, dev sda, sector 8", "OnIoError=warn", "warn sda I/O error"},
        {"I/O error, dev sda, sector 8", "OnIoError=off", "ok"},
        {"I/O error, dev sda, sector 8 op 0x3:(DISCARD) flags 0x0", "", "ok"},
        {"I/O error, dev sdm, sector 8", "", "warn sdm I/O error"},
        {"I/O error, dev sdm, sector 8", "OnIoError=off", "ok"},
        {"I/O error, dev dm-0, sector 8", "", "fail! dm-0 I/O error"},
        {"I/O error, dev sdr, sector 0", "", "warn sdr I/O error"},
        {"I/O error, dev loop3, sector 8 op 0x0:(READ)", "", "ok"},
        {"blk_update_request: I/O error, dev fd0, sector 0", "", "ok"},
        {"EXT4-fs (sda2): Remounting filesystem read-only", "", "fail! sda2 read-only"},
        {"EXT4-fs (loop0): Remounting filesystem read-only", "", "ok"},
        {"BTRFS info (device dm-1: state EA): forced readonly", "", "fail! dm-1 read-only"},
        {"XFS (md0): Log I/O Error Detected. Shutting down filesystem", "", "fail! md0 shut down"},
        {"LustreError: 1:0: LBUG", "Fatal=LBUG", "fail! kernel error (LustreError: 1:0: LBUG)"},
        {"nfs: server a not responding", "Warn=^nfs:", "warn kernel warning"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        new_node("");
        AUTO_FREE char *log =
            xformat("6,0,0,-;start\n3,1,5000000,-;%s\n DEVICE=+pci,1,2;x\n", rows[i].message);
        AUTO_FREE char *line = xformat("Check=kernel %s", rows[i].keys);
        put(log, "dev/kmsg");
        put("mpath-36001405aaaaaaaaaaaaaaaaaaaaaaaaa\n", "sys/block/sdm/holders/dm-0/dm/uuid");
        put("LVM-aaaa\n", "sys/block/sdb/holders/dm-1/dm/uuid");
        put("0\n", "sys/block/sdb/removable");
        put("1\n", "sys/block/sdr/removable");
        assert_contains(probe_type("kernel", line), rows[i].finding);
    }
}

static void test_fatal_event_lasts_until_resume_or_reboot(void **state)
{
    new_node("");
    assert_finds("kernel", "", "unknown kernel log not checked (/dev/kmsg: No such file");
    put("3,1,0,-;" XID(79) "\n3,2,0,-;" XID(119) "\n", "dev/kmsg");
    assert_finds("kernel", "", "fail! gpu Xid 79");
    put("6,900,0,-;the ring has wrapped\n", "dev/kmsg");
    assert_finds("kernel", "", "fail! gpu Xid 79");
    put("3,901,0,-;" XID(48) "\n", "dev/kmsg");
    node.forget = true;
    assert_finds("kernel", "", "ok");
    assert_finds("kernel", "", "ok");
    put("3,901,0,-;" XID(48) "\n3,902,0,-;" XID(74) "\n", "dev/kmsg");
    assert_finds("kernel", "", "fail! gpu Xid 74");
    put("second-boot\n", "proc/sys/kernel/random/boot_id");
    put("6,0,0,-;start\n", "dev/kmsg");
    assert_finds("kernel", "", "ok");
    put("3,1,0,-;" XID(95) "\n", "dev/kmsg");
    assert_finds("kernel", "", "fail! gpu Xid 95");
}

static void test_forgotten_events_stay_so_under_another_name(void **state)
{
    new_node("");
    put("3,1,0,-;" XID(79) "\n", "dev/kmsg");
    assert_finds("kernel", "Name=a", "fail! gpu Xid 79");
    assert_finds("kernel", "Name=b", "fail! gpu Xid 79");
    node.forget = true;
    assert_finds("kernel", "Name=b", "ok");
    assert_finds("kernel", "Name=c", "ok");
    put("3,1,0,-;" XID(79) "\n3,2,0,-;" XID(48) "\n", "dev/kmsg");
    assert_finds("kernel", "Name=d", "fail! gpu Xid 48");
    put("second-boot\n", "proc/sys/kernel/random/boot_id");
    assert_finds("kernel", "Name=e", "fail! gpu Xid 79");
}

/* The file's name and layout are those of version 1.0.0. */
static void test_fatal_event_survives_an_upgrade(void **state)
{
    static const struct {
        char boot_id[40];
        uint64_t next;
        struct {
            char summary[64], message[224];
            int64_t at;
        } fatal, warning;
    } saved = {"first-boot", 2, {"gpu Xid 79", "from before the upgrade"}};
    new_node("");
    put("6,900,0,-;the ring has wrapped\n", "dev/kmsg");
    put("", "run/kernel-5bcea08d1fd45bd8");
    AUTO_FREE char *path = xformat("%s/run/kernel-5bcea08d1fd45bd8", node.root);
    AUTO_FCLOSE FILE *file = fopen(path, "w");
    assert_int_equal(fwrite(&saved, sizeof saved, 1, file), 1);
    fflush(file);
    assert_finds("kernel", "", "fail! gpu Xid 79 (from before the upgrade)");
}

static void test_warning_lasts_an_hour(void **state)
{
    new_node("");
    put("3,1,90000000,-;" XID(31) "\n", "dev/kmsg");
    put("3689.00 0\n", "proc/uptime");
    assert_finds("kernel", "", "warn gpu Xid 31");
    put("3690.00 0\n", "proc/uptime");
    assert_finds("kernel", "", "ok");
}

struct fake {
    int pid, parent, uid;
    const char *name, *state, *pending, *cgroup;
    int threads;
    bool is_roots; /* whatever its effective uid */
};

static void add(struct fake task)
{
    AUTO_FREE char *status =
        xformat("Name:\t%s\nState:\t%s\nPPid:\t%d\nUid:\t%d\t%d\t0\t0\nThreads:\t%d\n"
                "SigPnd:\t0000000000000000\nShdPnd:\t%s\n",
                task.name, task.state ?: "S", task.parent, task.is_roots ? 0 : task.uid, task.uid,
                task.threads ?: 1, task.pending ?: "0");
    put(status, "proc/%d/status", task.pid);
    put(task.cgroup ?: "0::/\n", "proc/%d/cgroup", task.pid);
}

static void test_stuck(void **state)
{
    new_node("");
    add((struct fake){10, .name = "dd", .state = "D (disk sleep)", .pending = "4000"});
    add((struct fake){11, .name = "zombie", .state = "Z", .pending = "100"});
    add((struct fake){12, .name = "shealth-worker", .state = "D", .pending = "100"});
    assert_finds("stuck", "", "ok");
    add((struct fake){13, .name = "train", .state = "Z", .pending = "100", .threads = 2});
    add((struct fake){14, .name = "cp", .state = "D", .pending = "100"});
    put("rwsem_down", "proc/13/wchan");
    assert_finds("stuck", "", "fail unkillable process (2, such as train, pid 13, in rwsem_down)");
    assert_finds("stuck", "Max=2", "warn");
}

static void test_stray(void **state)
{
    new_node("");
    add((struct fake){1, 0, 0, "init"});
    add((struct fake){10, 1, 0, "slurmstepd"});
    add((struct fake){11, 10, 71234, "bash"});
    add((struct fake){9, 11, 71234, "app"});
    add((struct fake){20, 1, 71234, "v2", .cgroup = "0::/system.slice/slurmstepd.scope/job_7/u\n"});
    add((struct fake){21, 1, 71234, "v1", .cgroup = "7:freezer:/slurm/uid_71234/job_7/step_0\n"});
    add((struct fake){22, 1, 71234, "systemd", .cgroup = "0::/a/user@71234.service/init.scope\n"});
    add((struct fake){23, 1, 65534, "dnsmasq"});
    add((struct fake){24, 1, 999, "munged"});
    assert_finds("stray", "", "ok");
    add((struct fake){30, 1, 71234, "miner"});
    assert_finds("stray", "", "fail stray processes (1 outside any job, such as miner of 71234");
    assert_finds("stray", "ExceptUsers=a,71234", "ok");
    assert_finds("stray", "MinUid=80000", "ok");
}

static void test_only_a_real_slurmstepd_counts(void **state)
{
    static const struct {
        struct fake task;
        const char *program;
        bool real;
    } rows[] = {
        {{.uid = 0}, "/usr/sbin/slurmstepd-wlm (deleted)", true},
        {{.uid = 71234, .is_roots = true}, "/usr/sbin/slurmstepd", true},
        {{.uid = 71234}, "/home/u/slurmstepd"},
        {{.uid = 0}, "/usr/bin/sudo"},
        {{.uid = 71234, .cgroup = "0::/user@71234.service/slurmstepd.scope/job_1\n"}, "/bin/sh"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        new_node("");
        struct fake parent = rows[i].task;
        parent.pid = 10, parent.name = "slurmstepd";
        add(parent);
        add((struct fake){11, 10, 71234, "app", .cgroup = parent.cgroup});
        AUTO_FREE char *link = xformat("%s/proc/10/exe", node.root);
        assert_int_equal(symlink(rows[i].program, link), 0);
        assert_finds("stray", "", rows[i].real ? "ok" : "fail stray processes");
        assert_finds("command", "Run=true IdleOnly=yes", rows[i].real ? "put off" : "passed");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_messages),
        cmocka_unit_test(test_fatal_event_lasts_until_resume_or_reboot),
        cmocka_unit_test(test_forgotten_events_stay_so_under_another_name),
        cmocka_unit_test(test_fatal_event_survives_an_upgrade),
        cmocka_unit_test(test_warning_lasts_an_hour),
        cmocka_unit_test(test_stuck),
        cmocka_unit_test(test_stray),
        cmocka_unit_test(test_only_a_real_slurmstepd_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
