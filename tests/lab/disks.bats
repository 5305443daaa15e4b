#!/usr/bin/env bats
# Whether a directory that fails on many nodes is a fault of each, or one incident.

load lib/lab

@test "disks: a spool that is missing on 3 of 6 nodes drains them, whether or not it was ever seen" {
    cluster_start --nodes 6 --conf MaxDrained=6 --conf Grace=5s --slurm SlurmdSpoolDir=/var/spool/slurmd/%n
    stop n3 agent
    for node in n1 n2 n3; do
        on $node rm -r /var/spool/slurmd/$node
    done
    start n3 agent
    for node in n1 n2 n3; do
        wait_until 30 is_drained $node 'shealth: spool missing*'
    done
    prints 'n1 n2 n3' drained_nodes
    prints 0 status_says '.incidents | length'
}

# bats test_tags=slow
@test "disks: a TmpFS that went with its file server is that server's incident" {
    cluster_start --nodes 4 --conf MaxDrained=4 --conf Grace=4s --share /shared \
        --slurm TmpFS=/shared/tmp --no-agents
    on n1 install -d -m 1777 /shared/tmp
    all_nodes start agent
    wait_until 20 all_nodes has_status ok
    all_nodes freeze agent
    all_nodes lose_mount /shared
    all_nodes thaw agent
    wait_until 30 all_nodes has_logged agent '/shared/tmp missing'
    holds_for 7 prints '' drained_nodes
    prints '"source */shared"' status_says '[.incidents[].common[0] | tojson] | unique[]'
}
