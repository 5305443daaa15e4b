#!/usr/bin/env bats
# What only the controller can see of a node.

load lib/lab

@test "outside: a port that is blocked from the controller drains, with no noise in slurmd's log" {
    cluster_start
    block_port n2 6818
    wait_until 40 is_drained n2 'shealth: port 6818 blocked (answers locally, times out from the controller)'
    unblock n2
    wait_until 40 in_service n2
    not has_logged n1 slurmd 'Zero Bytes'
}

@test "outside: silence is explained and never drained, and a partition heals" {
    cluster_start
    crash n1 agent
    cut_off n2
    wait_until 30 prints 'only the agent is gone*' why_says n1 .detail
    wait_until 30 prints 'host unreachable' why_says n2 .detail
    has_status n2 silent
    prints '*Last seen*ok: *disk:/tmp*' shealth why n2
    reconnect n2
    start n1 agent
    wait_until 40 all_nodes has_status ok
    prints '' events_of drain
}

@test "outside: a host that vanishes without closing is replaced by its next boot" {
    cluster_start --nodes 2 --conf Interval=1h --slurm ReturnToService=2
    cut_off n2
    power_cut n2
    power_on n2
    wait_until 30 prints n2 events_of boot
    wait_until 30 has_status n2 ok
}

@test "outside: a key that goes wrong in a session drains, and cannot resume until it is right" {
    cluster_start
    wrong_key n2
    wait_until 40 is_drained n2 'shealth: munge key wrong*'
    right_key n2
    wait_until 40 in_service n2
}

@test "outside: a node that cannot authenticate is shown with its cause, unverified, and not drained" {
    cluster_start --no-agents
    wrong_key n1
    set_clock n2 -900
    stop n3 munged
    each "${NODES[@]}" -- start agent
    wait_until 20 prints 'unverified: munge key wrong*' why_says n1 .detail
    wait_until 20 prints 'unverified: clock wrong: 15 min* behind*' why_says n2 .detail
    wait_until 20 prints 'unverified: munge down*' why_says n3 .detail
    all_nodes has_status unknown
    right_key n1
    set_clock n2 +0
    start n3 munged
    wait_until 30 all_nodes has_status ok
    prints '' events_of drain
}

@test "outside: slurm.conf, SlurmUser and the address are compared with the controller's" {
    cluster_start
    on n1 tee -a /etc/slurm/slurm.conf <<<TreeWidth=7
    on n2 sed -i '1i slurm:x:777:777::/:/bin/false' /etc/passwd
    signal n2 agent HUP
    wait_until 20 prints warn check_status n1 config:slurm
    wait_until 20 prints warn check_status n2 config:slurmuser
    prints '*uid 777, but *slurmd will refuse*' shealth why n2
    on ctl tee -a /etc/slurm/slurm.conf <<<'TreeWidth = 7 # as on n1'
    wait_until 20 has_status n1 ok
    scontrol update NodeName=n3 NodeAddr="$(address_of n1)"
    wait_until 20 prints warn check_status n3 config:address
    prints '' events_of drain
}

# bats test_tags=slow
@test "outside: a wrong address for one peer in twelve warns until it is mended, and so does a swap" {
    cluster_start --nodes 12
    # Another network of the same peer is no mistake.
    on n4 ip address add 10.77.0.204/24 dev eth0
    restart n4 agent
    wait_until 20 prints 2 grep -c 'reporting to' "$LAB/log/n4.agent"
    on n2 sed -i 's/.* n4$/10.77.0.204 n4/' /etc/hosts
    on n1 sed -i 's/.* n3$/10.77.0.203 n3/' /etc/hosts
    wait_until 30 prints "*wrong address for n3*10.77.0.203 here, but $(address_of n3) on*" shealth why n1
    holds_for 5 has_status n1 warn
    has_status n2 ok
    restore_names n1
    wait_until 20 has_status n1 ok

    scontrol update NodeName=n5,n6 NodeAddr="$(address_of n6),$(address_of n5)"
    wait_until 30 prints warn check_status n5 config:address
    wait_until 30 prints warn check_status n6 config:address
    prints '' events_of drain
}

@test "outside: nothing is done for a name that two hosts claim" {
    cluster_start --nodes 2
    spawn n1 twin shealth-agent -N n2
    wait_until 20 has_action n2 conflict
    fill n2 /tmp
    wait_until 20 prints fail check_status n2 disk:/tmp
    holds_for 4 in_service n2
    stop n1 twin
    wait_until 20 is_drained n2
}

# bats test_tags=slow
@test "outside: clocks may differ by AuthInfo's ttl, and no more" {
    cluster_start --nodes 2 --slurm AuthInfo=ttl=900
    set_clock n1 -600
    wait_until 30 prints warn check_status n1 munge:clock
    run shealth recheck n1 # a proof within the session
    prints warn check_status n1 munge:clock
    on ctl sed -i s/ttl=900/ttl=20/ /etc/slurm/slurm.conf
    set_clock n1 +0
    set_clock n2 +45
    wait_until 30 prints '*clock wrong*s ahead of the controller*' shealth why n2
    wait_until 30 prints ok check_status n1 munge:clock
    [[ $(events_of drain) != *n1* ]]
}

# bats test_tags=slow
@test "outside: a dynamic node's port is SlurmdPort, whatever a reconfigure makes of it" {
    cluster_start --nodes 2 --no-agents --slurm MaxNodeCount=4 --slurm TreeWidth=65533
    stop n2 slurmd
    each ctl n1 n2 -- on sed -i 's/^NodeName=[^ ]*/NodeName=n1/' /etc/slurm/slurm.conf
    restart ctl slurmctld
    start n2 slurmd -Z
    wait_until 30 prints IDLE+DYNAMIC_NORM state_of n2
    scontrol reconfigure
    wait_until 30 prints IDLE+DYNAMIC_NORM state_of n2
    restart ctl aggregator
    start n2 agent
    wait_until 30 prints ok check_status n2 port:outside
    prints '' events_of drain
}
