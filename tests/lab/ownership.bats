#!/usr/bin/env bats
# Whose drain it is, through edits, reboots, silence and crashes.

load lib/lab

drain_for_tmp() {
    fill "$1" /tmp
    wait_until 20 is_drained "$1" 'shealth: /tmp full*'
}

# bats test_tags=core
@test "ownership: another's drain is never overwritten or lifted, even one that looks like ours" {
    cluster_start
    scontrol update NodeName=n1 State=DRAIN Reason='new fans'
    scontrol update NodeName=n2 State=DRAIN Reason='shealth: /tmp full (0 B of 32 MiB free)'
    each n1 n2 -- fill /tmp
    drain_for_tmp n3
    scontrol update NodeName=n3 Reason='shealth: /tmp full (0 B of 32 MiB free); keep out, Ada'
    wait_until 20 all_nodes has_action theirs
    each n1 n2 n3 -- unfill /tmp
    wait_until 20 all_nodes has_status ok
    holds_for 3 prints 'n1 n2 n3' drained_nodes
    is_drained n1 'new fans'
    prints n3 events_of release
}

@test "ownership: a node that a person resumes while it fails is left alone, until it fails anew" {
    cluster_start --nodes 2
    drain_for_tmp n2
    scontrol update NodeName=n2 State=RESUME
    wait_until 20 has_action n2 spared
    prints '*resumed it while it failed*drained if it still fails in * min*' shealth why n2
    restart ctl aggregator
    wait_until 20 has_action n2 spared
    unfill n2 /tmp
    wait_until 20 has_status n2 ok
    drain_for_tmp n2
}

# bats test_tags=core
@test "ownership: a drained node that goes DOWN, and may gain ' : Not responding', comes back" {
    cluster_start --nodes 2 --slurm SlurmdTimeout=12 --slurm MessageTimeout=2
    crash n2 slurmd
    wait_until 20 is_drained n2 'shealth: slurmd down*'
    wait_until 60 prints 'DOWN+DRAIN*' state_of n2
    [[ $(slurm_version) == 22.* ]] || is_drained n2 'shealth: slurmd down* : Not responding'
    start n2 slurmd
    wait_until 40 in_service n2
    prints n2 run_job --nodelist=n2
}

@test "ownership: with ReturnToService=0, DOWN is left for a person" {
    cluster_start --nodes 2 --slurm SlurmdTimeout=12 --slurm MessageTimeout=2 --slurm ReturnToService=0
    crash n2 slurmd
    wait_until 60 prints 'DOWN+DRAIN*' state_of n2
    start n2 slurmd
    wait_until 30 prints '*n2*healthy, needs resume*' shealth status
    wait_until 30 prints 'DOWN+DRAIN' state_of n2
    prints 'resumed n2' shealth resume n2
    wait_until 20 in_service n2
}

# bats test_tags=slow
@test "ownership: a DOWN node is not drained until Slurm has it back" {
    cluster_start --nodes 2 --slurm SlurmdTimeout=6 --slurm MessageTimeout=2
    stop n2 agent
    crash n2 slurmd
    wait_until 60 prints 'DOWN*' state_of n2
    fill n2 /tmp
    start n2 agent
    wait_until 20 has_action n2 slurm-busy
    prints 'Not responding' reason_of n2
    start n2 slurmd
    wait_until 40 is_drained n2 'shealth: /tmp full*'
}

# bats test_tags=slow
@test "ownership: a drain is lifted once Slurm has powered the node down" {
    cluster_start --nodes 2 --slurm SuspendProgram=/bin/true --slurm ResumeProgram=/bin/true \
        --slurm SuspendTime=3600 --slurm SuspendTimeout=1
    drain_for_tmp n2
    shut_down n2
    scontrol update NodeName=n2 State=POWER_DOWN
    wait_until 60 prints IDLE+POWERED_DOWN state_of n2
    has_status n2 off
}

@test "ownership: flapping doubles the delay, and the third drain stays" {
    cluster_start --nodes 2 --conf "$LAB_PATIENT_SLURMD"
    for round in 1 2 3; do
        on n2 chmod 755 /tmp
        wait_until 20 is_drained n2 'shealth: /tmp not writable*'
        ((round == 3)) || wait_until 20 prints "*resumed after $round s of health*" why_says n2 .action.next
        on n2 chmod 1777 /tmp
        ((round == 3)) || wait_until 20 in_service n2
    done
    wait_until 20 has_action n2 flapping
    restart ctl aggregator
    wait_until 20 has_action n2 flapping
    wait_until 20 has_status n2 ok
    prints 'n2 3 disk:/tmp' jq -r '.nodes[] | "\(.node) \(.drains) \(.check)"' <<<"$(shealth top --json)"
    prints 'resumed n2' shealth resume n2
}

# bats test_tags=slow
@test "ownership: an orderly reboot drains nothing, and a late mount keeps jobs off" {
    cluster_start --nodes 2 --share /shared --slurm ReturnToService=2
    reboot_host n2
    wait_until 30 has_status n2 ok
    prints '' events_of drain
    for _ in 1 2 3; do
        reboot_host n2 --no-shares
        wait_until 30 is_drained n2 'shealth: /shared not mounted*'
        mount_share n2 /shared
        wait_until 30 in_service n2
    done
    prints 'n2 n2 n2 n2' events_of boot
}

@test "ownership: SIGKILL at random moments loses no drain and no history" {
    cluster_start --nodes 4 --conf MaxDrained=5 --conf Grace=0s --conf ResumeDelay=0s --conf Interval=200ms \
        --conf "$LAB_PATIENT_SLURMD"
    RANDOM=7
    for round in 1 2 3 4 5; do
        for repair in fill unfill; do
            each "${NODES[@]}" -- $repair /tmp &
            changer=$!
            # The delay chooses the moment of the crash; nothing waits on it.
            read -rt "0.$((RANDOM % 5))$((RANDOM % 10))1" <> <(:) || true
            crash ctl aggregator
            wait "$changer"
            start ctl aggregator
            [[ $repair == fill ]] && want='n1 n2 n3 n4' || want=''
            wait_until 30 prints "$want" drained_nodes
        done
    done
    for node in "${NODES[@]}"; do
        wait_until 10 prints "$node $node $node $node $node" events_of resume "$node"
        prints "$node $node $node $node $node" events_of drain "$node"
    done
    prints '' events_of release
}
