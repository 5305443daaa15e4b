# A large cluster: the lab's nodes, and many more that Slurm lists and tests/bench/swarm speaks for.

# swarm_spawn HOST COUNT [A.B]: slurmctld's calls stay in the backlog of the swarm's port 6818. With
# the usual 4,096 places it fills within minutes, and the aggregator rightly finds the port blocked.
swarm_spawn() {
    on "$1" sysctl -q net.core.somaxconn=65535 && spawn "$1" swarm /opt/shealth/bin/tests/bench/swarm "${@:2}"
}

# swarm_start COUNT [OPTION...]: s00001 and up, 32 to a switch. COUNT is a multiple of 250.
# They have no slurmd. With SlurmdTimeout=0, slurmctld would try them all every 100 s, in thousands of threads.
swarm_start() {
    local count=$1 first
    cluster_start --no-aggregator --nodes 1 --slurm SlurmdTimeout=65533 --slurm 'NodeName=n1 CPUs=1' \
        --slurm "NodeName=s[00001-$(printf %05d "$count")] State=IDLE NodeAddr=127.1.[0-$((count / 250 - 1))].[1-250]" \
        --conf Interval=30s --conf Timeout=5s "${@:2}" || return
    {
        echo "SwitchName=rack0 Nodes=n[1-${#NODES[@]}]"
        for ((first = 1; first <= count; first += 32)); do
            printf 'SwitchName=rack%d Nodes=s[%05d-%05d]\n' $((first / 32 + 1)) $first $((first + 31 < count ? first + 31 : count))
        done
    } | put ctl /etc/slurm/topology.conf && start ctl aggregator && swarm_spawn ctl "$count" &&
        wait_until 180 prints "*: $((count + ${#NODES[@]})) ok*" shealth status
}
