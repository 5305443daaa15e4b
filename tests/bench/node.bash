# What shealth costs a node: `shealth check`, the hook and the resident agent, in the lab.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

# _race LABEL HOST COMMAND [LABEL HOST COMMAND...]: sets ms[LABEL] to the median time of the whole
# process. The commands take turns, so that a change in the machine's load falls on all alike.
_race() {
    local entrants=("$@") i
    declare -gA ms
    for _ in {1..20}; do
        for ((i = 0; i < $#; i += 3)); do
            on "${entrants[i + 1]}" hyperfine --shell=none --style=none --warmup=2 --runs=15 \
                --export-json "$LAB/run/times" "${entrants[i + 2]}" 2>"$LAB/log/hyperfine" ||
                fail "${entrants[i + 2]}: $(<"$LAB/log/hyperfine")" || return
            jq '.results[0].times[] * 1000' "$LAB/run/times" >>"$LAB/run/times.${entrants[i]}"
        done
    done
    for ((i = 0; i < $#; i += 3)); do
        ms[${entrants[i]}]=$(jq -s 'sort[length / 2 | floor] * 100 | round / 100' \
            "$LAB/run/times.${entrants[i]}")
    done
}

# Nine nodes give the dns check its eight peers. slurmd is asked nothing in its first 12 seconds,
# which would flatter the figures.
_start_nine_nodes() {
    cluster_start --slurm-only --nodes 9 --share /shared
    wait_until 30 on n9 sh -c 'test "$(ps -o etimes= -C slurmd)" -gt 12'
}

# There is no plugin for munge, and check_dns bypasses the system's resolver.
_install_plugins_script() {
    put n1 /usr/local/bin/plugins 755 <<'END'
#!/bin/sh -e
cd /usr/lib/nagios/plugins
./check_procs -c 1: -C slurmd
./check_tcp -H n1 -p 6818
munge -n | unmunge
./check_disk -w 10% -c 5% -K 1% -E -p /tmp -p /var/spool/slurmd -p /shared
getent hosts "$@"
END
}

# NHC's own checks, where it has one. It has none for munge's round trip, a real write or names.
# It is made to use ss, since Debian's netstat refuses its options.
_install_nhc() {
    cp -r "$BENCH_NHC" "$LAB/nhc"
    cat >"$LAB/nhc/nhc.conf" <<'END'
* || check_ps_service -u root slurmd
* || check_ps_service -u root munged
* || check_net_socket -p tcp -s LISTEN -l 0.0.0.0:6818
* || check_fs_free /tmp 5%
* || check_fs_ifree /tmp 20
* || check_fs_free /var/spool/slurmd 5%
* || check_fs_ifree /var/spool/slurmd 20
* || check_file_test -r -w -x -d /tmp /var/spool/slurmd
* || check_fs_mount_rw -f /shared
END
}

bench_check() {
    _start_nine_nodes
    _install_plugins_script
    local entrants=(
        shealth n1 'shealth check'
        bare n1 "/opt/shealth/bin/tests/bench/bare_checks ${NODES[*]} ctl"
        plugins n1 "/usr/local/bin/plugins ${HOSTS[*]}"
    )
    if [[ -n ${BENCH_NHC:-} ]]; then
        _install_nhc
        entrants+=(nhc n1 "$LAB/nhc/nhc -D $LAB/nhc -l - MARK_OFFLINE=0 NETSTAT_CMD=none")
    fi
    _race "${entrants[@]}"
    local own=${ms[shealth]}
    figure 'shealth check' "$own ms" "bare system calls ${ms[bare]} ms" 'at most 2.5 times' \
        "$own <= 2.5 * ${ms[bare]}"
    figure 'shealth check' "$own ms" "monitoring-plugins ${ms[plugins]} ms"
    if [[ -n ${BENCH_NHC:-} ]]; then
        figure 'shealth check' "$own ms" "NHC ${ms[nhc]} ms" '20 times faster' "20 * $own <= ${ms[nhc]}"
    fi
}

# The worst case: the share comes last in the mount table.
_add_2000_mounts() {
    on "$1" sh -ec 'mount -t tmpfs many /mnt && cd /mnt
        for i in $(seq 11); do mkdir "$i" && mount --rbind . "$i"; done'
    lose_mount "$1" /shared && repair_mount "$1" /shared
}

# _write_large_conf HOST FORM: 16,000 nodes ahead of the lab's own, whose addresses they borrow so
# that /etc/hosts stays the same.
_write_large_conf() {
    local hardware='CPUs=128 Sockets=2 CoresPerSocket=64 RealMemory=512000 Features=genoa,ib' i
    {
        if [[ $2 == ranges ]]; then
            for i in {1..8}; do
                echo "NodeName=r${i}c[0001-2000] NodeAddr=n$i $hardware"
            done
        else
            seq 16000 | awk -v rest="$hardware" '{ print "NodeName=c" $1, "NodeAddr=n" $1 % 8 + 1, rest }'
        fi
        cat "$LAB/etc/slurm/slurm.conf"
    } | put "$1" /etc/slurm/slurm.conf
}

bench_crowded() {
    _start_nine_nodes
    on n2 sh -c 'for i in $(seq 5000); do sleep infinity & done' &>/dev/null
    _add_2000_mounts n3
    _write_large_conf n4 ranges
    _write_large_conf n5 lines
    _race plain n1 'shealth check' n2 n2 'shealth check' n3 n3 'shealth check' \
        n4 n4 'shealth check' n5 n5 'shealth check'
    local host burden
    while read -r host burden; do
        figure "shealth check, $burden" "${ms[$host]} ms" "itself ${ms[plain]} ms" 'at most 2 times' \
            "${ms[$host]} <= 2 * ${ms[plain]}"
    done <<'END'
n2 5,000 more processes
n3 2,000 more mounts
n4 16,000 nodes in ranges
n5 16,000 NodeName lines
END
}

bench_hook() {
    _start_nine_nodes
    start n1 agent
    LAB_ENVIRONMENT+=(SLURMD_NODENAME=n1)
    wait_until 20 on n1 shealth-hook
    _race true n1 /bin/true hook n1 shealth-hook \
        prolog n1 'env SLURM_SCRIPT_CONTEXT=prolog_slurmd shealth-hook' env n1 'env /bin/true'
    figure 'the hook, as HealthCheckProgram' "${ms[hook]} ms" "/bin/true ${ms[true]} ms" \
        'at most 4 ms more' "${ms[hook]} <= ${ms[true]} + 4"
    figure 'the hook, as Prolog, through env' "${ms[prolog]} ms" "env /bin/true ${ms[env]} ms" \
        'at most 4 ms more' "${ms[prolog]} <= ${ms[env]} + 4"
}

# _family_of HOST DAEMON: its pid and its children's, with commas.
_family_of() {
    local pid
    pid=$(pid_of "$1" "$2") && on "$1" ps -o pid= --pid "$pid" --ppid "$pid" | xargs | tr ' ' ,
}

_pss_mib() {
    on "$1" sh -c 'IFS=,; for pid in $0; do cat "/proc/$pid/smaps_rollup"; done' "$(_family_of "$1" "$2")" |
        awk '$1 == "Pss:" { kib += $2 } END { printf "%.1f", kib / 1024 }'
}

# On a real node no other process shares these pages, as the lab's other hosts would.
_unshare_agent_files() {
    on "$1" sh -ec 'cp /opt/shealth/bin/shealth-agent /usr/local/sbin
        ldd /usr/local/sbin/shealth-agent | awk "/libuv|sodium|protobuf/ { print \$3 }" | xargs touch'
}

# The window is long enough to hold the work that is done every five minutes.
bench_agent() {
    local window=330 cpu awake pss
    cluster_start --no-agents --nodes 9 --share /shared --conf Interval=30s --conf Timeout=5s
    _unshare_agent_files n1
    spawn n1 agent /usr/local/sbin/shealth-agent
    spawn n2 exporter prometheus-node-exporter
    wait_until 30 has_status n1 ok
    wait_until 30 on n2 curl --silent --fail --output /dev/null 127.0.0.1:9100/metrics
    LAB_TIMEOUT=$((2 * window)) on n1 perf stat --event task-clock --field-separator , \
        --interval-print 1000 --pid "$(_family_of n1 agent)" --output "$LAB/run/cpu" -- sleep $window
    cpu=$(awk -F, -v window=$window '{ ms += $2 } END { printf "%.4f", ms / window / 10 }' "$LAB/run/cpu")
    awake=$(awk -F, '$2 + 0 > 0' "$LAB/run/cpu" | wc -l)
    pss=$(_pss_mib n1 agent)
    figure 'agent and workers, PSS' "$pss MiB" "node_exporter $(_pss_mib n2 exporter) MiB" '3 MiB' "$pss <= 3"
    figure 'agent and all that it starts, CPU' "$cpu%" '' '0.02% of a core' "$cpu <= 0.02"
    # A round has two parts: the local checks on the boundary, and the shared ones in their turn.
    figure 'agent, seconds in which it ran at all' "$awake of $window" '' 'two a round' \
        "$awake <= 2 * ($window / 30 + 1)"
}
