/* Every kind of fault that doctor knows, with what it tells the reader. A fault reads the same
 * whether it was found on the cluster or in a log. */
#pragma once

#include "common/result.h"

/* A cause comes before the faults that it can explain. The ids are public; this order is not. */
enum fault {
    FAULT_NONE,
    FAULT_OPEN_FILES,
    FAULT_OUT_OF_MEMORY,
    FAULT_DISK_FULL,
    FAULT_PORT_TAKEN,
    FAULT_DAEMON_USER,
    FAULT_DAEMON_FILES,
    FAULT_CONF_INVALID,
    FAULT_NO_CONF,
    FAULT_HOST_UNKNOWN,
    FAULT_AUTH_KEY,
    FAULT_OTHER_CLUSTER,
    FAULT_STATE_VERSION,
    FAULT_STATE_DAMAGED,
    FAULT_TWO_CONTROLLERS,
    FAULT_DATABASE,
    FAULT_VERSIONS,
    FAULT_PLUGIN_VERSION,
    FAULT_PLUGIN,
    FAULT_SPANK,
    FAULT_SUBMIT_SCRIPT,
    FAULT_CGROUPS_USED_UP,
    FAULT_CGROUP_SCOPE,
    FAULT_CGROUP,
    FAULT_GPU_DETECTION,
    FAULT_GRES_DEVICE,
    FAULT_GRES_CORES,
    FAULT_GRES_CONF,
    FAULT_NO_STEPD,
    FAULT_JOB_CONTAINER,
    FAULT_SLURM_USER,
    FAULT_MUNGE_DOWN,
    FAULT_MUNGE_KEY,
    FAULT_CLOCKS,
    FAULT_STATE_SAVE,
    FAULT_TOPOLOGY_INVALID,
    FAULT_DIED,
    FAULT_CONTROLLER_DOWN,
    FAULT_CONTROLLER_BUSY,
    FAULT_SLOW_MESSAGES,
    FAULT_JOB_TABLE_FULL,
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
    FAULT_TASK_PROLOG,
    FAULT_USER_UNKNOWN,
    FAULT_JOB_CREDENTIAL,
    FAULT_HEALTH_PROGRAM,
    FAULT_HEALTH_CHECK_FAILS,
    FAULT_HARDWARE_DIFFERS,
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
    FAULT_NO_PROLOG_HOOK,
    FAULT_CLOUD_DRAINS,
    FAULT_CANNOT_TELL,
    FAULT_COUNT,
};

enum { MAX_CAUSES = 16 };

struct fault_info {
    const char *id;
    enum health status;
    const char *summary, *effect, *fix;
    enum fault causes[MAX_CAUSES]; /* what can explain it, the likeliest first */
    bool lasting;  /* logged once, when slurmctld starts, yet does harm from then on */
    bool can_kill; /* it may explain a daemon's death just after it */
};

extern const struct fault_info faults[FAULT_COUNT];
