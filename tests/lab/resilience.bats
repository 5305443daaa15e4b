#!/usr/bin/env bats
# The aggregator under faults of its own host, and under bad input.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

load lib/lab

DATABASE=/var/lib/shealth/shealth.db
refusals() { log_of ctl aggregator | grep -c refused; }

# bats test_tags=core
@test "resilience: with slurmctld frozen or down, queries answer, and only the present is acted on" {
    cluster_start --slurm MessageTimeout=2
    freeze ctl slurmctld
    each n1 n2 -- fill /tmp
    wait_until 40 prints 'Slurm cannot be read*' notice slurmctld
    wait_until 20 prints '*What is shown of Slurm is * old*n\[1-2\]*/tmp full*' shealth status
    unfill n1 /tmp
    wait_until 20 has_status n1 ok
    thaw ctl slurmctld
    wait_until 40 is_drained n2
    wait_until 20 prints n2 events_of drain
    stop ctl slurmctld
    restart ctl aggregator
    wait_until 20 has_status n2 fail
    unfill n2 /tmp
    start ctl slurmctld
    wait_until 60 in_service n2
}

@test "resilience: sessions outlive the controller's munged, and its faults are shown" {
    cluster_start --nodes 2 --slurm MessageTimeout=2
    crash ctl munged
    wait_until 20 prints "the controller's munge fails" notice munge
    all_nodes has_status ok
    start ctl munged
    fill n2 /tmp
    wait_until 40 is_drained n2
    wait_until 20 prints '' notice munge
    on ctl chmod 500 /var/spool/slurmctld
    wait_until 20 prints 'StateSaveLocation cannot be written' notice StateSaveLocation
    on ctl chmod 700 /var/spool/slurmctld
}

@test "resilience: with its disk full it answers, says so, and changes nothing" {
    cluster_start --nodes 2
    fill ctl /var/lib/shealth
    fill n2 /tmp
    wait_until 20 prints 'the journal cannot be written*' notice journal
    wait_until 20 has_action n2 draining
    run shealth drain n1 -m test
    [[ $status == 3 && $output == 'failed n1: '*'disk is full' ]]
    holds_for 2 prints '' drained_nodes
    unfill ctl /var/lib/shealth
    wait_until 20 prints n2 drained_nodes
    wait_until 20 prints '*journal cannot be written*journal is written*drain*/tmp full*' shealth log
}

@test "resilience: a damaged database, or a later release's, is refused and left as it is" {
    cluster_start --nodes 1
    stop ctl aggregator
    on ctl cp $DATABASE /tmp/sound
    on ctl sqlite3 $DATABASE 'PRAGMA user_version = 99'
    run on slurm@ctl shealth-aggregator
    [[ $status == 3 && $output == *'written by a later release'* ]]
    for offset in 0 4096; do
        on ctl cp /tmp/sound $DATABASE
        on ctl dd if=/dev/urandom of=$DATABASE bs=1 seek=$offset count=4096 conv=notrunc
        before=$(on ctl sha256sum $DATABASE)
        run on slurm@ctl shealth-aggregator
        [[ $status == 3 && $output == *'is damaged, and is left as it is'* ]]
        prints "$before" on ctl sha256sum $DATABASE
    done
}

@test "resilience: junk, huge frames and idle connections lock out no agent and fill no log" {
    cluster_start --nodes 2
    on user@n1 bash -c 'trap "" PIPE; for i in {1..400}; do
        head -c $((i % 97)) /dev/urandom >/dev/tcp/ctl/6870; printf "\xff\xff\xff\xff" >/dev/tcp/ctl/6870
    done 2>/dev/null; true'
    spawn user@n1 idler bash -c 'while :; do
        for i in {20..219}; do eval "exec $i<>/dev/tcp/ctl/6870"; done; echo holding; read -ru 20; done'
    wait_until 20 has_logged n1 idler holding
    restart n1 agent
    wait_until 20 has_status n1 ok
    prints '2 nodes: 2 ok' on n2 shealth status
    (($(refusals) <= 20))
    prints '' events_of drain
}

@test "resilience: a recorded session, replayed, changes nothing" {
    cluster_start --nodes 2 --no-agents
    spawn n2 recorder socat -r "$LAB/session" TCP-LISTEN:6870,bind=127.0.0.1 TCP:ctl:6870
    on n2 tee -a /etc/shealth/shealth.conf <<<Aggregator=127.0.0.1
    start n2 agent
    wait_until 20 has_status n2 ok
    stop n2 agent
    wait_until 20 has_status n2 silent
    heard=$(why_says n2 .reported_at)
    on n2 socat -u "$LAB/session" TCP:ctl:6870
    wait_until 20 has_logged ctl aggregator 'refused'
    restart ctl munged # which forgets the credentials that it has seen
    on n2 bash -c 'exec 3<>/dev/tcp/ctl/6870; length=$(od -An -tu2 --endian=big -j2 -N2 "$0")
        head -c $((length + 4)) "$0" >&3; head -c 100 <&3 >/dev/null; tail -c +$((length + 5)) "$0" >&3
        cat <&3 >/dev/null; true' "$LAB/session"
    wait_until 20 prints 2 refusals
    has_status n2 silent
    prints "$heard" why_says n2 .reported_at
}

@test "resilience: an aggregator that an ordinary user runs is believed by nobody" {
    cluster_start --nodes 1 --no-aggregator
    printf '%s\n' StateDir=/tmp/state Mode=enforce | put ctl /tmp/false.conf
    spawn user@ctl false shealth-aggregator -f /tmp/false.conf
    wait_until 20 has_logged n1 agent 'neither root nor SlurmUser'
    run shealth status
    [[ $status == 3 && $output == *'neither root nor SlurmUser'* ]]
}

@test "resilience: a frozen aggregator blames no node when it thaws" {
    cluster_start
    freeze ctl aggregator
    holds_for 5 all_nodes in_service
    thaw ctl aggregator
    wait_until 20 all_nodes has_status ok
    prints '' events_of contact
    prints '' events_of drain
}

@test "resilience: a program that either daemon runs starts with no signal blocked" {
    cluster_start --slurm-only --nodes 1 --conf 'Check=command Run=/opt/site'
    local note='grep SigBlk /proc/self/status >/tmp/blocked' host
    put n1 /opt/site 755 <<<$'#!/bin/bash\n'"$note"
    put ctl /usr/sbin/scontrol 755 <<<$'#!/bin/bash\n'"$note"$'\nexec /usr/bin/scontrol "$@"'
    start ctl aggregator
    start n1 agent
    for host in n1 ctl; do
        wait_until 20 prints $'SigBlk:\t+(0)' on $host cat /tmp/blocked
    done
}
