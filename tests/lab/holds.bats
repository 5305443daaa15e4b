#!/usr/bin/env bats
# A person's hold is theirs, and ours stays ours whatever slurmctld does with it.

# bats file_tags=slow

load lib/lab

# slurmctld writes its state as it stops.
save_state() {
    stop ctl slurmctld && on ctl cp -a /var/spool/slurmctld /var/spool/saved && start ctl slurmctld
}

restore_state() {
    crash ctl slurmctld && on ctl cp -a /var/spool/saved/. /var/spool/slurmctld && start ctl slurmctld
}

@test "holds: commands for an incident leave a person's hold alone" {
    cluster_start --nodes 4 --share /shared --conf Grace=4s
    shealth drain n2 -m 'ticket 7'
    kill_share /shared
    wait_until 40 prints 'n\[1-4\]' status_says '.incidents[].nodes'
    run shealth drain --incident 1 -m 'file server' --yes
    is_drained n1 'shealth: file server*'
    is_drained n2 'shealth: ticket 7*'
    each "${NODES[@]}" -- repair_mount /shared
    wait_until 40 all_nodes has_status ok
    run shealth resume --incident 1 --yes
    [[ $status == 1 && $output == *'skipped n2: held by root'* ]]
    prints n2 drained_nodes
}

# bats test_tags=core
@test "holds: a second line in our Reason makes the drain someone else's" {
    cluster_start --nodes 2
    fill n1 /tmp
    wait_until 20 is_drained n1
    scontrol update NodeName=n1 Reason="$(reason_of n1)"$'\nkeep it out'
    wait_until 20 has_action n1 theirs
    unfill n1 /tmp
    wait_until 20 has_status n1 ok
    holds_for 3 prints '*+DRAIN' state_of n1
    prints '*free) keep it out' why_says n1 .slurm.reason
}

@test "holds: a Comment that imitates another node's record strands no node" {
    cluster_start --no-aggregator
    scontrol update NodeName=n1 Comment=$'x\n\nNodeName=n2 Arch=x86_64\n   State=DOWN ThreadsPerCore=1'
    start ctl aggregator
    fill n2 /tmp
    wait_until 30 is_drained n2
    unfill n2 /tmp
    wait_until 30 in_service n2
}

# bats test_tags=core
@test "holds: drains that slurmctld has forgotten are made again" {
    cluster_start
    save_state
    fill n1 /tmp
    wait_until 30 is_drained n1
    shealth drain n2 -m 'ticket 7'
    restore_state
    wait_until 30 is_drained n1 'shealth: /tmp full*'
    wait_until 30 is_drained n2 'shealth: ticket 7*'
    prints '*slurmctld came back without this drain*' shealth log n1
    wait_until 20 has_action n2 manual
    # A person's resume is still told apart from that.
    holds_for 3 is_drained n1
    scontrol update NodeName=n1 State=UNDRAIN
    wait_until 20 has_action n1 spared
}

# bats test_tags=core
@test "holds: a drain that slurmctld brings back is ours again" {
    cluster_start --nodes 2
    fill n1 /tmp
    wait_until 20 is_drained n1
    save_state
    unfill n1 /tmp
    wait_until 30 in_service n1
    wait_until 20 prints n1 events_of resume
    stop ctl aggregator
    restore_state
    is_drained n1
    start ctl aggregator
    wait_until 30 in_service n1
    prints n1 events_of reclaim
}

# bats test_tags=core
@test "holds: an invalid registration does not take our drain away" {
    cluster_start --nodes 2
    fill n1 /tmp
    wait_until 20 is_drained n1
    for memory in 99999999 1; do
        for host in ctl n1; do
            on $host sed -i -E "/^NodeName=/{s/ RealMemory=[0-9]+//; s/$/ RealMemory=$memory/}" /etc/slurm/slurm.conf
        done
        restart ctl slurmctld
        restart n1 slurmd
        ((memory == 1)) || wait_until 30 prints '*INVALID_REG*' why_says n1 '.slurm.state | ascii_upcase'
    done
    unfill n1 /tmp
    wait_until 40 in_service n1
    prints '' events_of release
}
