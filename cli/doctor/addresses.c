/* Resolves every node's address as slurmctld would. Thousands of lookups one after another take
 * too long, so a child makes them on several threads, into memory that outlives it. */
#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <uv.h>

#include "cli/doctor/exam.h"
#include "common/net.h"
#include "common/process.h"
#include "common/text.h"
#include "common/units.h"

enum { THREADS = 16 };
#define LOOKUP_TIMEOUT (2 * STEP_TIMEOUT)

struct answer {
    atomic_bool done;
    int port, code;
    union address address;
};

struct lookups {
    struct strings nodes, hosts;
    struct answer *answers; /* shared with the child */
    atomic_size_t next;
};

/* A node that does not exist at the moment needs no address. */
static bool needs_address(const struct exam *exam, const struct slurm_node *node,
                          const struct slurm_row *row)
{
    AUTO_FREE char *state = slurm_record_get(exam->slurm, node->record, "State");
    unsigned written = slurm_state_flags(state ?: "");
    if (!(written & (SLURM_CLOUD | SLURM_FUTURE)))
        return true;
    return row &&
           !(slurm_state_flags(row->state) & (SLURM_FUTURE | SLURM_DOWN | SLURM_POWERED_DOWN |
                                              SLURM_POWERING_DOWN | SLURM_POWERING_UP));
}

static void list_lookups(const struct exam *exam, struct lookups *lookups)
{
    for (size_t i = 0; i < exam->slurm->node_count; i++) {
        struct slurm_node node;
        slurm_conf_node_at(exam->slurm, i, &node);
        const struct slurm_row *row = exam_row(exam, node.name);
        if (!needs_address(exam, &node, row))
            continue;
        lookups->answers[lookups->nodes.count].port = node.port;
        strings_add(&lookups->nodes, node.name);
        strings_add(&lookups->hosts, row && row->address ? row->address : node.address);
    }
}

static void resolve_some(void *data)
{
    struct lookups *lookups = data;
    for (size_t i; (i = lookups->next++) < lookups->hosts.count;) {
        struct answer *answer = &lookups->answers[i];
        answer->code = net_resolve(lookups->hosts.items[i], answer->port, &answer->address);
        answer->done = true;
    }
}

static void resolve_all(void *data)
{
    uv_thread_t threads[THREADS - 1];
    size_t started = 0;
    while (started < LENGTH(threads) &&
           uv_thread_create(&threads[started], resolve_some, data) == 0)
        started++;
    resolve_some(data);
    while (started)
        uv_thread_join(&threads[--started]);
}

static void note_unresolved(struct exam *exam, const struct lookups *lookups)
{
    AUTO_STRINGS struct strings nodes = {0}, hosts = {0}, late = {0};
    int code = 0;
    for (size_t i = 0; i < lookups->nodes.count; i++)
        if (!lookups->answers[i].done) {
            strings_add(&late, lookups->hosts.items[i]);
        } else if (lookups->answers[i].code) {
            code = code ?: lookups->answers[i].code;
            strings_add(&nodes, lookups->nodes.items[i]);
            strings_add(&hosts, lookups->hosts.items[i]);
        }
    AUTO_FREE char *failed = report_list(&hosts), *unanswered = report_list(&late);
    if (nodes.count)
        finding_add_nodes(report_note(exam->report, FAULT_UNRESOLVED, "on %s, looking up %s: %s",
                                      exam->host, failed, gai_strerror(code)),
                          &nodes);
    if (late.count)
        report_note(exam->report, FAULT_CANNOT_TELL,
                    "the resolver is slow or dead: after %s there was no answer for %s",
                    units_duration(LOOKUP_TIMEOUT).text, unanswered);
}

static void note_shared(struct exam *exam, const struct lookups *lookups)
{
    AUTO_NAMESET struct nameset places = {0};
    AUTO_FREE const char **owners = xcalloc(lookups->nodes.count, sizeof *owners);
    for (size_t i = 0; i < lookups->nodes.count; i++) {
        const struct answer *answer = &lookups->answers[i];
        if (!answer->done || answer->code)
            continue;
        AUTO_FREE char *place =
            xformat("%s port %d", net_text(&answer->address).text, answer->port);
        const char *node = lookups->nodes.items[i];
        size_t position = nameset_add(&places, place);
        if (!owners[position]) {
            owners[position] = node;
            continue;
        }
        struct finding *finding =
            report_note(exam->report, FAULT_ADDRESS_SHARED, "%s and %s are both %s",
                        owners[position], node, place);
        nameset_add(&finding->nodes, owners[position]);
        nameset_add(&finding->nodes, node);
    }
}

void examine_addresses(struct exam *exam)
{
    size_t size = (exam->slurm->node_count + 1) * sizeof(struct answer);
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct lookups lookups = {.answers = must(shared == MAP_FAILED ? NULL : shared)};
    list_lookups(exam, &lookups);
    process_call(resolve_all, &lookups, sizeof lookups, LOOKUP_TIMEOUT);
    note_unresolved(exam, &lookups);
    note_shared(exam, &lookups);
    strings_add(&exam->report->examined, "addresses");
    strings_free(&lookups.nodes);
    strings_free(&lookups.hosts);
    munmap(shared, size);
}
