#!/usr/bin/env bats
# What `status` and `why` say stays true.
# shellcheck disable=SC2016 # the $ is sed's

# bats file_tags=slow

load lib/lab

@test "truth: a change that Slurm refused is no news once it is not wanted" {
    cluster_start --nodes 2
    real=$(on ctl which scontrol)
    put ctl /opt/refuse 755 <<<$'#!/bin/sh\n[ "$1" != update ] && exec /opt/scontrol "$@"'
    on ctl cp "$real" /opt/scontrol
    on ctl mount --bind /opt/refuse "$real"
    fill n1 /tmp
    wait_until 20 prints 'Slurm did not take the last change' notice updates
    unfill n1 /tmp
    wait_until 20 prints '' notice updates
}

@test "truth: a mute does not lift a drain, and why says so" {
    cluster_start --nodes 2
    fill n1 /tmp
    wait_until 20 has_action n1 drained
    shealth mute disk n1 -m cleaning --for 1h
    prints '*A mute stops new drains, and lifts none*' why_says n1 .action.why
    prints drained why_says n1 .action.code
}

@test "truth: a node that leaves slurm.conf leaves status" {
    cluster_start
    fill n3 /tmp
    wait_until 20 is_drained n3
    on ctl sed -i 's/^NodeName=n\[1-3\]/NodeName=n[1-2]/' /etc/slurm/slurm.conf
    restart ctl slurmctld
    wait_until 30 prints 'n1 n2' says '[.nodes[].node] | join(" ")' status --all
    wait_until 20 prints '*the node has left Slurm*' shealth log
}

@test "truth: a shealth.conf that is newer than the daemon's, or unlike the controller's, is named" {
    cluster_start --nodes 2
    edit_conf ctl '$a KeepHistory=90'
    wait_until 20 prints '*older shealth.conf than is on disk' notice config-age
    signal ctl aggregator HUP
    wait_until 20 prints '' notice config-age
    prints 'KeepHistory is under a day' notice keep-history
    all_nodes has_status ok
    edit_conf n1 '$a Check=file Path=/etc/passwd'
    wait_until 20 prints warn check_status n1 config:shealth
    edit_conf n1 '$d'
    wait_until 20 has_status n1 ok
}

@test "truth: a bad Check= line keeps nobody from status or pause" {
    cluster_start --nodes 1
    edit_conf ctl '$a Check=disk MinFre=1G'
    run shealth status
    [[ $status != 3 && $output == *MinFre*'1 node'* ]]
    shealth pause -m 'at work'
    prints 'at work' status_says .paused.why
}

@test "truth: a question that cannot be asked is not answered with nothing" {
    cluster_start --nodes 1 --no-aggregator
    not events_of drain
    not status_says '.notices[]'
}
