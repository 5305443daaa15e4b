#include "tests/unit/doctor_support.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/doctor/exam.h"

#define TREE "TopologyPlugin=topology/tree\n"

/* This host as the controller and as n1, with no Slurm to ask. */
struct visit {
    struct setup *setup;
    struct report report;
    struct exam exam;
};

#define AUTO_VISIT CLEANUP(visit_end)

static struct exam *visit_begin(struct visit *visit, const char *slurm, const char *shealth)
{
    AUTO_FREE char *text =
        xformat("SlurmctldHost=localhost\nSlurmUser=%u\nSlurmdUser=%u\n%s%s\n", getuid(), getuid(),
                strstr(slurm, "NodeName=") ? "" : "NodeName=n[1-4]\n", slurm);
    setenv("SLURM_CONF", scratch_file("slurm.conf", text), 1);
    *visit = (struct visit){must(setup_read_strictly(scratch_file("shealth.conf", shealth)))};
    setup_plan(visit->setup, "n1");
    exam_init(&visit->exam, visit->setup, &visit->report);
    return &visit->exam;
}

static void visit_end(struct visit *visit)
{
    exam_free(&visit->exam);
    report_free(&visit->report);
    setup_free(visit->setup);
}

struct row {
    const char *slurm, *given, *findings, *first_says;
};

static void assert_row(struct visit *visit, const struct row *row)
{
    AUTO_FREE char *given = xformat("%s / %s", row->slurm, row->given ?: "");
    assert_findings(&visit->report, row->findings, given);
    if (row->first_says)
        assert_says(visit->report.findings.items[0], row->first_says);
}

#define CHECK_ROWS(rows, step) check_rows(rows, LENGTH(rows), step)
static void check_rows(const struct row *rows, size_t count,
                       void (*step)(struct exam *exam, char *given))
{
    for (const struct row *row = rows; row < rows + count; row++) {
        AUTO_VISIT struct visit visit;
        AUTO_FREE char *given = xstrdup(row->given ?: "");
        step(visit_begin(&visit, row->slurm, ""), given);
        assert_row(&visit, row);
    }
}

static void with_topology(struct exam *exam, char *text)
{
    const char *path = scratch_file("topology.conf", text);
    if (!*text)
        unlink(path);
    examine_topology(exam);
}

static void topology_is_compared_with_slurm_conf(void **state)
{
    static const struct row rows[] = {
        {TREE, "SwitchName=a Nodes=n[1-4]", ""},
        {TREE,
         "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=x "
         "Switches=a\nSwitchName=y Switches=a,b",
         ""},
        {TREE, "SwitchName=a Nodes=n[1-6]", "topology-unknown-nodes", "warn n[5-6]: "},
        {TREE "RoutePlugin=route/topology", "SwitchName=a Nodes=n[1-5]", "topology-unknown-nodes",
         "fail n5: "},
        {TREE "TopologyParam=routetree", "SwitchName=a Nodes=n[1-5]", "topology-unknown-nodes",
         "fail n5: "},
        {TREE "MaxNodeCount=10", "SwitchName=a Nodes=n[1-6]", ""},
        {TREE, "SwitchName=a Nodes=n[1-3]", "topology-missing-nodes", "warn n4: "},
        {TREE, "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]", "topology-no-root",
         "topology.conf:2: b has no parent, and reaches n[3-4]"},
        {"TopologyPlugin=topology/block", "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]", ""},
        {TREE, "SwitchName=a Switches=b", "topology-invalid", "is not defined"},
        {TREE, "SwitchName=a Nodes=n1\nn2", "topology-invalid", ":2: expected Key=value"},
        {TREE, "SwitchName=a Nodes=n1\nSwitchName=b Nodes=n2 Switches=a", "topology-invalid",
         "b has both"},
        {TREE, "", "topology-invalid", "does not exist"},
        {"", "SwitchName=a Nodes=unused", ""},
        {TREE "NodeName=n1\nNodeName=n2 Topology=default:a", "SwitchName=a Nodes=n1", ""},
    };
    CHECK_ROWS(rows, with_topology);
}

static void with_yaml(struct exam *exam, char *text)
{
    const char *path = scratch_file("topology.yaml", text);
    examine_topology(exam);
    unlink(path);
}

static void every_topology_in_the_yaml_is_judged(void **state)
{
#define BLOCK(name, nodes) \
    "- {topology: " name ", block: {blocks: [{block: b, nodes: '" nodes "'}]}}\n"
    static const struct row rows[] = {
        {"", BLOCK("a", "n[1-2]") BLOCK("b", "n[3-4]"), ""},
        {"", BLOCK("a", "n[1-2]") BLOCK("b", "n3"), "topology-missing-nodes", "warn n4: "},
        {"", BLOCK("a", "n[1-2]") "- {topology: b, flat: true}", ""},
        {"", BLOCK("a", "n[1-4]") BLOCK("b", "n5"), "topology-unknown-nodes",
         "yaml:2 puts n5 on b"},
        {"", BLOCK("a", "n[1-4]") BLOCK("b", "n[5"), "topology-invalid", "yaml:2: host list"},
        {"", "- a: [", "topology-invalid", "topology.yaml:"},
    };
    CHECK_ROWS(rows, with_yaml);
}

static void with_power_saving(struct exam *exam, char *prolog)
{
    exam->may_gate_jobs = *prolog;
    judge_power_saving(exam);
}

static void power_saving_needs_the_prolog_hook(void **state)
{
    static const struct row rows[] = {
        {"ResumeProgram=/up\nSuspendTime=600", NULL, "no-prolog-hook"},
        {"ResumeProgram=/up\nPartitionName=p SuspendTime=60", NULL, "no-prolog-hook"},
        {"ResumeProgram=/up\nSuspendTime=600", "the hook", ""},
        {"ResumeProgram=/up\nSuspendTime=INFINITE", NULL, ""},
        {"ResumeProgram=/up\nSuspendTime=-1", NULL, ""},
    };
    CHECK_ROWS(rows, with_power_saving);
}

static void with_settings(struct exam *exam, char *unused)
{
    examine_settings(exam);
}

static void timeouts_are_judged(void **state)
{
    static const struct row rows[] = {
        {"", NULL, ""},
        {"SlurmdTimeout=600\nMessageTimeout=60\nUnkillableStepTimeout=300", NULL, ""},
        {"HealthCheckInterval=30\nHealthCheckTimeout=30", NULL, "timeouts", "runs that hang"},
        {"HealthCheckInterval=30\nHealthCheckTimeout=29", NULL, ""},
        {"SlurmdTimeout=0", NULL, "timeouts", "never set down"},
        {"SlurmdTimeout=7200", NULL, "timeouts", "over an hour"},
        {"slurmdtimeout=10", NULL, "timeouts", "not above MessageTimeout=10"},
        {"MessageTimeout=101", NULL, "timeouts", "MessageTimeout=101 is above 100"},
        {"UnkillableStepTimeout=49", NULL, "timeouts", "under 5 times"},
        {"SlurmctldTimeout=5", NULL, ""},
        {"SlurmctldTimeout=5\nSlurmctldHost=spare", NULL, "timeouts", "backup take over"},
        {"HealthCheckProgram=/bin/true", NULL, "health-program", "HealthCheckInterval is 0"},
        {"HealthCheckProgram=/bin/true\nHealthCheckNodeState=START_ONLY", NULL, ""},
    };
    CHECK_ROWS(rows, with_settings);
}

static void with_64000_mib(struct exam *exam, char *unused)
{
    judge_memory(exam, 64000);
}

static void real_memory_must_leave_some(void **state)
{
    static const struct row rows[] = {
        {"NodeName=n1", NULL, ""},
        {"NodeName=n1 RealMemory=62000", NULL, ""},
        {"NodeName=n1 RealMemory=64000 MemSpecLimit=2048", NULL, ""},
        {"NodeName=n1 RealMemory=63900", NULL, "real-memory", "RealMemory=63900; n1 has 64000 MiB"},
        {"NodeName=DEFAULT RealMemory=65536 MemSpecLimit=4096\nNodeName=n1", NULL, "real-memory"},
    };
    CHECK_ROWS(rows, with_64000_mib);
}

static void programs_are_inspected(void **state)
{
    static const struct {
        mode_t mode;
        struct row row; /* .slurm ends with the key that names the program */
    } rows[] = {
        {0755, {"ResumeProgram", "#! /bin/sh -e\ntrue\n", ""}},
        {0644, {"ResumeProgram", "#!/bin/sh\n", "power-program", "cannot execute"}},
        {0775, {"SuspendProgram", "#!/bin/sh\n", "power-program", "not only its owner"}},
        {0775, {"Prolog", "#!/bin/sh\n", ""}},
        {0755, {"Prolog", "#!/bin/sh\r\n", "job-program", "Windows line ends"}},
        {0755, {"Epilog", "\xef\xbb\xbf#!/bin/sh\n", "job-program", "byte order mark"}},
        {0755, {"EpilogSlurmctld", "true\n", "job-program", "does not start with #!"}},
        {0755, {"HealthCheckProgram", "#!/no/python\n", "health-program", "'/no/python'"}},
        {0755, {"Prolog", "#!/bin/sh\nshealth-hook\n", "prolog-holds-jobs"}},
        {0755,
         {"SchedulerParameters=a,nohold_on_prolog_fail\nProlog", "#!/bin/sh\nshealth-hook\n", ""}},
        {0755,
         {"HealthCheckNodeState=ALLOC,MIXED\nHealthCheckProgram", "#!/bin/sh\nshealth-hook\n",
          "drained-never-rechecked", "ALLOC,MIXED"}},
        {0755,
         {"HealthCheckNodeState=NONDRAINED_IDLE\nHealthCheckProgram", "#!/bin/sh\nshealth-hook\n",
          "drained-never-rechecked"}},
        {0755,
         {"HealthCheckNodeState=idle,CYCLE\nHealthCheckProgram", "#!/bin/sh\nshealth-hook\n", ""}},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        const char *path = scratch_file("program", rows[i].row.given);
        chmod(path, rows[i].mode);
        AUTO_FREE char *slurm = xformat("%s=%s", rows[i].row.slurm, path);
        AUTO_VISIT struct visit visit;
        examine_programs(visit_begin(&visit, slurm, ""));
        assert_row(&visit, &rows[i].row);
    }
}

static void with_programs(struct exam *exam, char *unused)
{
    examine_programs(exam);
}

static void programs_are_found_as_slurm_finds_them(void **state)
{
    static const struct row rows[] = {
        {"Prolog=/bin/tru?", NULL, ""},
        {"Prolog=/no/such/*\nProlog=/bin/true", NULL, "job-program", "No such file"},
        {"ResumeProgram=/no/such\nResumeProgram=/bin/true", NULL, ""},
        {"ResumeProgram=up.sh", NULL, "power-program", "not an absolute path"},
        {"PowerAction=up Program=/bin/true\nResumeProgram=up", NULL, ""},
        {"HealthCheckProgram=\"/bin/true -q\"", NULL, "health-program", "no arguments"},
        {"Epilog=/", NULL, "job-program", "not a file"},
    };
    CHECK_ROWS(rows, with_programs);
}

#define NODE(name, state) "NodeName=" name "\n   State=" state "\n"
#define BECAUSE(reason) "   Reason=" reason " [ann@1772334729]\n"
#define SILENT(name) NODE(name, "DOWN+NOT_RESPONDING") BECAUSE("Not responding")

static void with_listing(struct exam *exam, char *listing)
{
    exam_take_listing(exam, xstrdup(listing));
    judge_nodes(exam);
}

static void reasons_are_explained(void **state)
{
    static const struct row rows[] = {
        {"", NODE("n1", "IDLE") BECAUSE("left over"), ""},
        {"", NODE("n1", "IDLE+CLOUD+POWERED_DOWN+NOT_RESPONDING"), ""},
        {"", NODE("n1", "IDLE+DRAIN+REBOOT_REQUESTED") BECAUSE("Reboot ASAP"), ""},
        {"", NODE("n1", "IDLE+NOT_RESPONDING"), "node-failures", "n1: IDLE+NOT_RESPONDING"},
        {"", SILENT("n1") SILENT("n2"), "node-failures", "warn n[1-2]: "},
        {"", SILENT("n1") SILENT("n2") SILENT("n3") SILENT("n4") SILENT("n5"), "failure-bursts"},
        {"", NODE("n1", "FUTURE") BECAUSE("NO NETWORK ADDRESS FOUND"), "address-unresolved"},
        {"", NODE("n1", "DOWN") BECAUSE("Node unexpectedly rebooted"), "unexpected-reboot"},
        {"", NODE("n1", "IDLE+INVALID_REG") BECAUSE("Low RealMemory (1 < 2)"), "low-resources"},
        {"", NODE("n1", "IDLE+DRAIN") BECAUSE("Prolog error"), "prolog-failed"},
        {"", NODE("n1", "IDLE+DRAIN") BECAUSE("Duplicate jobid"), "launch-failed"},
        {"", NODE("n1", "IDLE+DRAIN") BECAUSE("SlurmdSpoolDir is full"), "spool-full"},
        {"",
         NODE("n1", "DOWN") BECAUSE("(Code:InsufficientInstanceCapacity)Failure") NODE("n2", "DOWN")
             BECAUSE("ResumeTimeout reached"),
         "cloud-capacity resume-timeout<cloud-capacity"},
        {"",
         NODE("n1", "IDLE+DRAIN") BECAUSE("shealth: /tmp full (1 B)") NODE("n2", "IDLE+DRAIN")
             BECAUSE("shealth: /tmp full (2 B)"),
         "drained-by-shealth", "n[1-2]: \"shealth: /tmp full\", set by ann"},
        {"", NODE("n1", "IDLE+DRAIN") BECAUSE("fan (\033[2J)"), "out-of-service", "\"fan (?[2J)\""},
    };
    CHECK_ROWS(rows, with_listing);
}

static void with_jobs(struct exam *exam, char *jobs)
{
    exam_take_listing(exam, xstrdup(NODE("n1", "IDLE+COMPLETING") NODE("n2", "IDLE")
                                        NODE("n3", "ALLOCATED+POWERING_UP")));
    judge_waiting_jobs(exam, jobs, 10000 * SECOND);
}

static void only_long_waits_are_stuck(void **state)
{
    static const struct row rows[] = {
        {"", "7|COMPLETING|1|9990|main|n[1-2]\n", ""},
        {"", "7|COMPLETING|1|9400|main|n[1-2]\n", "stuck-completing",
         "n1: job 7 has waited 10 min"},
        {"ResumeTimeout=600", "7|CONFIGURING|9900|NONE|main|n[2-3]\n", ""},
        {"ResumeTimeout=600", "7|CONFIGURING|9500|NONE|main|n[2-3]\n", "stuck-powering-up",
         " n3: "},
        {"PartitionName=main ResumeTimeout=3000", "7|CONFIGURING|9500|NONE|main|n3\n", ""},
        {"", "squeue: error\n7|CONFIGURING|N/A|N/A|main|n3\n", ""},
    };
    CHECK_ROWS(rows, with_jobs);
}

static void with_sdiag(struct exam *exam, char *output)
{
    judge_sdiag(exam, output);
}

static void long_queues_are_seen(void **state)
{
    static const struct row rows[] = {
        {"", "\nServer thread count:  3\nAgent queue size:     12\nDBD Agent queue size: 300\n",
         ""},
        {"", "\nAgent queue size:     4800\n", "agent-queue", "Agent queue size: 4800"},
        {"", "\nAgent queue size:     0\nDBD Agent queue size: 4800\n", "slurmdbd-queue"},
        {"", "\nServer thread count:  256\n", "controller-busy"},
    };
    CHECK_ROWS(rows, with_sdiag);
}

/* The JSON is written with single quotes. */
static void with_status(struct exam *exam, char *text)
{
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *status = must(json_loads(text, 0, NULL));
    exam_take_listing(exam, xstrdup(NODE("n3", "DOWN")));
    judge_status(exam, status);
    json_decref(status);
}

static void the_aggregators_status_is_judged(void **state)
{
    static const struct row rows[] = {
        {"", "{'mode':'enforce'}", ""},
        {"", "{'mode':'observe'}", "observe-mode"},
        {"", "{'paused':{'by':'ann','why':'upgrade'}}", "paused", "by ann: upgrade"},
        {"", "{'nodes':[{'node':'n1','status':'off'},{'node':'n3','status':'silent'}]}", ""},
        {"", "{'nodes':[{'node':'n2','status':'unmonitored'}]}", "no-agent", "warn n2: "},
        {"", "{'notices':[{'status':'fail','detail':'why'}]}", "aggregator-notice",
         "fail : the aggregator says: why"},
        {"", "{'notices':[{'name':'updates','detail':'Invalid user id'}]}", "no-right-to-update"},
        {"",
         "{'notices':[{'name':'updates','detail':'slurmrestd: Invalid user id: only a token'}]}",
         "no-right-to-update"},
        {"", "{'incidents':[{'id':4,'summary':'/home hung','nodes':'n[1-9]'}]}", "incident",
         "n[1-9]: incident 4: /home hung, on 9 nodes"},
    };
    CHECK_ROWS(rows, with_status);
}

static void draining_cloud_nodes_is_a_risk(void **state)
{
    static const struct row rows[] = {
        {"NodeName=c[1-2] State=CLOUD", "", ""},
        {"", "DrainCloudNodes=yes", ""},
        {"NodeName=c[1-2] State=CLOUD\nResumeProgram=/opt/parallelcluster/scripts/slurm/resume",
         "DrainCloudNodes=yes", "cloud-drains",
         "c[1-2]: DrainCloudNodes=yes, and these are CLOUD nodes of AWS"},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        AUTO_VISIT struct visit visit;
        judge_cloud_drains(visit_begin(&visit, rows[i].slurm, rows[i].given));
        assert_row(&visit, &rows[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(topology_is_compared_with_slurm_conf),
        cmocka_unit_test(every_topology_in_the_yaml_is_judged),
        cmocka_unit_test(power_saving_needs_the_prolog_hook),
        cmocka_unit_test(timeouts_are_judged),
        cmocka_unit_test(real_memory_must_leave_some),
        cmocka_unit_test(programs_are_inspected),
        cmocka_unit_test(programs_are_found_as_slurm_finds_them),
        cmocka_unit_test(reasons_are_explained),
        cmocka_unit_test(only_long_waits_are_stuck),
        cmocka_unit_test(long_queues_are_seen),
        cmocka_unit_test(the_aggregators_status_is_judged),
        cmocka_unit_test(draining_cloud_nodes_is_a_risk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
