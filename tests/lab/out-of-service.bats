#!/usr/bin/env bats
# A node that takes no jobs is shown, whoever took it out.

bats_require_minimum_version 1.5.0
load lib/lab

# bats test_tags=core
@test "status, the map and the history show every drained or down node once, with its Reason" {
    cluster_start --nodes 5
    scontrol update NodeName=n1 State=DRAIN Reason='Kill task failed'
    scontrol update NodeName=n2 State=DOWN Reason='loose cable'
    shealth drain n3 -m 'ticket 7'
    stop n4 agent
    scontrol update NodeName=n4 State=DOWN Reason='no power'
    wait_until 20 prints '*n4 *silent*down in Slurm: no power*' shealth status
    run -0 shealth status
    [[ $output == *'1 drained by shealth; 3 out otherwise'* && $output != *n5* ]]
    [[ $output == *'n1 '*'Kill task failed'*'n2 '*'down in Slurm: loose cable'*'n3 '*'ticket 7'* ]]
    prints 'ok ok ok silent ok' status_says '[.nodes[].status] | join(" ")'
    prints '*main dddD. *n1 *Kill task failed*n2 *loose cable*n3 *ticket 7*n4 *no power*' shealth map
    prints "*Slurm has it as DOWN*'shealth resume --force'*" shealth why n2
    prints '*n1 *out *root *drained: Kill task failed*n2 *out *root *down: loose cable*' shealth log

    # What changes while the aggregator is away is noted, and nothing else.
    stop ctl aggregator
    scontrol update NodeName=n2 State=RESUME
    scontrol update NodeName=n5 State=DRAIN Reason=fan
    start ctl aggregator
    wait_until 20 prints '*n5*' events_of out
    prints 'n1 n2 n4 n5' events_of out
    prints n2 events_of back
    wait_until 20 has_status n3 ok
    shealth resume n3
    prints n2 events_of back
}
