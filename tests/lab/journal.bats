#!/usr/bin/env bats
# The aggregator's database is deleted, or its clock jumps.

# bats file_tags=slow

load lib/lab

STATE=/var/lib/shealth

# n1 is drained by the policy and n2 by a person, and n3 is muted.
cluster_with_drains() {
    cluster_start --conf MaxDrained=3
    fill n1 /tmp
    wait_until 20 is_drained n1
    shealth drain n2 -m 'ticket 7'
    shealth mute dns n3 --for 1h -m 'new resolver'
    wait_until 10 prints 'n1 n2' events_of drain
}

still_knows_them() {
    prints 'new resolver' status_says '.mutes[].why'
    unfill n1 /tmp
    wait_until 60 in_service n1
    is_drained n2 '*ticket 7*'
    wait_until 20 has_status n2 ok
    shealth resume n2
}

@test "journal: one that is deleted while the aggregator runs is written again, whole" {
    cluster_with_drains
    on ctl find $STATE -mindepth 1 -delete
    wait_until 20 prints 'the database was deleted, and has been written again' notice database
    has_logged ctl aggregator 'database was deleted.*nothing is lost'
    wait_until 10 prints '*database was deleted*' shealth log
    crash ctl aggregator
    start ctl aggregator
    prints 'n1 n2' events_of drain
    still_knows_them
}

@test "journal: one that is gone at the start takes only the history with it" {
    cluster_with_drains
    stop ctl aggregator
    on ctl rm $STATE/shealth.db
    start ctl aggregator
    wait_until 20 prints 'the database was deleted, and the history with it' notice database
    has_logged ctl aggregator 'database was deleted.*still knows its drains'
    still_knows_them
}

@test "journal: with all of StateDir gone, it names the drains that now wait for a person" {
    cluster_with_drains
    stop ctl aggregator
    on ctl find $STATE -mindepth 1 -delete
    start ctl aggregator
    wait_until 20 prints "*does not know shealth's earlier drains*n\[1-2\]*" shealth status
    unfill n1 /tmp
    wait_until 20 has_status n1 ok
    holds_for 3 is_drained n1
    shealth resume --force 'n[1-2]'
    wait_until 20 prints '' notice database
}

@test "journal: a start with the clock a year ahead deletes no history" {
    cluster_with_drains
    set_clock ctl +$((366 * 86400))
    restart ctl aggregator
    shealth mute dns n1 --for 1h -m 'a write, after the first pruning'
    set_clock ctl +0
    restart ctl aggregator
    prints 'n1 n2' events_of drain
}
