#!/usr/bin/env bats
# When=resume: a test before a node returns.

load lib/lab

# It notes each run in $LAB/runs, waits until $LAB/hold is gone, and fails while $LAB/latent exists.
start_with_test() {
    cluster_start --nodes 2 --no-agents --no-aggregator --conf "$(site_check)" \
        --conf "$LAB_PATIENT_SLURMD" "$@"
    for host in ctl n1 n2; do
        put $host /opt/burn 755 <<END
#!/bin/sh
hostname >>$LAB/runs
while test -e $LAB/hold; do sleep 0.1; done
! cat $LAB/latent 2>/dev/null
END
        edit_conf $host "\$a Check=command Name=burn Run=/opt/burn Exit=0 When=resume Timeout=1h ${KEYS:-}"
    done
    touch "$LAB/runs"
    start ctl aggregator
    each n1 n2 -- start agent
    wait_until 20 all_nodes has_status ok
}

runs() { xargs <"$LAB/runs"; }

# bats test_tags=core
@test "return: the test runs once the node is drained, empty and healthy, though the aggregator is killed" {
    start_with_test
    touch "$LAB/hold"
    job=$(submit_job 'sleep 300' --nodelist=n1)
    wait_until 30 prints RUNNING job_state "$job"
    spoil n1
    wait_until 20 is_drained n1
    mend n1
    wait_until 20 has_action n1 test-waits
    crash ctl aggregator && start ctl aggregator
    prints '' runs
    scancel "$job"
    wait_until 30 prints n1 runs
    wait_until 20 prints n1 events_of test
    crash ctl aggregator && start ctl aggregator
    wait_until 20 prints '*running: command:burn*' why_says n1 .action.why
    is_drained n1
    crash ctl aggregator
    rm "$LAB/hold"
    start ctl aggregator
    wait_until 30 in_service n1
    prints n1 runs
}

# bats test_tags=slow,core
@test "return: a failed test keeps the node out, and only resume runs it again" {
    start_with_test
    echo 'GEMM gave wrong sums' >"$LAB/latent"
    spoil n1
    wait_until 20 is_drained n1
    mend n1
    wait_until 30 has_action n1 test-failed
    prints '*GEMM gave wrong sums*' shealth why n1
    restart ctl aggregator
    restart n1 agent
    wait_until 30 has_action n1 test-failed
    holds_for 3 prints n1 runs
    run shealth resume n1
    [[ $status == 1 && $output == *'test of return failed'*'wrong sums'* ]]
    rm "$LAB/latent" && touch "$LAB/hold"
    shealth resume n1 >"$LAB/said" 2>&1 &
    wait_until 20 grep -q 'waiting for the test of return on n1' "$LAB/said"
    rm "$LAB/hold"
    wait $!
    wait_until 20 in_service n1
    prints 'n1 n1 n1' runs
}

# bats test_tags=slow
@test "return: want of space skips the test" {
    start_with_test
    fill n1 /tmp
    wait_until 20 is_drained n1
    unfill n1 /tmp
    wait_until 20 in_service n1
    prints '' runs
}

# bats test_tags=slow
@test "return: AfterAny=yes does not, and a resume outside shealth stops the test" {
    KEYS=AfterAny=yes start_with_test
    touch "$LAB/hold"
    fill n1 /tmp
    wait_until 20 is_drained n1
    unfill n1 /tmp
    wait_until 20 prints n1 runs
    scontrol update NodeName=n1 State=RESUME
    wait_until 20 prints 0 on n1 sh -c 'pgrep -c -f "/opt/bur[n]" || true'
}

# bats test_tags=slow,core
@test "return: --until-healthy hands a node over" {
    start_with_test
    spoil n1
    scontrol update NodeName=n1 State=DRAIN Reason='new fans'
    shealth drain n1 --until-healthy --force -m 'fans replaced'
    wait_until 20 prints '*until it is healthy, and it still fails*' why_says n1 .action.why
    crash ctl aggregator && start ctl aggregator
    mend n1
    wait_until 30 in_service n1
    prints n1 runs
}

# bats test_tags=slow
@test "return: a node with only the hook is not resumed untested" {
    start_with_test --hook HealthCheckProgram
    spoil n1
    wait_until 20 is_drained n1
    stop n1 agent
    mend n1
    wait_until 30 has_action n1 cannot-test
    is_drained n1
}
