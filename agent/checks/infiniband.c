/* RDMA ports are active, at their rate, and steady. Nothing tells an uncabled port from a broken
 * one, so unless ports are named or counted, only one that was active since boot can be down. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/checks/checks.h"
#include "agent/checks/fault.h"
#include "agent/checks/latch.h"
#include "agent/sys/sysfs.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

enum { MAX_PORTS = 64, PORT_NAME_SIZE = 72 };

/* InfiniBand's counters have 4 to 16 bits, and stop at the top rather than wrap. */
static const struct counter {
    const char *name;
    int top;
} flap_counter = {"link_downed", 255}, error_counters[] = {
                                           {"symbol_error", 65535},
                                           {"port_rcv_errors", 65535},
                                           {"link_error_recovery", 255},
                                           {"local_link_integrity_errors", 15},
                                           {"excessive_buffer_overrun_errors", 15},
};

struct counters {
    int64_t at, flaps, errors;
};

struct history {
    char name[PORT_NAME_SIZE];
    bool was_active;
    struct counters older, newer; /* taken half an hour apart */
};

struct memory {
    struct history ports[MAX_PORTS];
};

struct port {
    const char *path;
    char name[PORT_NAME_SIZE], state[32], physical[32];
    bool active, infiniband, virtual;
    double rate;
};

/* "4: ACTIVE" gives "ACTIVE". */
static void read_state(char state[32], const char *path, const char *file)
{
    char text[32];
    file_peek(text, sizeof text, "%s/%s", path, file);
    text_copy(state, 32, text + strspn(text, "0123456789: "));
}

/* The path is .../DEVICE/ports/NUMBER. */
static struct port read_port(const char *path)
{
    struct port port = {.path = path};
    AUTO_FREE char *device = xstrdup(path);
    *strrchr(device, '/') = '\0';
    *strrchr(device, '/') = '\0';
    text_format(port.name, sizeof port.name, "%s:%s", strrchr(device, '/') + 1,
                strrchr(path, '/') + 1);
    AUTO_FREE char *parent_function = xformat("%s/device/physfn", device);
    port.virtual = access(parent_function, F_OK) == 0;
    return port;
}

static void read_link(struct port *port)
{
    char text[64];
    read_state(port->state, port->path, "state");
    read_state(port->physical, port->path, "phys_state");
    port->active = text_after(port->state, "ACTIVE") && text_is(port->physical, "LinkUp");
    file_peek(text, sizeof text, "%s/link_layer", port->path);
    port->infiniband = text_is(text, "InfiniBand");
    file_peek(text, sizeof text, "%s/rate", port->path);
    port->rate = strtod(text, NULL);
}

/* Some drivers have only hw_counters. -1 if there is no such counter. */
static int64_t read_counter(const struct port *port, const char *name)
{
    int64_t count = sysfs_number("%s/counters/%s", port->path, name);
    return count >= 0 ? count : sysfs_number("%s/hw_counters/%s", port->path, name);
}

static struct counters read_counters(const struct port *port, int64_t now)
{
    struct counters counters = {now, read_counter(port, flap_counter.name)};
    for (size_t i = 0; i < LENGTH(error_counters); i++) {
        int64_t count = read_counter(port, error_counters[i].name);
        counters.errors += count > 0 ? count : 0;
    }
    return counters;
}

static void judge_saturation(const struct port *port, const struct counter *counter,
                             const struct value *choice, struct result *result)
{
    if ((enum action)choice->number != ACTION_OFF &&
        sysfs_number("%s/counters/%s", port->path, counter->name) == counter->top)
        result_set(result, HEALTH_WARN, SUMMARY("%s counter saturated", port->name),
                   "%s has stopped at %d and hides new faults; reset it with perfquery -R",
                   counter->name, counter->top);
}

static struct history *history_of(struct memory *memory, const char *name)
{
    for (struct history *history = memory->ports; history < memory->ports + MAX_PORTS; history++)
        if (!*history->name || text_is(history->name, name))
            return history;
    return NULL;
}

static void judge_counters(const struct probe *probe, const struct port *port,
                           struct history *history, struct result *result)
{
    const struct check *check = probe->check;
    struct counters now = read_counters(port, sysfs_uptime(probe->root));
    bool was_reset = now.flaps < history->newer.flaps || now.errors < history->newer.errors ||
                     history->newer.flaps < 0;
    if (!*history->name || was_reset || now.at - history->newer.at > HOUR)
        history->older = history->newer = now;
    if (now.at - history->newer.at >= HOUR / 2) {
        history->older = history->newer;
        history->newer = now;
    }
    text_copy(history->name, sizeof history->name, port->name);
    int64_t flaps = now.flaps - history->older.flaps, errors = now.errors - history->older.errors;
    if ((double)flaps > check_value(check, "MaxFlaps")->number)
        fault_set(result, check_value(check, "OnFlaps"), CERTAIN,
                  SUMMARY("%s flapping", port->name), "down %" PRId64 " times within an hour",
                  flaps);
    if ((double)errors > check_value(check, "MaxErrors")->number)
        fault_set(result, check_value(check, "OnErrors"), CERTAIN,
                  SUMMARY("%s link errors", port->name), "%" PRId64 " within an hour", errors);
    judge_saturation(port, &flap_counter, check_value(check, "OnFlaps"), result);
    for (size_t i = 0; i < LENGTH(error_counters); i++)
        judge_saturation(port, &error_counters[i], check_value(check, "OnErrors"), result);
}

static void judge_link(const struct check *check, const struct port *port, enum health health,
                       struct result *result)
{
    double rate = check_value(check, "Rate")->number;
    if (!port->active && text_is(port->physical, "LinkUp"))
        result_set(result, health, SUMMARY("%s not active", port->name),
                   "the link is up in state %s; is a subnet manager running?", port->state);
    else if (!port->active)
        result_set(result, health, SUMMARY("%s down", port->name), "state %s, physical state %s",
                   port->state, port->physical);
    else if (port->rate < rate)
        result_set(result, health, SUMMARY("%s slow", port->name), "%g Gb/s, expected %g",
                   port->rate, rate);
}

static bool is_selected(const char *pattern, const struct port *port)
{
    AUTO_FREE char *whole = xformat(strchr(pattern, ':') ? "%s" : "%s:*", pattern);
    return fnmatch(whole, port->name, 0) == 0;
}

static void judge_vanished(const struct memory *memory, const struct strings *present,
                           struct result *result)
{
    for (const struct history *port = memory->ports; port < memory->ports + MAX_PORTS; port++)
        if (port->was_active && !strings_have(present, port->name))
            result_set(result, HEALTH_FAIL, SUMMARY("%s missing", port->name),
                       "it was active since boot");
}

static void judge_ports(const struct probe *probe, struct result *result)
{
    const struct check *check = probe->check;
    const char *pattern = check_text(check, "Port");
    const struct value *wanted = check_value(check, "Ports"), *rate = check_value(check, "Rate");
    struct memory *memory = probe->memory;
    if (probe->forget)
        *memory = (struct memory){0};
    AUTO_STRINGS struct strings paths = {0};
    AUTO_STRINGS struct strings present = {0};
    struct result first_bad = {0};
    size_t watched = 0, good = 0;
    sysfs_list(&paths, "%s/sys/class/infiniband/*/ports/*", probe->root);
    vec_each (path, &paths) {
        struct port port = read_port(*path);
        strings_add(&present, port.name);
        if (pattern ? !is_selected(pattern, &port) : port.virtual)
            continue;
        read_link(&port);
        /* Any modern Ethernet card is listed here, also one that no job uses. */
        if (!port.infiniband && !pattern && !wanted->text)
            continue;
        watched++;
        good += port.active && port.rate >= rate->number;
        struct history *history = history_of(memory, port.name);
        if (history && (history->was_active |= port.active))
            judge_counters(probe, &port, history, result);
        if (pattern || port.active || (history && history->was_active))
            judge_link(check, &port, HEALTH_FAIL, wanted->text ? &first_bad : result);
        else if (text_is(port.physical, "LinkUp"))
            judge_link(check, &port, HEALTH_WARN, wanted->text ? &first_bad : result);
    }
    if ((double)good < wanted->number)
        result_set(result, HEALTH_FAIL, "IB ports down", "%zu of %s are good%s%s", good,
                   wanted->text, *first_bad.summary ? "; " : "", first_bad.summary);
    else if (!wanted->text && pattern && !watched)
        result_set(result, HEALTH_FAIL, SUMMARY("%s missing", pattern), "no such RDMA port");
    else if (!wanted->text)
        judge_vanished(memory, &present, result);
    if (!good && rate->text && !wanted->text)
        result_set(result, HEALTH_FAIL, "IB ports down", "none is active at %s Gb/s", rate->text);
    result_set(result, HEALTH_OK, good ? "IB active" : "no IB in use", "%zu of %zu port%s active",
               good, watched, text_plural(watched));
}

static void probe_infiniband(const struct probe *probe, struct result *result)
{
    latch_probe(probe, result, judge_ports);
}

const struct prober infiniband_prober = {
    .type = &check_infiniband,
    .latches = true,
    .probe = probe_infiniband,
    .memory_size = sizeof(struct memory),
};
