# How soon a standby acts once the backup slurmctld is in control, with 16,000 agents.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

# _backup_logged REGEX: when slurmctld on ctl2 first did.
_backup_logged() {
    local line
    line=$(on ctl2 grep -m1 -E "$1" "$SLURMCTLD_LOG") && on ctl2 date -d "${line:1:23}" +%s%3N
}

# The swarm takes the place of n1's slurmd, on a network that the lab routes to n1.
_start_swarm_on_n1() {
    local host
    stop n1 slurmd
    on n1 ip route add local 10.78.0.0/16 dev lo
    for host in ctl ctl2; do
        on $host ip route add 10.78.0.0/16 via "$(address_of n1)"
    done
    swarm_spawn n1 16000 10.78
    wait_until 180 prints '*standby ready*' shealth status
    wait_until 180 prints '*16000 ok*' shealth status
}

_swarm_is_back() { log_of n1 swarm | sed -n 's/^all accepted //p' | sed -n 2p | grep .; }

bench_takeover() {
    local heartbeat=7 killed slurm acted took
    cluster_start --backup --nodes 1 --no-agents "${DEFAULT_TIMES[@]}" --slurm SlurmdTimeout=65533 \
        --slurm SlurmctldTimeout=30 --slurm "SlurmctldLogFile=$SLURMCTLD_LOG" --slurm 'NodeName=n1 CPUs=1' \
        --slurm 'NodeName=s[00001-16000] State=IDLE NodeAddr=10.78.[0-63].[1-250]'
    _start_swarm_on_n1
    killed=$(_now_ms)
    crash ctl aggregator
    crash ctl slurmctld
    signal n1 swarm USR1
    spawn ctl2 person bash -c 'until shealth drain n1 -m takeover; do sleep 0.2; done'
    wait_until 180 _swarm_is_back
    wait_until 120 _backup_logged 'node s[0-9]+ state set to DRAIN'
    slurm=$(_backup_logged 'Running as primary controller') acted=$(_backup_logged 'node n1 state set to DRAIN')
    took=$(calculate "($acted - $slurm) / 1000")
    figure "Slurm's takeover, to a drain by the standby" "$took s" "Slurm's own $(calculate "($slurm - $killed) / 1000") s" \
        "a heartbeat ($heartbeat s) and 5 s" "$took <= $heartbeat + 5"
    took=$(calculate "($(_swarm_is_back) - $acted) / 1000")
    figure 'from then, to 16,000 agents back' "$took s" '' '15 s' "$took <= 15"
    figure "from then, to the policy's first drain" \
        "$(calculate "($(_backup_logged 'node s[0-9]+ state set to DRAIN') - $acted) / 1000") s" ''
}
