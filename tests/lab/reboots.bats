#!/usr/bin/env bats
# Repair=reboot.

# bats file_tags=slow

load lib/lab

# Slurm's RebootProgram only leaves a mark, and the test then does the rest. /run does not outlive a boot.
start_with_repair() {
    cluster_start --no-aggregator --slurm RebootProgram=/opt/reboot --conf "$(site_check Repair=reboot)" "$@"
    all_nodes put_reboot_program
    start ctl aggregator # only now: a node that fails from the start is rebooted at once
    wait_until 60 _all_reported
}
put_reboot_program() { put "$1" /opt/reboot 755 <<<$'#!/bin/sh\nhostname >>'"$LAB/reboots"; }
reboots() { xargs <"$LAB/reboots"; }

# bats test_tags=core
@test "reboot: once the node is empty, with the drain kept and the aggregator killed at each step" {
    start_with_repair --nodes 2
    job=$(submit_job 'sleep 300' --nodelist=n1)
    wait_until 30 prints RUNNING job_state "$job"
    spoil n1 'Xid 79'
    wait_until 20 has_action n1 reboot-waits
    crash ctl aggregator && start ctl aggregator
    scancel "$job"
    wait_until 60 prints n1 reboots
    crash ctl aggregator && start ctl aggregator
    wait_until 20 has_action n1 rebooting
    prints '*before the reboot: site failed*Xid 79*' shealth log n1
    crash ctl aggregator
    reboot_host n1
    wait_until 30 prints 'IDLE+DRAIN' state_of n1
    start ctl aggregator
    wait_until 30 in_service n1
    prints n1 reboots
}

# bats test_tags=core
@test "reboot: one try for a fault, and MaxRepairs at a time" {
    start_with_repair --conf MaxRepairs=1 --conf 'Check=file Path=/lost Nodes=n1 Repair=reboot'
    wait_until 60 prints n1 reboots
    spoil n2
    wait_until 20 prints '*MaxRepairs nodes are rebooting*' why_says n2 .action.why
    reboot_host n1
    wait_until 60 prints 'n1 n2' reboots
    wait_until 30 prints '*A reboot did not cure it*' why_says n1 .action.why
    restart ctl aggregator
    reboot_host n2
    wait_until 40 in_service n2
    is_drained n1
    prints 'n1 n2' reboots
}

@test "reboot: never in a pause, nor for someone else's drain" {
    start_with_repair
    job=$(submit_job 'sleep 300' --nodelist=n1)
    wait_until 30 prints RUNNING job_state "$job"
    scontrol update NodeName=n2 State=DRAIN Reason='new fans'
    spoil n1 && spoil n2 'Xid 79'
    wait_until 20 has_action n1 reboot-waits
    shealth pause -m 'at work'
    scancel "$job"
    wait_until 20 prints IDLE+DRAIN state_of n1
    prints '*No node is rebooted during a pause*' why_says n1 .action.why
    holds_for 3 prints IDLE+DRAIN state_of n1
    shealth unpause
    wait_until 60 prints n1 reboots
    prints IDLE+DRAIN state_of n2
}

@test "reboot: without a RebootProgram, why says so" {
    cluster_start --nodes 2 --conf "$(site_check Repair=reboot)"
    spoil n1
    wait_until 20 prints '*needs a RebootProgram*' why_says n1 .action.why
}
