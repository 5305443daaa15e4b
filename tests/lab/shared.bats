#!/usr/bin/env bats
# Deciding with the whole cluster in view: incidents, the budget, and who is to blame.

load lib/lab

INCIDENTS='.incidents[] | "\(.id) \(.check) \(.nodes) \(.common | join(", "))"'

# bats test_tags=slow
@test "shared: a server that hangs for 12 nodes is one incident, while a full /tmp still drains" {
    cluster_start --nodes 12 --share /shared --conf Grace=4s --conf Timeout=5s --conf Interval=2s
    # The agents run on, so each notices in its own time. Twelve unmounts would be twelve events.
    each "${NODES[@]}" -- hang_mount /shared
    wait_until 40 prints '1 mount:/shared n\[1-12\] source */shared' status_says "$INCIDENTS"
    prints '*jobs still start there*shealth drain --incident 1*held: incident 1*' shealth status
    fill n5 /tmp
    wait_until 30 is_drained n5 'shealth: /tmp full*'
    restart ctl aggregator
    wait_until 40 prints '1 mount:/shared n\[1-12\] *' status_says "$INCIDENTS"
    prints n5 events_of drain

    run shealth drain --incident 1 -m 'file server down'
    [[ $status == 1 && $output == 'would drain n[1-12]'*--yes* ]]
    prints n5 drained_nodes
    prints 'drained n\[1-12\]' shealth drain --incident 1 -m 'file server down' --yes
    is_drained n9 'shealth: file server down (root)'
    each "${NODES[@]}" -- repair_mount /shared
    wait_until 40 prints '' status_says "$INCIDENTS"
    run shealth resume --incident 1 --yes
    [[ $status == 1 && $output == *'resumed n[1-4,6-12]'* && $output == *'skipped n5: still fails: /tmp full'* ]]
    prints '*incident 1: /shared hung*incident 1 is over*' shealth log --incident 1
    prints 12 says '[.events[] | select(.event == "check" and .status == "fail").node] | unique | length' log --incident 1
}

# bats test_tags=slow
@test "shared: the name server gone for 12 nodes drains none, not even the first to notice" {
    cluster_start --nodes 12 --dns --conf Grace=4s --conf Timeout=5s --conf Interval=3s
    stop ctl dnsmasq
    wait_until 40 prints '1 dns n\[1-12\] resolver *' status_says "$INCIDENTS"
    start ctl dnsmasq
    wait_until 40 prints '' status_says "$INCIDENTS"
    prints '' events_of drain
}

@test "shared: other nodes are asked before they would have noticed" {
    cluster_start --nodes 4 --share /shared --conf Interval=1h
    kill_share /shared
    shealth recheck n1
    wait_until 30 prints '1 mount:/shared n\[1-4\] *' status_says "$INCIDENTS"
    prints '' events_of drain
}

@test "shared: with no other node answering, the drain goes ahead after Grace" {
    cluster_start --nodes 2 --share /shared --conf Interval=1h --conf Grace=5s
    freeze n1 agent
    lose_mount n2 /shared
    wait_until 4 has_action n2 second-opinion
    wait_until 30 is_drained n2 'shealth: /shared not mounted*'
    thaw n1 agent
}

@test "shared: OnIncident=drain drains, up to the budget" {
    cluster_start --nodes 4 --share /shared --conf 'Check=mount Path=/shared OnIncident=drain'
    each "${NODES[@]}" -- lose_mount /shared
    wait_until 30 prints 'budget budget drained drained' status_says '[.nodes[].action.code] | sort | join(" ")'
    prints false status_says '.incidents[].held'
}

@test "shared: drains stop at the budget, which survives a restart and makes room again" {
    cluster_start --nodes 5
    for node in n1 n2; do
        fill $node /tmp
        wait_until 20 is_drained $node
    done
    each n3 n4 -- fill /tmp
    wait_until 20 has_action n3 budget
    prints '*Partition main has used up its MaxDrained of 2*' shealth why n3
    restart ctl aggregator
    wait_until 20 has_action n3 budget
    wait_until 20 has_action n4 budget
    prints 'n1 n2' drained_nodes
    unfill n4 /tmp
    wait_until 20 has_status n4 ok
    unfill n1 /tmp
    wait_until 20 prints 'n2 n3' drained_nodes
    prints '' status_says "$INCIDENTS"
}

# bats test_tags=slow
@test "shared: a partition's own MaxDrained binds inside a larger one" {
    cluster_start --nodes 4 --slurm 'PartitionName=main Nodes=ALL Default=YES' --slurm 'PartitionName=small Nodes=n[1-2]' \
        --conf 'PartitionName=small MaxDrained=0'
    each n1 n3 -- fill /tmp
    wait_until 20 is_drained n3
    wait_until 20 has_action n1 budget
    prints '*Partition small has used up its MaxDrained of 0*' shealth why n1
}

# bats test_tags=slow
@test "shared: full disks leave a quarter of the budget to other faults" {
    cluster_start --nodes 5 --conf MaxDrained=4 --conf "$(site_check)"
    each n1 n2 n3 n4 -- fill /tmp
    wait_until 30 prints 'budget drained drained drained none' status_says '[.nodes[].action.code] | sort | join(" ")'
    spoil n5
    wait_until 20 is_drained n5
}

# bats test_tags=slow
@test "shared: a disk that is full for a moment drains nothing" {
    cluster_start --nodes 2 --conf Grace=30s --conf Interval=1h
    fill n1 /tmp
    shealth recheck n1 || true
    unfill n1 /tmp
    wait_until 20 has_status n1 ok
    prints '' events_of drain
    fill n2 /tmp
    shealth recheck n2 || true
    wait_until 20 is_drained n2
}

# bats test_tags=slow
@test "shared: different faults that one check finds are not an incident" {
    cluster_start --nodes 4 --conf MaxDrained=4 --conf "$(site_check)"
    local -A faults=([n1]='bad fan' [n2]='bad disk' [n3]='GPU lost')
    for node in n1 n2 n3; do
        spoil $node "${faults[$node]}"
        wait_until 20 is_drained $node "*${faults[$node]}*"
    done
    prints '' events_of incident
    prints '' status_says "$INCIDENTS"
}

# bats test_tags=slow
@test "shared: a spool directory that half of the nodes lack is each one's own fault" {
    cluster_start --nodes 6 --conf MaxDrained=4
    each n1 n2 n3 -- on sh -c 'umount -l /var/spool/slurmd && rm -r /var/spool/slurmd'
    wait_until 30 prints 'n1 n2 n3' drained_nodes
}

# bats test_tags=slow
@test "shared: nodes that fall silent together are an incident, and its log has their every line" {
    cluster_start --nodes 6
    cut_off n1 n2 n3
    wait_until 30 prints '1 contact n\[1-3\]*' status_says "$INCIDENTS"
    each n1 n2 n3 -- reconnect
    wait_until 60 prints '' status_says "$INCIDENTS"
    for node in n1 n2 n3; do
        wait_until 20 prints "$node $node" events_of contact --incident 1 $node
    done
}

# bats test_tags=slow
@test "shared: Action=warn for slurmd does not drain through the port" {
    cluster_start --nodes 2 --conf 'Check=slurmd Action=warn'
    crash n1 slurmd
    wait_until 20 prints warn check_status n1 slurmd
    holds_for 6 in_service n1
}

@test "shared: a missing record is the peer's finding, and a missing hosts file the node's own" {
    cluster_start --nodes 4
    each n1 n2 n3 -- forget_name n4
    wait_until 20 prints warn check_status n4 dns:record
    wait_until 20 prints n4 shealth status --hostlist
    each n1 n2 n3 -- restore_names
    wait_until 20 all_nodes has_status ok
    forget_name n1 n2 n3 n4
    wait_until 20 is_drained n1 'shealth: dns: names not found*'
    prints n1 shealth status --hostlist
}

@test "shared: one clock that is off is the node's, and all alike are the controller's" {
    cluster_start
    set_clock n1 +60
    wait_until 20 prints '*n1*warn*clock off (* ahead of the controller)*' shealth status
    set_clock n1 +0
    wait_until 20 has_status n1 ok
    set_clock ctl +0
    wait_until 20 all_nodes has_status ok
    for step in '+90 * s' '+900 15 min'; do
        set_clock ctl "${step%% *}"
        wait_until 30 prints "the controller's clock is off: ${step#* } ahead of all 3 nodes" \
            status_says '.notices[] | select(.name == "clock") | "\(.summary): \(.detail)"'
        wait_until 20 all_nodes has_status ok
    done
    set_clock ctl +0
    wait_until 30 prints '' status_says '.notices[].summary'
    prints '' events_of drain
}
