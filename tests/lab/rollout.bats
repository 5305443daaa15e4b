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
    wait_until 20 not check_status n1 file:/etc/passwd
    has_status n1 ok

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
