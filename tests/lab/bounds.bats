#!/usr/bin/env bats
# What a stuck check may cost its node, and what a user may take from the daemons.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

load lib/lab

# A reader of /mnt then outlives SIGKILL, since its server has taken the request and hangs on it.
hang_for_good() {
    on n1 bindfs /shared /mnt
    hang_mount n1 /shared
}

count_of() { on n1 sh -c 'pgrep --count --exact "$0"; true' "$1"; }

# bats test_tags=slow
@test "command: one that cannot be killed is not started again, by the agent or by the hook" {
    cluster_start --slurm-only --nodes 1 --share /shared --conf 'Check=mount Action=off' \
        --conf 'Check=command Name=site Run="ls /mnt/file" Exit=2 Timeout=1s'
    hang_for_good
    start n1 agent
    wait_until 20 has_logged n1 agent 'site timed out'
    holds_for 4 prints 1 count_of ls
    stop n1 agent
    run on n1 shealth-hook
    [[ $output == *'site timed out (ls, pid '*', cannot be killed; no new run until it is gone)'* ]]
    prints 1 count_of ls
    # With no line, the stuck check only warns.
    wait_until 20 finds n1 'stuck warn unkillable process' 'command:site fail site timed out'
    repair_mount n1 /shared
    wait_until 20 finds n1
}

# bats test_tags=slow
@test "a user who takes our ports and socket first is named, and keeps nothing from running" {
    cluster_start --slurm-only --nodes 1 --conf MetricsListen=9870
    local name
    for name in TCP-LISTEN:6870 TCP-LISTEN:9870 ABSTRACT-LISTEN:shealth/6870/aggregator; do
        spawn user@ctl "${name##*[:/]}-holder" socat -u "$name,fork,reuseaddr" /dev/null
    done
    wait_until 20 prints 3 on ctl sh -c 'ss -Hlpn | grep -c socat'
    spawn slurm@ctl aggregator shealth-aggregator
    wait_until 20 has_logged ctl aggregator "cannot listen on port 6870; still trying .uid $LAB_USER_UID holds it"
    has_logged ctl aggregator "@shealth/6870/aggregator: uid $LAB_USER_UID holds it; commands on this host will need munge"
    stop ctl 6870-holder
    start n1 agent
    wait_until 30 has_status n1 ok
    prints 'cannot listen on port 9870; still trying' notice MetricsListen
    stop ctl 9870-holder
    wait_until 20 on ctl curl -fsS http://127.0.0.1:9870/metrics
    prints '' status_says '.notices[]'

    # The agent's socket is where only root can make one, and its source port is none that Lustre needs.
    prints '/run/shealth/agent-*' on n1 sh -c 'ss -Hxlp | awk "/shealth-agent/ { print \$5 }"'
    not on user@n1 touch /run/shealth/x
    prints '?*' on n1 ss -Htn 'dport = 6870 and sport >= 922 and sport <= 985'
    crash n1 agent
    start n1 agent
    wait_until 20 prints '*/run/shealth/agent-*' on n1 ss -Hxl
    not has_logged n1 agent 'cannot listen'
}
