/* Every kind of fault that doctor knows, with what it tells the reader. A fault reads the same
 * whether it was found on the cluster or in a log. */
#pragma once

#include "common/result.h"

/* A cause comes before the faults that it can explain. The ids are public; this order is not. */
enum fault {
    FAULT_NONE,
    FAULT_MUNGE_DOWN,
    FAULT_MUNGE_KEY,
    FAULT_CLOCKS,
    FAULT_STATE_SAVE,
    FAULT_TOPOLOGY_INVALID,
    FAULT_CONTROLLER_DOWN,
    FAULT_CONTROLLER_BUSY,
    FAULT_DBD_DOWN,
    FAULT_DBD_QUEUE,
    FAULT_TOPOLOGY_UNKNOWN,
    FAULT_TOPOLOGY_NO_ROOT,
    FAULT_TOPOLOGY_MISSING,
    FAULT_CLOUD_CAPACITY,
    FAULT_CLOUD_QUOTA,
    FAULT_POWER_PROGRAM,
    FAULT_POWER_EXIT,
    FAULT_JOB_PROGRAM,
    FAULT_HEALTH_PROGRAM,
    FAULT_RESUME_TIMEOUT,
    FAULT_POWERING_UP,
    FAULT_CLOUD_PROTECTED,
    FAULT_UNRESOLVED,
    FAULT_ADDRESS_SHARED,
    FAULT_CONF_DIFFERS,
    FAULT_TIMEOUTS,
    FAULT_REAL_MEMORY,
    FAULT_JOB_OUTPUT,
    FAULT_SPOOL_FULL,
    FAULT_LOW_RESOURCES,
    FAULT_PROLOG,
    FAULT_UNKILLABLE,
    FAULT_COMPLETING,
    FAULT_LAUNCH,
    FAULT_REBOOTED,
    FAULT_BURSTS,
    FAULT_NODE_FAILURES,
    FAULT_AGENT_QUEUE,
    FAULT_INCIDENT,
    FAULT_DRAINED_BY_SHEALTH,
    FAULT_DRAINED,
    FAULT_PARTITION,
    FAULT_NO_AGGREGATOR,
    FAULT_NO_RIGHT,
    FAULT_NOTICE,
    FAULT_NO_AGENT,
    FAULT_OBSERVING,
    FAULT_PAUSED,
    FAULT_NEVER_RECHECKED,
    FAULT_PROLOG_HOLDS,
    FAULT_CLOUD_DRAINS,
    FAULT_CANNOT_TELL,
    FAULT_COUNT,
};

enum { MAX_CAUSES = 12 };

struct fault_info {
    const char *id;
    enum health status;
    const char *summary, *effect, *fix;
    enum fault causes[MAX_CAUSES]; /* what can explain it, the likeliest first */
    bool lasting; /* logged once, when slurmctld starts, yet does harm from then on */
};

extern const struct fault_info faults[FAULT_COUNT];
