#!/usr/bin/env bats
# Deciding with the whole cluster in view: incidents, the budget, and who is to blame.

load lib/lab

INCIDENTS='.incidents[] | "\(.id) \(.check) \(.nodes) \(.common | join(", "))"'

@test "shared: a mount gone from 12 nodes is one incident, while a full /tmp still drains" {
    cluster_start --nodes 12 --share /shared --conf Grace=4s --conf Timeout=5s --conf Interval=2s
    # One file server dies for all nodes at the same instant; twelve unmounts do not.
    each "${NODES[@]}" -- freeze agent
    each "${NODES[@]}" -- lose_mount /shared
    each "${NODES[@]}" -- thaw agent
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
    prints '*incident 1: /shared not mounted*incident 1 is over*' shealth log --incident 1
}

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
    each "${NODES[@]}" -- kill_mount /shared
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
    cluster_start --nodes 5 --slurm 'PartitionName=main Nodes=ALL Default=YES' --slurm 'PartitionName=small Nodes=n[1-2]' \
        --conf 'PartitionName=small MaxDrained=0'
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
    for step in +90 +900; do
        set_clock ctl $step
        wait_until 30 prints "the controller's clock is off" status_says '.notices[] | select(.name == "clock").summary'
        wait_until 20 all_nodes has_status ok
    done
    set_clock ctl +0
    wait_until 30 prints '' status_says '.notices[].summary'
    prints '' events_of drain
}
