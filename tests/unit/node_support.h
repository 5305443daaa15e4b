/* A node made of files, for probing hardware that the test machine lacks. */
#pragma once

#include "tests/unit/support.h"

#include "agent/checks/checks.h"
#include "common/text.h"

static struct {
    unsigned number;
    char root[256];
    bool forget;
    struct result result;
} node;

/* Writes a file under the node's root. */
static inline PRINTF(2, 3) void put(const char *content, const char *path_format, ...)
{
    char path[512];
    text_format(path, sizeof path, "node%u/", node.number);
    va_list args;
    va_start(args, path_format);
    vsnprintf(strchr(path, '\0'), 400, path_format, args);
    va_end(args);
    scratch_file(path, content);
}

/* slurm is what follows NodeName=n1 in slurm.conf. */
static inline void new_node(const char *slurm)
{
    text_format(node.root, sizeof node.root, "%s/node%u", scratch_directory(), ++node.number);
    AUTO_FREE char *line = xformat("SlurmctldHost=ctl\nNodeName=n1 %s\n", slurm);
    put(line, "slurm.conf");
    put("first-boot\n", "proc/sys/kernel/random/boot_id");
    put("100.00 0.00\n", "proc/uptime");
}

/* Probes the type's last check as a newly started process would, so that only what is under
 * RunDir is remembered. Gives "fail! SUMMARY (DETAIL)", where ! means certain, or "none". */
static inline const char *probe_type(const char *type, const char *line)
{
    static char text[512];
    AUTO_FREE char *conf =
        xformat("SlurmConf=%s/slurm.conf RunDir=%s/run\n%s\n", node.root, node.root, line);
    put(conf, "shealth.conf");
    AUTO_FREE char *path = xformat("%s/shealth.conf", node.root);
    AUTO_SETUP struct setup *setup = setup_read(path);
    if (setup->config.problems.count)
        return text_copy(text, sizeof text, setup->config.problems.items[0]), text;
    setup_plan(setup, "n1");
    const struct check *found = NULL;
    vec_each (check, &setup->checks)
        found = text_is(check->type->name, type) ? check : found;
    if (!found)
        return "none";
    AUTO_FREE void *memory = xcalloc(1, prober_of(found->type)->memory_size + 1);
    const struct probe probe = {found, setup, node.root, memory, .forget = node.forget};
    node.result = (struct result){0};
    node.forget = false;
    prober_of(found->type)->probe(&probe, &node.result);
    text_format(text, sizeof text, "%s%s %s (%s)", health_name(node.result.status),
                node.result.certain ? "!" : "", node.result.summary, node.result.detail);
    return text;
}

#define assert_finds(type, keys, expected) \
    assert_contains(probe_type(type, "Check=" type " " keys), expected)
