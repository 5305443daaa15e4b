#include "cli/doctor/signatures.h"

#include <string.h>

#define REASON_OF SUBJECT_OPTIONAL, "update_node: node "

/* Slurm's texts are the same in 22.05 and 26.05, except where a comment says otherwise. */
const struct signature signatures[] = {
    /* slurmctld */
    {"due to failure of node ", FAULT_NODE_FAILURES, SUBJECT_NEXT},
    {" on failed node ", FAULT_NODE_FAILURES, SUBJECT_NEXT},
    {" not responding", FAULT_NODE_FAILURES, SUBJECT_MARKED, "Nodes "},
    {" unexpectedly rebooted boot_time", FAULT_REBOOTED, SUBJECT_MARKED, "Node "},
    {"Invalid hostnames in switch configuration: ", FAULT_TOPOLOGY_UNKNOWN, SUBJECT_NEXT},
    {"Invalid hostnames in block configuration: ", FAULT_TOPOLOGY_UNKNOWN,
     SUBJECT_NEXT}, /* 26.05 */
    {"fatal: Switch ", FAULT_TOPOLOGY_INVALID},
    {"no switch can reach all nodes", FAULT_TOPOLOGY_NO_ROOT},
    {" lack access to ", FAULT_TOPOLOGY_MISSING, SUBJECT_MARKED, " nodes: "},
    {" not resumed by ResumeTimeout", FAULT_RESUME_TIMEOUT, SUBJECT_MARKED, "node "},
    {"power_save program ", FAULT_POWER_PROGRAM},
    {"power_save: program exit status ", FAULT_POWER_EXIT}, /* 22.05 */
    {"resumeprog exit status ", FAULT_POWER_EXIT},          /* 24.11 */
    {"resumeprog__ exit status ", FAULT_POWER_EXIT},        /* 26.05 */
    {" appears to have a different slurm.conf", FAULT_CONF_DIFFERS, SUBJECT_MARKED, "Node "},
    {" has low real_memory size", FAULT_LOW_RESOURCES, SUBJECT_MARKED, "Node "},
    {" state to INVAL with reason", FAULT_LOW_RESOURCES, SUBJECT_MARKED, "Setting node "},
    {"env setup failure on node ", FAULT_PROLOG, SUBJECT_NEXT},
    {" epilog error on ", FAULT_PROLOG, SUBJECT_NEXT},
    {"Prolog/Epilog failure on nodes ", FAULT_PROLOG, SUBJECT_NEXT},
    {"Duplicate jobid on nodes ", FAULT_LAUNCH, SUBJECT_NEXT},
    {"reason set to: Kill task failed", FAULT_UNKILLABLE, REASON_OF},
    {"SlurmdSpoolDir is full", FAULT_SPOOL_FULL, REASON_OF},
    {"Can't save state, ", FAULT_STATE_SAVE},
    {"Error writing file /", FAULT_STATE_SAVE},
    {"server_thread_count over limit", FAULT_CONTROLLER_BUSY}, /* 22.05 */
    {" pending RPCs at cycle end", FAULT_CONTROLLER_BUSY},
    {"failed to open persistent connection to ", FAULT_DBD_DOWN},
    {"agent queue filling", FAULT_DBD_QUEUE},
    {"agent queue is full", FAULT_DBD_QUEUE},

    /* slurmd and slurmstepd. The '/' leaves out the retries that 26.05 logs. */
    {"Could not open stdout file /", FAULT_JOB_OUTPUT, SUBJECT_PATH},
    {"Could not open stderr file /", FAULT_JOB_OUTPUT, SUBJECT_PATH},
    {"IO setup failed", FAULT_JOB_OUTPUT, SUBJECT_WRITER},
    {" prolog failed status=", FAULT_PROLOG, SUBJECT_WRITER},
    {" epilog failed status=", FAULT_PROLOG, SUBJECT_WRITER},
    {"STEPD TERMINATED ON ", FAULT_UNKILLABLE, SUBJECT_NEXT},
    {"prolog didn't run", FAULT_JOB_PROGRAM, SUBJECT_WRITER},
    {"epilog didn't run", FAULT_JOB_PROGRAM, SUBJECT_WRITER},
    {"health_check didn't run", FAULT_HEALTH_PROGRAM, SUBJECT_WRITER},
    {"Unable to register: ", FAULT_CONTROLLER_DOWN},

    /* Both. The second half of each munge message is MUNGE's. */
    {"Unable to resolve \"", FAULT_UNRESOLVED, SUBJECT_NEXT},
    {"can't find address for host ", FAULT_UNRESOLVED, SUBJECT_NEXT},
    {"Munge encode failed: ", FAULT_MUNGE_DOWN},
    {"Munge decode failed: Failed to ", FAULT_MUNGE_DOWN},
    {"Munge decode failed: Invalid credential", FAULT_MUNGE_KEY},
    {"Munge decode failed: Expired credential", FAULT_CLOCKS},
    {"Munge decode failed: Rewound credential", FAULT_CLOCKS},

    /* Google Cloud and AWS, in ResumeProgram's log or as a node's Reason. */
    {"ZONE_RESOURCE_POOL_EXHAUSTED", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"InsufficientInstanceCapacity", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"InsufficientHostCapacity", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"InsufficientReservedInstanceCapacity", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"QUOTA_EXCEEDED", FAULT_CLOUD_QUOTA, REASON_OF},
    {"GCP Error: Quota ", FAULT_CLOUD_QUOTA, REASON_OF},
    {"VcpuLimitExceeded", FAULT_CLOUD_QUOTA, REASON_OF},
    {"Setting cluster into protected mode", FAULT_CLOUD_PROTECTED},
};
const size_t signature_count = LENGTH(signatures);

/* The search reads one word at every STRIDE bytes. Wherever a signature lies, one of those words
 * starts within its first STRIDE bytes, so an index of STRIDE words for each finds them all. */
enum { WORD = sizeof(uint64_t), STRIDE = MIN_SIGNATURE - WORD + 1, HASH_BITS = 14 };

static struct entry {
    uint64_t word;
    const struct signature *signature;
    size_t offset, length;
    uint8_t next;
} entries[LENGTH(signatures) * STRIDE + 1]; /* 0 ends a chain */
static uint8_t chains[1 << HASH_BITS];
_Static_assert(LENGTH(entries) <= UINT8_MAX + 1, "widen the links of the chains");

static uint64_t word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint8_t *chain_of(uint64_t word)
{
    return &chains[word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HASH_BITS)];
}

static void build_index(void)
{
    for (size_t i = 1; i < LENGTH(entries); i++) {
        const struct signature *signature = &signatures[(i - 1) / STRIDE];
        size_t offset = (i - 1) % STRIDE;
        uint64_t word = word_at(signature->text + offset);
        entries[i] =
            (struct entry){word, signature, offset, strlen(signature->text), *chain_of(word)};
        *chain_of(word) = (uint8_t)i;
    }
}

const struct signature *signature_search(const char *start, const char *end, const char **at)
{
    if (!entries[1].signature)
        build_index();
    for (size_t i = 0, size = (size_t)(end - start); i + WORD <= size; i += STRIDE) {
        uint64_t word = word_at(start + i);
        for (uint8_t link = *chain_of(word); link; link = entries[link].next) {
            const struct entry *entry = &entries[link];
            if (entry->word != word || entry->offset > i ||
                i - entry->offset + entry->length > size)
                continue;
            *at = start + i - entry->offset;
            if (memcmp(*at, entry->signature->text, entry->length) == 0)
                return entry->signature;
        }
    }
    return NULL;
}
