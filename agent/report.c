#include "agent/report.h"

#include <ifaddrs.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/net.h"
#include "common/text.h"

enum { REVISION = 1, MAX_ADDRESSES = 256, MAX_MEASURING_CHECKS = 32 };

static void list_addresses(struct strings *addresses)
{
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0)
        return;
    for (const struct ifaddrs *next = interfaces; next; next = next->ifa_next) {
        const union address *address = (const void *)next->ifa_addr;
        if (address &&
            (next->ifa_addr->sa_family == AF_INET || next->ifa_addr->sa_family == AF_INET6))
            strings_add(addresses, net_text(address).text);
    }
    freeifaddrs(interfaces);
    if (addresses->count > MAX_ADDRESSES)
        strings_free(addresses);
}

struct frame report_identity(struct session *session, const struct setup *setup, bool resident,
                             uid_t slurm_uid)
{
    char boot_id[64];
    file_peek(boot_id, sizeof boot_id, "/proc/sys/kernel/random/boot_id");
    AUTO_STRINGS struct strings addresses = {0};
    list_addresses(&addresses);
    Shealth__Identity identity = SHEALTH__IDENTITY__INIT;
    identity.node = (char *)setup->node.name;
    identity.version = VERSION;
    identity.resident = resident;
    identity.interval = config_number(&setup->config, "Interval");
    identity.boot_id = boot_id;
    identity.slurm_conf_digest = slurm_conf_digest(&setup->slurm);
    identity.slurm_uid = slurm_uid;
    identity.revision = REVISION;
    identity.shealth_conf_digest = config_digest(&setup->config);
    identity.addresses = addresses.items;
    identity.n_addresses = addresses.count;
    return session_seal(session, ENVELOPE(IDENTITY, identity, &identity));
}

static Shealth__Result result_of(const struct slot *slot)
{
    Shealth__Result out = SHEALTH__RESULT__INIT;
    out.name = slot->check->name;
    out.status = slot->result.status;
    out.summary = (char *)slot->result.summary;
    out.detail = (char *)slot->result.detail;
    out.asked_at = slot->answered;
    out.warn_only = slot->check->action == ACTION_WARN;
    out.timeout = slot->check->timeout;
    out.mode = slot->check->mode;
    out.put_off = slot->result.put_off;
    out.relies_on = (char *)slot->result.relies_on;
    if (slot->result.status == HEALTH_OK)
        return out;
    out.failing_for = slot->result.status == HEALTH_FAIL ? MAX(clock_steady() - slot->onset, 1) : 0;
    out.interval = slot->check->interval;
    out.latched = slot->result.latched;
    out.reboot = check_flag(slot->check, "Repair");
    out.scope = slot->result.scope;
    out.grace = slot->check->grace;
    out.drain_in_incident = slot->check->drain_in_incident;
    out.confirmed = slot->confirmed;
    out.consequence = slot->consequence;
    out.consumable = slot->result.consumable;
    out.peers = (char *)slot->result.peers;
    return out;
}

/* False if the check measures nothing. */
static bool measurements_of(const struct slot *slot, Shealth__Measurements *out)
{
    const struct check *check = slot->check;
    if (check->type != &check_command || !(*slot->result.printed || check_text(check, "Better")))
        return false;
    shealth__measurements__init(out);
    out->run = (uint64_t)slot->probed_at + 1;
    out->items = (char *)slot->result.printed;
    if (check_text(check, "Better"))
        out->better = BETTER_HIGHER + (uint32_t)check_value(check, "Better")->number;
    out->tolerance = check_value(check, "Tolerance")->number;
    out->on_outlier = (uint32_t)check_value(check, "OnOutlier")->number;
    return true;
}

/* Only so many fit into a frame, and those that are compared go first. */
static void attach_measurements(const struct slot *slots, size_t count, Shealth__Result *results,
                                Shealth__Measurements room[MAX_MEASURING_CHECKS])
{
    size_t used = 0;
    for (int compared = 1; compared >= 0; compared--)
        for (size_t i = 0; i < count && used < MAX_MEASURING_CHECKS; i++)
            if (measurements_of(&slots[i], &room[used]) && (room[used].better != 0) == compared)
                results[i].measurements = &room[used++];
}

struct frame report_results(struct session *session, const struct setup *setup,
                            const struct slot *slots, const struct return_test *test, bool partial)
{
    size_t count = setup->checks.count;
    Shealth__ReturnTest tests = return_test_describe(setup, test);
    AUTO_FREE Shealth__Result *results = xcalloc(count, sizeof *results);
    AUTO_FREE Shealth__Result **pointers = xcalloc(count, sizeof(Shealth__Result *));
    Shealth__Report report = SHEALTH__REPORT__INIT;
    report.results = pointers;
    report.partial = partial;
    report.misconfigured = setup->config.misconfigured.items;
    report.n_misconfigured = setup->config.misconfigured.count;
    report.return_test = setup->return_tests.count ? &tests : NULL;
    for (size_t i = 0; i < count; i++) {
        results[i] = result_of(&slots[i]);
        if (slots[i].known || !partial)
            pointers[report.n_results++] = &results[i];
    }
    Shealth__Measurements measurements[MAX_MEASURING_CHECKS];
    attach_measurements(slots, count, results, measurements);
    return session_seal(session, ENVELOPE(REPORT, report, &report));
}

void report_failures(const struct slot *slots, size_t count, char *line, size_t size)
{
    *line = '\0';
    for (const struct slot *slot = slots; slot < slots + count; slot++)
        if (slot->result.status == HEALTH_FAIL && !slot->consequence)
            text_append(line, size, "%s%s (%s)", *line ? "; " : "", slot->result.summary,
                        slot->result.detail);
    text_clean(line);
}
