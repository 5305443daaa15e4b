#!/usr/bin/env bats
# What a person can tell the aggregator, and who may.

load lib/lab

# bats test_tags=core
@test "commands: a person's drain stays until a person resumes it" {
    cluster_start --nodes 4
    scontrol update NodeName=n3 State=DRAIN Reason='new fans'
    run shealth drain n2 n3 -m $'swap "DIMM" [A1]\n\e[2J'
    [[ $status == 1 && $output == $'drained n2\nskipped n3: drained by someone else: new fans\n--force takes their drains over.' ]]
    is_drained n2 "shealth: swap 'DIMM' (A1) \?(2J (root)"
    restart ctl aggregator
    wait_until 20 all_nodes has_status ok
    holds_for 2 is_drained n2
    fill n2 /tmp
    run shealth resume 'n[2-3]'
    [[ $status == 1 && $output == *'n2: still fails: /tmp full'*"n3: someone else's: new fans"*--force* ]]
    prints 'resumed n\[2-3\]' shealth resume n2,n3 --force
    wait_until 20 has_action n2 spared
    prints '' drained_nodes
    prints 'root root root' jq -r '[.events[] | select(.event | test("^(drain|resume)")).by] | join(" ")' <<<"$(shealth log --json)"
}

@test "commands: an empty or unknown selection changes nothing" {
    cluster_start
    prints 'No nodes were named*' shealth drain '' -m test
    prints 'Nothing is muted*' shealth mute disk '' --for 1h -m test
    for arguments in 'drain -m x' 'drain ALL -m x' 'drain n1,n9 -m x' 'drain n1' 'drain n[1 -m x' resume \
        'resume --incident 1' 'mute dsk --for 1h -m x' 'mute disk -m x' 'unmute disk' 'why n[1-2]' 'log --since soon' \
        'status n[1-9999]' 'status n9 --watch'; do
        read -ra words <<<"$arguments"
        run shealth "${words[@]}"
        [[ $status == 3 && $output == *error:* ]] || fail "$arguments: $status $output"
    done
    run shealth drain 'n[1-3]' -m all
    [[ $status == 1 && $output == *--yes* ]]
    prints '' drained_nodes
}

# bats test_tags=slow
@test "commands: mutes, the pause and a maintenance reservation hold drains, across a restart" {
    cluster_start --conf MaxDrained=3
    shealth mute disk 'n[1-2]' --for 4h -m 'cleaning up'
    scontrol create reservation ReservationName=work StartTime=now Duration=60 Users=root Flags=MAINT Nodes=n3
    wait_until 20 prints '*MAINT*' state_of n3
    each "${NODES[@]}" -- fill /tmp
    restart ctl aggregator
    wait_until 20 all_nodes has_action muted
    prints '*muted*disk on n\[1-2\], by root until*cleaning up*' shealth status
    shealth unmute disk n1
    wait_until 20 is_drained n1
    shealth pause -m upgrade
    shealth unmute disk
    unfill n1 /tmp
    restart ctl aggregator
    wait_until 20 has_action n1 paused
    wait_until 20 has_action n2 paused
    prints '*paused*by root*upgrade*' shealth status
    prints n1 drained_nodes
    shealth mute all n2 --for 3s -m 'a moment'
    shealth unpause
    wait_until 20 prints n2 drained_nodes
    scontrol delete ReservationName=work
    wait_until 20 prints 'n2 n3' drained_nodes
}

@test "commands: anyone may ask, only administrators may change, and only root may report" {
    cluster_start --nodes 2
    for host in ctl n1; do
        prints '2 nodes: 2 ok' on user@$host shealth status
        run on user@$host shealth drain n1 -m mine
        [[ $status == 3 && $output == *'may not drain'* ]]
    done
    stop n2 agent
    spawn user@n2 impostor shealth-agent
    wait_until 20 has_logged n2 impostor 'may not report'
    spawn n1 stranger shealth-agent -N ALL
    wait_until 20 has_logged n1 stranger "no node named 'ALL'"
    has_status n2 silent
    reload_with AdminUsers=user
    wait_until 20 on user@n1 shealth drain n1 -m mine
    is_drained n1 'shealth: mine (user)'
    reload_with AdminUsers=root
    on ctl tee -a /etc/slurm/slurm.conf <<<PrivateData=jobs,Nodes
    wait_until 20 not on user@n1 shealth status
    run on user@n1 shealth doctor
    [[ $output == *skipped*'agents: PrivateData'* ]]
    on n1 shealth status
}

@test "commands: recheck, log and map show the present" {
    cluster_start --conf Interval=1h --conf Grace=1h
    fill n2 /tmp $((1 << 20))
    prints '*n1 *ok*' shealth recheck n1
    prints '*n2 *fail*/tmp full*waiting out Grace*' shealth recheck n2
    prints '*n2*fail*/tmp full*' shealth log --check disk --since 1h
    prints 'Nothing in the history matches.' shealth log n1 --check disk
    prints '*main .X. 1 bad*' shealth map
    printf 'SwitchName=s%s\n' '1 Nodes=n[1-2]' '2 Nodes=n3' | put ctl /etc/slurm/topology.conf
    signal ctl aggregator HUP
    wait_until 20 prints '*s1 .X 1 bad*s2 .*' shealth map
    stop n3 agent
    run shealth recheck n3
    [[ $status == 1 && $output == *'no full answer from n3'* ]]
    reload_with Intervall=2s
    wait_until 20 prints '*reload refused*did you mean Interval*' on n1 shealth status
}

# bats test_tags=core
@test "commands: a node's text, and an administrator's, stays text everywhere" {
    cluster_start --conf MetricsListen=127.0.0.1:9870
    put n1 /usr/local/bin/site 755 <<'END'
#!/bin/sh
printf 'a\033[2J\377\302\233" State=DOWN $(touch /tmp/ran)\\ %%n\n'
exit 2
END
    on n1 tee -a /etc/shealth/shealth.conf <<<'Check=command Name=site Run=/usr/local/bin/site'
    scontrol update NodeName=n2 State=DRAIN Reason=$'L\xfcfter \e[2J'
    # shellcheck disable=SC2016 # it must stay text
    wait_until 20 is_drained n1 'shealth: a\?(2J*State=DOWN $(touch /tmp/ran)*'
    wait_until 20 prints '*fter \?\[2J*' shealth why n2
    prints IDLE+DRAIN state_of n1
    not on ctl test -e /tmp/ran
    on ctl curl -fsS http://127.0.0.1:9870/metrics | promtool check metrics
    for command in 'status --all' 'why n1' 'why n2' log top; do
        # shellcheck disable=SC2086 # words
        shealth $command >>"$LAB/said" && shealth $command --json | jq -r '.. | strings' >>"$LAB/said"
    done
    { log_of ctl aggregator && log_of n1 agent; } >>"$LAB/said"
    not env LC_ALL=C grep -a '[^ -~]' "$LAB/said"
}

@test "commands: --watch fits the terminal, and outlasts a restart of the aggregator" {
    cluster_start
    spawn ctl watcher script -qfc 'stty rows 8 cols 100; shealth status --all --watch' /dev/null
    wait_until 20 has_logged ctl watcher '2J3 nodes: .*3 ok'
    wait_until 20 has_logged ctl watcher 'lines do not fit'
    stop ctl aggregator
    wait_until 20 has_logged ctl watcher 'error'
    start ctl aggregator
    fill n2 /tmp
    wait_until 20 has_logged ctl watcher '1 drained by shealth'
}
