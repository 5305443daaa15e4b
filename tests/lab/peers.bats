#!/usr/bin/env bats
# The odd one out, from what agents measure and read.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

bats_require_minimum_version 1.5.0
load lib/lab

# start_with KEYS: five nodes with two devices each. /run/gflops is the second's speed.
start_with() {
    cluster_start --nodes 5 --no-agents --conf "Check=command Name=gemm Run=/run/gemm Better=higher $1"
    each "${NODES[@]}" -- prepare
    wait_until 30 prints 5 why_says n1 '.measurements[0].peers'
}

prepare() {
    put "$1" /run/gemm 755 <<<$'#!/bin/sh\necho run >>/run/runs; echo "ok | gflops:0=1003 gflops:1=$(cat /run/gflops)"'
    put "$1" /run/gflops <<<1010
    start "$1" agent
}

diff_says() { { shealth diff --json "${@:2}" || (($? == 1)); } | jq -r "$1"; }
runs_on() { on "$1" grep -c run /run/runs; }

@test "peers: a slow device and another release are shown beside the usual, and drain nothing" {
    start_with ''
    wait_until 20 prints 'No node differs from its peers (5 compared).' shealth diff
    put n2 /run/gflops <<<812
    on n4 sh -c 'echo PRETTY_NAME=Other >/run/os && mount --bind /run/os /etc/os-release'
    shealth recheck 'n[2,4]'
    wait_until 20 prints 'n2 n4' diff_says '"\(.odd[].node) \(.facts[].nodes)"'
    run -1 shealth diff
    [[ ${lines[1]} =~ ^n2\ +gflops:1\ +812\ +1003\ +19.0%\ +5\ +command:gemm$ ]]
    [[ ${lines[3]} =~ ^n4\ +os\ +Other\ .*\(4\ of\ 5\)$ ]]
    run -1 shealth diff --hostlist
    [[ $output == 'n[2,4]' ]]
    run -0 shealth diff 'n[1,3]'
    prints '*gflops:1 812, usual 1003 among 5 peers: odd*' shealth why n2
    prints '*os Other, usual *' shealth why n4
    wait_until 20 has_status n2 warn
    has_status n4 ok

    # Neither is journalled: the agents send them again.
    crash ctl aggregator
    start ctl aggregator
    wait_until 30 prints 'n2 n4' diff_says '"\(.odd[].node) \(.facts[].nodes)"'
    all_nodes in_service
}

# bats test_tags=slow
@test "peers: an odd node measures again before it is drained, and returns once it is like the others" {
    start_with 'OnOutlier=drain Interval=1h'
    put n2 /run/gflops <<<812
    local before
    before=$(runs_on n2)
    shealth recheck n2
    wait_until 60 is_drained n2 'shealth: gflops worse than its peers (812 on device 1, usual 1003 among 5)'
    (($(runs_on n2) >= before + 2))

    crash ctl aggregator
    start ctl aggregator
    wait_until 30 prints n2 diff_says '.odd[].node'
    holds_for 5 is_drained n2
    put n2 /run/gflops <<<1010
    shealth recheck n2
    crash ctl aggregator
    start ctl aggregator
    wait_until 60 in_service n2
    prints n2 events_of drain
}
