#!/usr/bin/env bats
# What a node's checks may cost it when something is stuck.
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
