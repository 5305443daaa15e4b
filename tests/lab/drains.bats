#!/usr/bin/env bats
# From a real fault to a drain in Slurm, and back. n3 is an administrator's throughout.

load lib/lab

SPOOL=/var/spool/slurmd

start_cluster() {
    cluster_start "$@"
    scontrol update NodeName=n3 State=DRAIN Reason='new fans'
}

# drains_as REASON_GLOB: n2 is drained, and a job avoids it.
drains_as() {
    wait_until 40 is_drained n2 "$1"
    prints n1 run_job --exclude=n3
    not run_job --nodelist=n2 --immediate=1
}

returns() {
    wait_until 40 in_service n2
    prints n2 run_job --nodelist=n2
    is_drained n3 'new fans'
    in_service n1
}

# bats test_tags=core
@test "drains: /tmp full, out of inodes, and not writable by users" {
    start_cluster
    fill n2 /tmp
    drains_as 'shealth: /tmp full (0 B of 32 MiB free)'
    prints '*n2*fail*/tmp full*drained*' shealth status
    prints n2 shealth status --hostlist
    unfill n2 /tmp
    returns
    use_up_inodes n2 /tmp
    drains_as 'shealth: /tmp out of inodes*'
    unfill n2 /tmp
    returns
    on n2 chmod 755 /tmp
    drains_as 'shealth: /tmp not writable by users*'
    on n2 chmod 1777 /tmp
    returns
    wait_until 20 prints 'n2 n2 n2' events_of resume
    prints 'n2 n2 n2' events_of drain
}

@test "drains: spool full, and spool read-only" {
    start_cluster
    fill n2 $SPOOL
    drains_as 'shealth: spool full*'
    unfill n2 $SPOOL
    returns
    make_read_only n2 $SPOOL
    drains_as 'shealth: spool read-only*'
    make_writable n2 $SPOOL
    returns
}

# bats test_tags=core
@test "drains: a mount that is gone, and one that is dead" {
    start_cluster --share /shared
    lose_mount n2 /shared
    drains_as 'shealth: /shared not mounted*'
    repair_mount n2 /shared
    returns
    kill_mount n2 /shared
    drains_as 'shealth: /shared disconnected*'
    repair_mount n2 /shared
    returns
}

@test "drains: a hung mount, which blames no other check" {
    start_cluster --share /shared
    hang_mount n2 /shared
    drains_as 'shealth: /shared hung (no answer for *'
    prints mount:/shared why_says n2 '.checks[] | select(.status != "ok").name'
    repair_mount n2 /shared
    returns
}

# bats test_tags=core
@test "drains: slurmd dead, and slurmd frozen" {
    start_cluster --conf "$LAB_PATIENT_SLURMD"
    crash n2 slurmd
    drains_as 'shealth: slurmd down*'
    start n2 slurmd
    returns
    freeze n2 slurmd
    drains_as 'shealth: slurmd frozen*'
    thaw n2 slurmd
    returns
    # The closed port was only a consequence.
    prints 'n2 2 2 slurmd' jq -r '.nodes[] | "\(.node) \(.drains) \(.failures) \(.check)"' <<<"$(shealth top --json)"
    prints "$(says '[.events[] | select(.event == "drain").time] | last' log n2)" says '.nodes[].last' top --check slurmd n2
}

# bats test_tags=core
@test "drains: munged dead, and munged frozen" {
    start_cluster
    crash n2 munged
    drains_as 'shealth: munge down*'
    start n2 munged
    returns
    freeze n2 munged
    drains_as 'shealth: munge frozen*'
    thaw n2 munged
    returns
}

@test "drains: a broken resolver" {
    start_cluster --dns
    block_resolver n2
    drains_as 'shealth: dns timeout*'
    unblock n2
    returns
}

@test "drains: restarting slurmd, munged or the agent drains nothing" {
    cluster_start --conf Grace=15s
    each "${NODES[@]}" -- restart slurmd
    restart n1 munged
    restart n2 agent
    wait_until 20 all_nodes has_status ok
    prints '' events_of drain
    prints '' events_of incident
}

# bats test_tags=core
@test "drains: the reason follows the cause" {
    cluster_start --nodes 2 --share /shared
    fill n2 /tmp
    wait_until 20 is_drained n2 'shealth: /tmp full*'
    lose_mount n2 /shared
    wait_until 20 prints fail check_status n2 mount:/shared
    is_drained n2 'shealth: /tmp full*'
    unfill n2 /tmp
    wait_until 20 is_drained n2 'shealth: /shared not mounted*'
    repair_mount n2 /shared
    wait_until 20 in_service n2
    prints n2 events_of drain
}

@test "drains: the hook alone drains after two runs, and resumes" {
    cluster_start --nodes 2 --no-agents --hook HealthCheckProgram
    wait_until 30 has_status n2 ok
    prints true why_says n2 .hook_only
    fill n2 /tmp
    wait_until 40 is_drained n2 'shealth: /tmp full*'
    unfill n2 /tmp
    wait_until 40 in_service n2
}

@test "drains: observe mode says what it would do, and how to switch" {
    cluster_start --conf Mode=observe
    scontrol update NodeName=n3 State=DRAIN Reason='NHC: check_hw_ib: no port is ACTIVE'
    fill n2 /tmp
    wait_until 20 has_action n2 would-drain
    wait_until 20 prints '*Mode=enforce*n2*/tmp full*would drain*n3*shealth disagrees*' shealth status
    has_logged ctl aggregator 'n2 would-drain.*/tmp full.*Mode=enforce'
    in_service n2
    unfill n2 /tmp
    wait_until 20 prints n2 events_of would-resume
    fill n2 /tmp
    wait_until 20 prints 'n2 n2' events_of would-drain
    reload_with Mode=enforce
    wait_until 20 is_drained n2 'shealth: /tmp full*'
    is_drained n3 'NHC: *'
}
