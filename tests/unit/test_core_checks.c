/* The judgements of the core checks. The lab has the real faults; what it lacks is a disk of
 * terabytes and a resolver for a thousand nodes, so this program has its own statfs() and
 * getaddrinfo(). */
#include "tests/unit/support.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <netdb.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "agent/checks/checks.h"
#include "common/text.h"

#define GIB (UINT64_C(1) << 30)

static struct statfs filesystem;
static struct resolver {
    const char *unknown, *silent, *loopback; /* host lists */
} resolver;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int statfs(const char *path, struct statfs *fs)
{
    *fs = filesystem;
    return 0;
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    static struct sockaddr_in address = {AF_INET};
    static struct addrinfo info = {
        .ai_family = AF_INET, .ai_addrlen = sizeof address, .ai_addr = (void *)&address};
    if (hostlist_find(resolver.unknown ?: "", name) >= 0)
        return EAI_NONAME;
    if (hostlist_find(resolver.silent ?: "", name) >= 0)
        return EAI_AGAIN;
    bool loopback = hostlist_find(resolver.loopback ?: "", name) >= 0;
    address.sin_addr.s_addr = inet_addr(loopback ? "127.0.1.1" : "192.0.2.1");
    *found = &info;
    return 0;
}

void freeaddrinfo(struct addrinfo *found)
{
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Probes node n1's check of this line, which must find the same in every round. */
static struct result assert_finds(const char *slurm, const char *line, int rounds, const char *want)
{
    setenv("SLURM_CONF", scratch_file("slurm.conf", slurm), true);
    AUTO_SETUP struct setup *setup = setup_read(scratch_file("shealth.conf", line));
    assert_int_equal(setup->config.problems.count, 0);
    setup_plan(setup, "n1");
    const struct check *check = setup->checks.items;
    while (!check->line)
        check++;
    AUTO_FREE void *memory = xcalloc(1, prober_of(check->type)->memory_size);
    struct result result = {0};
    while (rounds--) {
        result = (struct result){0};
        prober_of(check->type)->probe(&(struct probe){check, setup, "", memory}, &result);
        AUTO_FREE char *got =
            xformat("%s: %s (%s)", result.certain ? "certain" : health_name(result.status),
                    result.summary, result.detail);
        if (fnmatch(want, got, 0) != 0)
            fail_msg("%s: got '%s', want '%s'", line, got, want);
    }
    return result;
}

static void disks_are_judged_by_their_size(void **state)
{
    static const struct {
        const char *keys;
        double total_gib, free_gib;
        uint64_t inodes, free_inodes;
        const char *want;
    } rows[] = {
        {"", 10240, 5, 0, 0, "ok: * has room (5 GiB of 10 TiB free)"},
        {"", 10240, 4.9, 0, 0, "warn: * low on space (4.9 GiB of 10 TiB free)"},
        {"", 10240, 1, 0, 0, "warn: *"},
        {"", 10240, 0.5, 0, 0, "fail: * full (512 MiB of 10 TiB free, needs 1 GiB)"},
        {"", 10240, 0, 0, 0, "certain: * full (0 B of 10 TiB free)"},
        {"", 4, 0.5, 0, 0, "ok: *"},
        {"", 4, 0.25, 0, 0, "warn: *"},
        {"", 4, 0.125, 0, 0, "fail: * full (*, needs 205 MiB)"},
        {"", 0, 0, 0, 0, "ok: * (no size limit)"},
        {"MinFree=20G", 100, 19, 0, 0, "fail: * needs 20 GiB)"},
        {"WarnFree=50%", 100, 47.4, 0, 0, "warn: *"},
        {"WarnFree=50%", 100, 47.6, 0, 0, "ok: *"},
        {"MinFree=10%", 100, 9.4, 0, 0, "fail: * needs 9.5 GiB)"},
        {"MinFree=10%", 100, 9.6, 0, 0, "ok: *"},
        {"MinFree=0 WarnFree=0", 100, 0, 0, 0, "ok: *"},
        {"", 100, 50, 1000000, 1000, "ok: *"},
        {"", 100, 50, 1000000, 999, "fail: * out of inodes (999 of 1000000 inodes free)"},
        {"", 100, 50, 2000, 20, "ok: *"},
        {"", 100, 0.5, 2000, 0, "certain: * out of inodes *"},
        {"MinInodes=10%", 100, 50, 2000, 199, "fail: * out of inodes *"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        filesystem = (struct statfs){
            .f_type = XFS_SUPER_MAGIC,
            .f_frsize = 4096,
            .f_blocks = (uint64_t)(rows[i].total_gib * GIB / 4096),
            .f_bavail = (uint64_t)(rows[i].free_gib * GIB / 4096),
            .f_files = rows[i].inodes,
            .f_ffree = rows[i].free_inodes,
        };
        filesystem.f_bfree = filesystem.f_bavail + filesystem.f_blocks / 20; /* root's reserve */
        AUTO_FREE char *line = xformat("Check=disk Path=%s %s", scratch_directory(), rows[i].keys);
        struct result result = assert_finds("SlurmctldHost=ctl", line, 1, rows[i].want);
        assert_int_equal(result.scope, SCOPE_LOCAL_DISK);
        assert_int_equal(result.consumable, result.status == HEALTH_FAIL);
    }
}

static void a_read_only_disk_fails_unless_it_is_meant_to_be(void **state)
{
    filesystem = (struct statfs){.f_flags = ST_RDONLY};
    assert_finds("SlurmctldHost=ctl", "Check=disk Path=/a", 1, "certain: /a read-only *");
    assert_finds("SlurmctldHost=ctl", "Check=disk Path=/a Writable=no", 1, "ok: *");
}

static void mounts_are_compared_with_their_lines(void **state)
{
    static const struct {
        const char *line, *want;
    } rows[] = {
        {"Check=mount Path=/proc/ Type=nfs,PROC* Options=rw", "ok: /proc mounted (proc from *)"},
        {"Check=mount Path=/proc Type=nfs*", "certain: /proc wrong type (proc, expected nfs\\*)"},
        {"Check=mount Path=/proc Source=nas:/a", "certain: /proc wrong source *"},
        {"Check=mount Path=/proc Options=vers=4*", "certain: /proc wrong options (lacks vers=4*"},
        {"Check=mount Path=/proc/self",
         "certain: * not mounted (it is a plain directory on /proc)"},
        {"Check=mount Path=/proc/gone", "certain: * not mounted (there is no such directory)"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++)
        assert_finds("SlurmctldHost=ctl", rows[i].line, 1, rows[i].want);
}

static void a_resolver_is_blamed_only_for_what_is_its_own(void **state)
{
    static const struct {
        const char *nodes;
        struct resolver resolver;
        const char *want;
    } rows[] = {
        {"n[1-1000]", {0}, "ok: names resolve (10 names tried)"},
        {"n[1-9]", {"n7"}, "warn: dns: cannot resolve n7 (not found)"},
        {"n[1-9]", {NULL, "n7"}, "warn: dns: cannot resolve n7 (the resolver is silent*"},
        {"n[1-9]", {"n1"}, "warn: dns: cannot resolve n1 *"},
        {"n[1-9]", {NULL, NULL, "n1"}, "warn: dns: own name is loopback *"},
        {"n[1-1000]", {"n[101-400]"}, "warn: dns: cannot resolve n*"},
        {"n[1-1000]", {"n[2-1000]"}, "fail: dns: names not found *"},
        {"n[1-1000]", {NULL, "n[2-1000]"}, "fail: dns timeout *"},
        {"n[1-9]", {"ctl"}, "fail: dns: names not found (the controller: not found)"},
        {"n[1-9]\nSlurmctldHost=backup", {"ctl"}, "warn: dns: cannot resolve ctl *"},
        {"n[1-9] NodeAddr=10.0.0.[1-9]", {"n[1-9]"}, "ok: names resolve (1 name tried)"},
        {"n[1-9] NodeAddr=ib[1-9]", {"n[1-9]"}, "ok: *"},
        {"n1\nNodeName=c[1-50] State=CLOUD\nNodeName=f[1-50] State=future",
         {"c[1-50],f[1-50]"},
         "ok: *"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_FREE char *slurm = xformat("SlurmctldHost=ctl\nNodeName=%s", rows[i].nodes);
        resolver = rows[i].resolver;
        assert_finds(slurm, "Check=dns", 1000, rows[i].want);
    }
}

static void the_worst_finding_stands(void **state)
{
    struct result result = {0};
    assert_true(result_set(&result, HEALTH_WARN, "first", "-"));
    assert_false(result_set(&result, HEALTH_WARN, "second", "-"));
    assert_true(result_set(&result, HEALTH_UNKNOWN, "unknown", "-"));
    assert_true(result_set(&result, HEALTH_FAIL, "may pass", "-"));
    assert_true(result_certain(&result, "certain\n", "-"));
    assert_false(result_set(&result, HEALTH_FAIL, "may pass", "-"));
    assert_string_equal(result.summary, "certain ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(disks_are_judged_by_their_size),
        cmocka_unit_test(a_read_only_disk_fails_unless_it_is_meant_to_be),
        cmocka_unit_test(mounts_are_compared_with_their_lines),
        cmocka_unit_test(a_resolver_is_blamed_only_for_what_is_its_own),
        cmocka_unit_test(the_worst_finding_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
