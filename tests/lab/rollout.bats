#!/usr/bin/env bats
# What a site meets as it rolls shealth out: drop-in files, and several administrators.

# bats file_tags=slow

load lib/lab

@test "rollout: a file dropped into conf.d adds a check, and its removal ends it" {
    cluster_start --nodes 2 --conf 'Include conf.d/*.conf'
    put n1 /etc/shealth/conf.d/site.conf.dpkg-old <<<Nonsense
    put n1 /etc/shealth/conf.d/site.conf <<<'Check=file Path=/etc/passwd'
    wait_until 20 prints ok check_status n1 file:/etc/passwd
    prints '*conf.d/site.conf:1*' on n1 shealth config
    on n1 rm /etc/shealth/conf.d/site.conf
    wait_until 20 prints '' why_says n1 '.checks[].name | select(. == "file:/etc/passwd")'
    wait_until 20 has_status n1 ok

    put n2 /etc/shealth/conf.d/open.conf 666 <<<'Check=command Name=x Run=/bin/true'
    run on n2 shealth check
    [[ $output == *'root will not use /etc/shealth/conf.d/open.conf'* ]]
}

@test "rollout: the history and the Reason name the person behind sudo" {
    cluster_start --nodes 2 --conf AdminUsers=user2
    on ctl env SUDO_USER=alice shealth drain n1 -m 'new fans'
    is_drained n1 'shealth: new fans (alice as root)'
    on n2 env SUDO_USER=bob shealth resume n1
    on user2@ctl env SUDO_USER=$'\e[31mroot' shealth pause -m 'by proxy'
    on ctl env SUDO_USER=root shealth unpause
    run shealth log --json
    prints 'alice as root,bob as root,[?][[]31mroot as user2,root' \
        jq -r '[.events[].by | values] | join(",")' <<<"$output"
    # The name gives no rights.
    not on user@ctl env SUDO_USER=root shealth drain n2 -m no
    in_service n2
}

@test "rollout: one partition is enforced, and what is only observed uses up no budget" {
    cluster_start --nodes 4 --slurm 'PartitionName=main Nodes=ALL Default=YES' --slurm 'PartitionName=pilot Nodes=n[3-4]' \
        --conf Mode=observe --conf 'PartitionName=pilot Mode=enforce'
    each n1 n2 -- fill /tmp
    wait_until 20 has_action n1 would-drain
    wait_until 20 has_action n2 would-drain
    fill n3 /tmp
    wait_until 20 is_drained n3
    prints n3 drained_nodes
    prints '*enforce*Only for partition pilot*' shealth status
    unfill n1 /tmp
    wait_until 20 prints n1 events_of would-resume
    prints 'would-drain would-drain would-resume' says '[.events[].event] | join(" ")' log --would
    reload_with 'PartitionName=main Mode=enforce'
    wait_until 20 is_drained n2
}

@test "rollout: a check is on trial everywhere, and where two modes disagree observe wins" {
    cluster_start --slurm 'PartitionName=main Nodes=ALL Default=YES' --slurm 'PartitionName=vip Nodes=n3' \
        --conf 'PartitionName=main Mode=enforce' --conf 'PartitionName=vip Mode=observe' --conf "$(site_check Mode=observe)"
    spoil n1
    wait_until 20 has_action n1 would-drain
    prints '*Mode=observe for check command:site changes nothing*' why_says n1 .action.why
    fill n3 /tmp
    wait_until 20 prints '*Mode=observe for partition vip changes nothing*' why_says n3 .action.why
    prints '' drained_nodes
    fill n1 /tmp
    wait_until 20 is_drained n1 'shealth: /tmp full*'
    unfill n1 /tmp
    wait_until 20 in_service n1
}
