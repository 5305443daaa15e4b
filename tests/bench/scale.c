/* scale COUNT: the fleet and the policy alone. Every node reports; then a mount fails on a tenth
 * of them and /tmp on another tenth. Prints the processor's milliseconds and the heap's MiB. */
#include <malloc.h>
#include <stdlib.h>
#include <time.h>

#include "aggregator/core/evidence.h"
#include "aggregator/core/ownership.h"
#include "aggregator/core/policy.h"
#include "common/text.h"

enum { REVIEWS = 20 };

static void report(struct fleet *fleet, struct node *node, size_t failing, int64_t now)
{
    static char *const names[] = {"mount:/home", "disk:/tmp",      "slurmd",
                                  "port",        "munge",          "dns",
                                  "config",      "mount:/scratch", "disk:/spool"};
    Shealth__Result results[LENGTH(names)], *pointers[LENGTH(names)];
    for (size_t i = 0; i < LENGTH(names); i++) {
        shealth__result__init(pointers[i] = &results[i]);
        results[i].name = names[i];
        results[i].status = i == failing ? HEALTH_FAIL : HEALTH_OK;
        results[i].summary = "what the check found";
        results[i].detail = "312 GiB of 400 GiB free";
        results[i].scope = i ? SCOPE_LOCAL_DISK : SCOPE_SHARED;
        results[i].confirmed = true;
    }
    Shealth__Report all = SHEALTH__REPORT__INIT;
    all.results = pointers;
    all.n_results = LENGTH(names);
    evidence_report(fleet, node, &all, now);
}

int main(int argc, char **argv)
{
    size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    int64_t now = DAY;
    struct fleet fleet = {
        .settings = {.enforce = true, .interval = 30 * SECOND, .grace = 30 * SECOND}};
    Shealth__Identity identity = SHEALTH__IDENTITY__INIT;
    identity.resident = true;
    identity.interval = fleet.settings.interval;
    for (size_t i = 0; i < count; i++) {
        struct node *node = fleet_node(&fleet, SUMMARY("s%05zu", i));
        node->slurm.listed = true;
        fleet_set_partitions(&fleet, node, "main");
        ownership_see(&fleet, node, &(struct slurm_row){node->name, "IDLE", ""}, now, now);
        evidence_identity(&fleet, node, node->name, &identity, &(struct reference){0}, now);
        evidence_proof(&fleet, node, CREDENTIAL_GOOD, 0, now, now);
        report(&fleet, node, SIZE_MAX, now);
    }
    fleet_size_partitions(&fleet);
    vec_each (partition, &fleet.partitions)
        (*partition)->budget = count / 10;
    for (size_t i = 0; i < count; i++)
        report(&fleet, fleet.nodes.items[i], i % 10 < 2 ? i % 10 : SIZE_MAX, now);
    for (int i = 0; i < REVIEWS; i++) {
        now += SECOND / 2;
        evidence_age(&fleet, now);
        policy_review(&fleet, now);
    }
    struct mallinfo2 heap = mallinfo2();
    printf("%.1f %.1f\n", (double)clock() * 1000 / CLOCKS_PER_SEC,
           (double)(heap.uordblks + heap.hblkhd) / (1 << 20));
    fleet_free(&fleet);
    return 0;
}
