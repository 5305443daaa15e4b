/* What Slurm and its neighbours write when something is wrong. Slurm's texts are the same in 22.05
 * and 26.05, except where a comment says otherwise. */
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/signatures.h"

#define REASON_OF SUBJECT_OPTIONAL, "update_node: node "
#define ANY SUBJECT_WRITER
#define ERROR SUBJECT_WRITER, NULL, IN_ERRORS
#define FIRST_ERROR SUBJECT_WRITER, NULL, IN_FIRST_ERROR
#define TOPIC SUBJECT_WRITER, NULL, IN_LAST_WORDS

/* "CPUs=8:4(hw)". To give Slurm fewer than the node has is common, and harmless. */
static bool lacks_cpus(const char *line)
{
    char *rest = strstr(line, "CPUs=");
    long configured = rest ? strtol(rest + strlen("CPUs="), &rest, 10) : 0;
    return rest && *rest == ':' && configured > strtol(rest + 1, NULL, 10);
}

/* The daemons try every MPI plugin that is installed, and go on without those that do not load. */
static bool is_not_mpi(const char *line)
{
    return !strstr(line, "mpi/") && !strstr(line, "mpi_");
}

const struct signature signatures[] = {
    /* At debug level, Slurm logs attempts that it will repeat. And a port scanner's bytes, which
     * are no credential at all, get messages like those for a dead munged or a wrong key. */
    {"(retrying ...)", FAULT_NONE},
    {"Invalid credential format", FAULT_NONE},
    {"Invalid credential version", FAULT_NONE},
    {"Failed to match armor", FAULT_NONE},
    {"Failed to base64", FAULT_NONE},
    {"If munged is up, restart", FAULT_NONE},

    /* The system's word for the cause says more than the name of the call that failed. */
    {"Too many open files", FAULT_OPEN_FILES, ERROR},
    {"No space left on device", FAULT_CGROUPS_USED_UP, ERROR, "create cgroup"},
    {"Cannot allocate memory", FAULT_CGROUPS_USED_UP, ERROR, "create cgroup"},
    {"Cannot allocate memory", FAULT_OUT_OF_MEMORY, ERROR},
    {"Resource temporarily unavailable", FAULT_OUT_OF_MEMORY, ERROR, "fork"},
    {"pthread_create error", FAULT_OUT_OF_MEMORY, ERROR},
    {"malloc failed", FAULT_OUT_OF_MEMORY, ERROR},
    {"Killed process ", FAULT_OUT_OF_MEMORY, ANY, .with = " (slurm"},
    {"Address already in use", FAULT_PORT_TAKEN, ERROR, "ind"},
    {"already is listening on the ports", FAULT_PORT_TAKEN, ERROR},

    /* Before the failures of munge and of node names, which the same lines may mention. */
    {") != Slurm uid (", FAULT_SLURM_USER, ERROR},
    {"Security violation", FAULT_SLURM_USER, ERROR, "ping RPC"},
    {"Security violation", FAULT_SLURM_USER, ERROR, "reconfig RPC"},
    {"Security violation", FAULT_SLURM_USER, ERROR, "health check RPC"},
    {"Security violation", FAULT_SLURM_USER, ERROR, "batch launch RPC"},
    {"Security violation", FAULT_SLURM_USER, ERROR, "kill_job("},
    {"Security violation", FAULT_SLURM_USER, ERROR, "REQUEST_PING"},
    {"Security violation", FAULT_SLURM_USER, ERROR, "REQUEST_RECONFIGURE req"},
    {"Security violation", FAULT_SLURM_USER, ERROR, "NODE_REG"},
    {"Security violation", FAULT_SLURM_USER, ERROR, "_LAUNCH"},
    {"Security violation", FAULT_SLURM_USER, ERROR, "REQUEST_HEALTH_CHECK"},
    {"Security violation", FAULT_SLURM_USER, ERROR, "REQUEST_TERMINATE_JOB"},
    {"Do you have SlurmUser configured as uid", FAULT_SLURM_USER, ERROR},
    {"Unauthorized credential for client", FAULT_SLURM_USER, ERROR},
    {"Invalid user for Slurm", FAULT_DAEMON_USER, ERROR},
    {"as something other than user", FAULT_DAEMON_USER, ERROR},
    {"does not match the SlurmUser", FAULT_DAEMON_USER, ERROR},
    {"Failed to set GID to", FAULT_DAEMON_USER, ERROR},

    /* slurmctld */
    {"due to failure of node ", FAULT_NODE_FAILURES, SUBJECT_NEXT},
    {" on failed node ", FAULT_NODE_FAILURES, SUBJECT_NEXT},
    {" not responding", FAULT_NODE_FAILURES, SUBJECT_MARKED, "Nodes "},
    {" unexpectedly rebooted boot_time", FAULT_REBOOTED, SUBJECT_MARKED, "Node "},
    {"Invalid hostnames in switch configuration: ", FAULT_TOPOLOGY_UNKNOWN, SUBJECT_NEXT},
    {"Invalid hostnames in block configuration: ", FAULT_TOPOLOGY_UNKNOWN,
     SUBJECT_NEXT}, /* 26.05 */
    {"no switch can reach all nodes", FAULT_TOPOLOGY_NO_ROOT},
    {" lack access to ", FAULT_TOPOLOGY_MISSING, SUBJECT_MARKED, " nodes: "},
    {" not resumed by ResumeTimeout", FAULT_RESUME_TIMEOUT, SUBJECT_MARKED, "node "},
    {"power_save program ", FAULT_POWER_PROGRAM},
    {"power_save: program exit status ", FAULT_POWER_EXIT}, /* 22.05 */
    {"resumeprog exit status ", FAULT_POWER_EXIT},          /* 24.11 */
    {"resumeprog__ exit status ", FAULT_POWER_EXIT},        /* 26.05 */
    {" appears to have a different slurm.conf", FAULT_CONF_DIFFERS, SUBJECT_MARKED, "Node "},
    {" has low real_memory size", FAULT_LOW_RESOURCES, SUBJECT_MARKED, "Node "},
    {" has low socket*core", FAULT_LOW_RESOURCES, SUBJECT_MARKED, "Node "},
    {" has low cpu count", FAULT_LOW_RESOURCES, SUBJECT_MARKED, "Node "},
    {"_rpc_node_registration node=", FAULT_LOW_RESOURCES, SUBJECT_NEXT, .with = "Invalid argument"},
    {"Prolog failed on node ", FAULT_PROLOG, SUBJECT_NEXT},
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
    {"Could not open stdout file '/", FAULT_JOB_OUTPUT, SUBJECT_PATH, .with = "creation failed"},
    {"Could not open stderr file '/", FAULT_JOB_OUTPUT, SUBJECT_PATH, .with = "creation failed"},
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
    {"LimitedInstanceCapacity", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"UnfulfillableCapacity", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"ReservationCapacityExceeded", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"SpotMaxPriceTooLow", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"due to insufficient capacity", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"VM_MIN_COUNT_NOT_REACHED", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"does not have enough resources available", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"InstanceLimitExceeded", FAULT_CLOUD_QUOTA, REASON_OF},
    {"MaxSpotInstanceCountExceeded", FAULT_CLOUD_QUOTA, REASON_OF},
    {"InsufficientFreeAddressesInSubnet", FAULT_CLOUD_QUOTA, REASON_OF},
    {"Setting cluster into protected mode", FAULT_CLOUD_PROTECTED},
    /* Azure, Oracle and OpenStack */
    {"AllocationFailed", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"SkuNotAvailable", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"Out of host capacity", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"No valid host was found", FAULT_CLOUD_CAPACITY, REASON_OF},
    {"exceeding approved ", FAULT_CLOUD_QUOTA, REASON_OF},
    {"QuotaExceeded", FAULT_CLOUD_QUOTA, REASON_OF},
    /* Any other refusal that a cloud manager has written into a Reason. */
    {"Failure when resuming nodes", FAULT_POWER_EXIT, REASON_OF},
    {"GCP Error: ", FAULT_POWER_EXIT, REASON_OF},
    {"power_save module disabled", FAULT_POWER_PROGRAM, ERROR},

    /* cgroups */
    {"cannot connect to dbus", FAULT_CGROUP_SCOPE, ERROR},
    {"for slurmstepd could not be set", FAULT_CGROUP_SCOPE, ERROR},
    {"Could not create scope directory", FAULT_CGROUP_SCOPE, ERROR},
    {"cannot initialize cgroup directory", FAULT_CGROUP_SCOPE, ERROR},
    {"cgroup controller is not available", FAULT_CGROUP, ERROR},
    {"not mounted", FAULT_CGROUP, ERROR, "cgroup"},
    {"unable to mount ", FAULT_CGROUP, ERROR, "cgroup"},
    {"Hybrid mode is not supported", FAULT_CGROUP, ERROR},
    {" is not enabled!", FAULT_CGROUP, ERROR, "Controller "},
    {"BPF load error", FAULT_CGROUP, ERROR},
    {"cannot find cgroup plugin", FAULT_CGROUP, ERROR},
    {"unable to create ", FAULT_CGROUP, FIRST_ERROR, "cgroup"},
    {"unable to instantiate ", FAULT_CGROUP, FIRST_ERROR, "cgroup"},
    {"Unable to initialize cgroup", FAULT_CGROUP, FIRST_ERROR},
    {"plugin name for cgroup/", FAULT_CGROUP, FIRST_ERROR},

    /* GRES */
    {"can't stat gres.conf file", FAULT_GRES_DEVICE, ERROR},
    {"Waiting for gres.conf file", FAULT_GRES_DEVICE, ERROR},
    {"not a valid character or block device", FAULT_GRES_DEVICE, ERROR},
    {"no MIG devices were found", FAULT_GRES_DEVICE, ERROR},
    {"Failed to initialize NVML", FAULT_GPU_DETECTION, ERROR},
    {"configured to autodetect ", FAULT_GPU_DETECTION, ANY},
    {"We were configured with ", FAULT_GPU_DETECTION, ANY, .with = "functionality"},
    {"invalid GRES core specification", FAULT_GRES_CORES, SUBJECT_OPTIONAL, " on node "},
    {"match socket boundaries", FAULT_GRES_CORES, ANY},
    {"Invalid GRES data for", FAULT_GRES_CORES, ERROR},
    {"has mismatching Cores or Links", FAULT_GRES_CORES, ANY},
    {"Invalid GRES ", FAULT_GRES_CONF, ERROR},
    {"Ignoring file-less GPU", FAULT_GRES_CONF, ANY},
    {"Ignoring gres.conf record", FAULT_GRES_CONF, ANY},
    {"A line in gres.conf for GRES", FAULT_GRES_CONF, ANY},
    {"duplicate device file name", FAULT_GRES_CONF, ERROR},
    {"Parse error in file", FAULT_GRES_CONF, ERROR, "gres.conf"},
    {"count reported lower than configured", FAULT_LOW_RESOURCES, REASON_OF},
    {"Node configuration differs from hardware", FAULT_HARDWARE_DIFFERS, ERROR,
     .holds = lacks_cpus},
    {"Node configuration differs from hardware", FAULT_NONE},

    /* Plugins */
    {"spank: required plugin ", FAULT_SPANK, ERROR},
    {"Failed to load plugin ", FAULT_SPANK, ERROR, "Aborting"},
    {"Incompatible Slurm plugin", FAULT_PLUGIN_VERSION, ANY},
    {"Incompatible plugin version", FAULT_PLUGIN_VERSION, ERROR},
    {"undefined symbol", FAULT_PLUGIN_VERSION, ERROR},
    {"cannot open shared object file", FAULT_PLUGIN, ERROR, .holds = is_not_mpi},
    {"Bad value \"", FAULT_PLUGIN, ERROR, "PluginDir"},
    {"job_submit/lua: ", FAULT_SUBMIT_SCRIPT, ERROR, ".lua"},
    {"Plugin stack initialization failed", FAULT_SPANK, FIRST_ERROR},
    {"Failed to invoke spank plugin stack", FAULT_SPANK, FIRST_ERROR},
    {" plugin for ", FAULT_PLUGIN, FIRST_ERROR, "cannot find ", is_not_mpi},
    {"Couldn't load specified plugin", FAULT_PLUGIN, FIRST_ERROR, .holds = is_not_mpi},

    /* Configuration */
    {"Parse error in file", FAULT_CONF_INVALID, ERROR},
    {"Parsing error at unrecognized key", FAULT_CONF_INVALID, ERROR},
    {"\"Include\" failed in file", FAULT_CONF_INVALID, ERROR},
    {"Duplicated Node", FAULT_CONF_INVALID, ERROR},
    {"Unable to determine this slurmd's NodeName", FAULT_HOST_UNKNOWN, ERROR},
    {"not a valid controller", FAULT_HOST_UNKNOWN, ERROR},
    {"not configured to run SlurmDBD", FAULT_HOST_UNKNOWN, ERROR},
    {"Registration message from unknown node ", FAULT_HOST_UNKNOWN, SUBJECT_NEXT},
    {"Invalid node name specified", FAULT_HOST_UNKNOWN, ERROR, "regist"},
    {"DNS SRV lookup failed", FAULT_NO_CONF, ERROR},
    {"Could not establish a configuration source", FAULT_NO_CONF, ERROR},
    {"configless is disabled", FAULT_NO_CONF, ERROR},
    {"failed to load configs", FAULT_NO_CONF, FIRST_ERROR},
    {"failed to fetch remote configs", FAULT_NO_CONF, FIRST_ERROR},
    {"UnkillableStepTimeout must be at least", FAULT_TIMEOUTS},
    {"MessageTimeout is too high", FAULT_TIMEOUTS},
    {"HealthCheckTimeout", FAULT_TIMEOUTS, ERROR},
    {"MaxJobCount limit from slurm.conf reached", FAULT_JOB_TABLE_FULL},

    /* Keys. The first three are munged's own. */
    {"Keyfile is insecure", FAULT_MUNGE_DOWN, ANY},
    {"Failed to check keyfile", FAULT_MUNGE_DOWN, ANY},
    {" is insecure: ", FAULT_MUNGE_DOWN, ANY, .with = "munged"},
    {"Could not load key", FAULT_AUTH_KEY, ERROR},
    {"key file is insecure", FAULT_AUTH_KEY, ERROR},
    {"slurm.key': ", FAULT_AUTH_KEY, ERROR},
    {"jwt_decode ", FAULT_AUTH_KEY, ERROR, "failure"},
    {"Invalid job credential", FAULT_JOB_CREDENTIAL, FIRST_ERROR},

    /* Saved state, and the daemons' other files */
    {"CLUSTER ID MISMATCH", FAULT_OTHER_CLUSTER, ERROR},
    {"CLUSTER NAME MISMATCH", FAULT_OTHER_CLUSTER, ERROR},
    {"incompatible", FAULT_STATE_VERSION, ERROR, "recover "},
    {"tart with '-i' to ignore this", FAULT_STATE_DAMAGED, FIRST_ERROR},
    {"Incomplete ", FAULT_STATE_DAMAGED, ERROR, " file"},
    {"state save loc", FAULT_STATE_SAVE, ERROR},
    {"Two slurmctld daemons are running", FAULT_TWO_CONTROLLERS, ERROR},
    {"two slurmctld running in primary mode", FAULT_TWO_CONTROLLERS, ERROR},
    {" taking over", FAULT_CONTROLLER_DOWN, ERROR, "BackupController"},
    {"nable to open pidfile", FAULT_DAEMON_FILES, ERROR},
    {"Unable to open logfile", FAULT_DAEMON_FILES, ERROR},
    {"Unable to initialize slurmd spooldir", FAULT_DAEMON_FILES, ERROR},
    {"slurmdbd.conf ", FAULT_DAEMON_FILES, ERROR, "should be 600"},
    {"slurmdbd.conf ", FAULT_DAEMON_FILES, ERROR, "owned by"},

    /* Accounting, and the daemons among themselves */
    {"mysql_real_connect failed", FAULT_DATABASE, ERROR},
    {"mysql_query failed", FAULT_DATABASE, ERROR},
    {"Database schema is too old", FAULT_DATABASE, ERROR},
    {"must be up at slurmctld start time", FAULT_DBD_DOWN, ERROR},
    {"we have no TRES from it", FAULT_DBD_DOWN, ERROR},
    {"Sending PersistInit msg", FAULT_DBD_DOWN, FIRST_ERROR},
    {"Incompatible versions of client and server", FAULT_VERSIONS, ERROR},
    {"Invalid Protocol Version", FAULT_VERSIONS, ERROR},
    {"Rejecting unsupported ", FAULT_VERSIONS, ERROR, "protocol version"},
    {"very large processing time", FAULT_CONTROLLER_BUSY},
    {"Socket timed out on send/recv", FAULT_SLOW_MESSAGES, FIRST_ERROR},

    /* The way of a job onto a node */
    {"Unable to find slurmstepd file", FAULT_NO_STEPD, ERROR},
    {"exec of slurmstepd failed", FAULT_NO_STEPD, ERROR},
    {"can not be executed", FAULT_TASK_PROLOG, ERROR, "slurm task_prolog"},
    {"Could not run slurm task_prolog", FAULT_TASK_PROLOG, ERROR},
    {"TaskProlog failed status", FAULT_TASK_PROLOG, ERROR},
    {"can not be executed", FAULT_HEALTH_PROGRAM, ERROR, "health_check"},
    {"can not be executed", FAULT_POWER_PROGRAM, ERROR, "prog "},
    {"can not be executed", FAULT_JOB_PROGRAM, ERROR, ": prolog"},
    {"can not be executed", FAULT_JOB_PROGRAM, ERROR, ": epilog"},
    {"health_check failed: rc", FAULT_HEALTH_CHECK_FAILS, ERROR},
    {"health_check killed by signal", FAULT_HEALTH_CHECK_FAILS, ERROR},
    {" poll timeout", FAULT_HEALTH_CHECK_FAILS, ERROR, "health_check"},
    {": timeout after ", FAULT_HEALTH_CHECK_FAILS, ERROR, "health_check"},
    {" poll timeout", FAULT_PROLOG, ERROR, "log poll"},
    {"log: timeout after ", FAULT_PROLOG, ERROR},
    {"Waiting for JobId=", FAULT_PROLOG, ERROR, "giving up"},
    {"Prolog launch failure", FAULT_PROLOG},
    {"container_g_", FAULT_JOB_CONTAINER, FIRST_ERROR},
    {"namespace_g_", FAULT_JOB_CONTAINER, FIRST_ERROR}, /* 25.11 */
    {"_create_ns: ", FAULT_JOB_CONTAINER, ERROR},
    {"User not found on host", FAULT_USER_UNKNOWN, ERROR},
    {"getpwuid failed for uid", FAULT_USER_UNKNOWN, ERROR},
    {"lurmd error running ", FAULT_LAUNCH, SUBJECT_OPTIONAL, "ode(s)="},
    {"batch script setup failed", FAULT_LAUNCH, FIRST_ERROR},
    {"slurmstepd failed to send return code", FAULT_LAUNCH, FIRST_ERROR},
    {"No space left on device", FAULT_DISK_FULL, ERROR},
    {"Read-only file system", FAULT_DISK_FULL, FIRST_ERROR},
    {"Disk quota exceeded", FAULT_DISK_FULL, FIRST_ERROR},

    /* Deaths without a "fatal:". After the first two, the words are systemd's and the kernel's. */
    {"slurmd initialization failed", FAULT_DIED, ANY},
    {"Unable to find node record for ", FAULT_DIED, ERROR}, /* slurmd exits, with no fatal: line */
    {"Assertion (", FAULT_DIED, ERROR},
    {"Main process exited, code=", FAULT_DIED, ANY, .with = " slurm"},
    {"Control process exited, code=", FAULT_DIED, ANY, .with = " slurm"},
    {"Main process exited, code=", FAULT_MUNGE_DOWN, ANY, .with = " munge.service"},
    {"Control process exited, code=", FAULT_MUNGE_DOWN, ANY, .with = " munge.service"},
    {"]: segfault at ", FAULT_DIED, ANY, .with = " slurm"},
    {" dumped core", FAULT_DIED, ANY, .with = " (slurm"},

    /* Slurm has over a thousand fatal messages. Those that are not above are known by their topic.
     */
    {"node_record", FAULT_HOST_UNKNOWN, TOPIC},
    {"node record", FAULT_HOST_UNKNOWN, TOPIC},
    {"cgroup", FAULT_CGROUP, TOPIC},
    {"gres.conf", FAULT_GRES_CONF, TOPIC},
    {" gres", FAULT_GRES_CONF, TOPIC},
    {"File=", FAULT_GRES_CONF, TOPIC},
    {"spank", FAULT_SPANK, TOPIC},
    {"jwt", FAULT_AUTH_KEY, TOPIC},
    {"jwks", FAULT_AUTH_KEY, TOPIC},
    {"munge", FAULT_MUNGE_DOWN, TOPIC},
    {"topology.", FAULT_TOPOLOGY_INVALID, TOPIC},
    {"switch config", FAULT_TOPOLOGY_INVALID, TOPIC},
    {"block config", FAULT_TOPOLOGY_INVALID, TOPIC},
    {"fatal: Switch ", FAULT_TOPOLOGY_INVALID, TOPIC},
    {"job_container", FAULT_JOB_CONTAINER, TOPIC},
    {"basepath", FAULT_JOB_CONTAINER, TOPIC},
    {"job_submit", FAULT_SUBMIT_SCRIPT, TOPIC},
    {"mysql", FAULT_DATABASE, TOPIC},
    {"state save", FAULT_STATE_SAVE, TOPIC},
    {"state file", FAULT_STATE_DAMAGED, TOPIC},
    {"allocat", FAULT_OUT_OF_MEMORY, TOPIC, "memory"},
    {"bind listen port", FAULT_PORT_TAKEN, TOPIC},
    {"mkdir", FAULT_DAEMON_FILES, TOPIC},
    {"Permission denied", FAULT_DAEMON_FILES, TOPIC},
    {"conf", FAULT_CONF_INVALID, TOPIC},
    {"option", FAULT_CONF_INVALID, TOPIC},
    {"partition", FAULT_CONF_INVALID, TOPIC},
    {"NodeName", FAULT_CONF_INVALID, TOPIC},
    {"Flags", FAULT_CONF_INVALID, TOPIC},
    {"Param", FAULT_CONF_INVALID, TOPIC},
    {"plugin", FAULT_PLUGIN, TOPIC, .holds = is_not_mpi},
    {" context for ", FAULT_PLUGIN, TOPIC, .holds = is_not_mpi},
    {" list from ", FAULT_CONF_INVALID, TOPIC},
    {"Bad value", FAULT_CONF_INVALID, TOPIC},
    {"fatal: Invalid ", FAULT_CONF_INVALID, TOPIC},
};
const size_t signature_count = LENGTH(signatures);
_Static_assert(LENGTH(signatures) <= MAX_SIGNATURES, "the index has no room");
