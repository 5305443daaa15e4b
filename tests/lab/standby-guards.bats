#!/usr/bin/env bats
# bats file_tags=slow
# Aggregators on two controllers that are set up wrongly, or cannot do their part.

load lib/lab

two_aggregators() {
    cluster_start --backup
    wait_until 30 aggregators_are 'active ready'
}

move_slurm() {
    crash ctl slurmctld
    wait_until 90 slurm_is_on ctl2
}

@test "standby: a lone aggregator and another never share StateDir" {
    two_aggregators
    stop ctl2 aggregator
    on ctl2 tee -a /etc/shealth/shealth.conf <<<Aggregator=ctl2
    run on ctl2 timeout 60 setpriv --reuid=slurm --regid=slurm --clear-groups shealth-aggregator
    [[ $status == 3 && $output == *"another host's aggregator is using StateDir"*'(ctl)'* ]]

    crash ctl aggregator
    start ctl2 aggregator
    start ctl aggregator
    wait_until 30 has_logged ctl aggregator 'cannot take over: a lone aggregator uses StateDir.*ctl2.lone'
    stop ctl2 aggregator
    wait_until 30 aggregators_are 'active unready'
    prints '*its aggregator is not running*' on n1 shealth status
}

@test "standby: one that cannot copy the journal leaves it to the holder" {
    two_aggregators
    touch "$LAB/exports$LAB_STATE/shealth/journal.1.new"
    move_slurm
    wait_until 60 has_logged ctl2 aggregator 'cannot take over: cannot copy the journal'
    wait_until 30 aggregators_are 'active unready'
    prints '*NOT ready*cannot copy the journal*' shealth status
    fill n2 /tmp
    wait_until 120 is_drained n2
}

@test "standby: it takes over with the settings on disk, and is found past an impostor" {
    two_aggregators
    on ctl2 tee -a /etc/shealth/shealth.conf <<<Mood=observe
    wait_until 30 prints '*its settings cannot be used*Mood*' shealth status
    edit_conf ctl2 '/^Mood/d; s/^Mode=enforce/Mode=observe/'
    wait_until 30 aggregators_are 'active ready'
    stop ctl aggregator
    move_slurm
    wait_until 60 aggregators_are 'unready active'
    has_logged ctl2 aggregator 'Mode=observe'
    not has_logged ctl2 aggregator 'Mode=enforce$'

    put ctl /tmp/own.conf 644 <<<$'Aggregator=ctl\nStateDir=/tmp/own'
    spawn user@ctl impostor shealth-aggregator --config /tmp/own.conf
    wait_until 30 on n1 bash -c ': </dev/tcp/ctl/6870'
    aggregators_are 'unready active'
    stop ctl impostor
}

@test "standby: one whose port is taken is not ready" {
    two_aggregators
    stop ctl2 aggregator
    spawn user@ctl2 holder socat -u TCP-LISTEN:6870,reuseaddr,fork /dev/null
    wait_until 20 on n1 bash -c ': </dev/tcp/ctl2/6870'
    spawn slurm@ctl2 aggregator shealth-aggregator
    wait_until 30 prints '*cannot listen on its Port*' shealth status
    stop ctl2 holder
    wait_until 30 aggregators_are 'active ready'
}

# wake_and_signal SIGNAL: thaws ctl's aggregator, and signals it as it runs its program anew. That
# moves its stack, whose address is the 28th field of stat.
wake_and_signal() {
    on ctl bash -es "$(pid_of ctl aggregator)" "$1" <<'END'
read -ra before <"/proc/$1/stat"
kill -CONT "$1"
while read -ra now <"/proc/$1/stat" && [[ ${now[27]} == "${before[27]}" ]]; do :; done
kill -s "$2" "$1"
END
}

replace_frozen_primary() {
    two_aggregators
    freeze ctl aggregator
    move_slurm
    wait_until 60 aggregators_are 'unready active'
}

@test "standby: a reload at the moment of stepping down does not kill it" {
    replace_frozen_primary
    wake_and_signal HUP
    wait_until 30 has_logged ctl aggregator 'a standby needs no reload'
    wait_until 30 aggregators_are 'ready active'
}

@test "standby: a stop at the moment of stepping down is a clean one" {
    replace_frozen_primary
    wake_and_signal TERM
    wait_until 30 prints 0 exit_status_of ctl aggregator
    has_logged ctl aggregator 'starting again as a standby'
}
