# How fast a fault reaches Slurm, and what 16,000 nodes cost the controller.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

SLURMCTLD_LOG=/var/spool/slurmctld/log
DEFAULT_TIMES=(--conf Interval=30s --conf Timeout=5s --conf Grace=30s)

# _percentile P FILE
_percentile() { jq -s --argjson p "$1" 'sort[length * $p / 100 | ceil - 1] | round' "$2"; }

_now_ms() { echo $((${EPOCHREALTIME/[.,]/} / 1000)); }

# _drained_at COUNT: by slurmctld's own log, once it has drained that many nodes.
_drained_at() {
    local line
    line=$(on ctl grep 'state set to DRAIN' $SLURMCTLD_LOG | sed -n "$1p") && [[ $line ]] &&
        on ctl date -d "${line:1:23}" +%s%3N
}

# _time_drain NODE: takes its /shared away, prints the milliseconds until Slurm has drained it, and
# puts it back.
_time_drain() {
    local began count
    count=$(($(on ctl grep -c 'state set to DRAIN' $SLURMCTLD_LOG || true) + 1))
    # The pause afterwards keeps the polling below off the processors until the drain is done.
    began=$(on "$1" bash -c 'echo ${EPOCHREALTIME/[.,]/}; umount -lc /shared; sleep 0.3')
    wait_until 20 _drained_at $count
    echo $(($(_drained_at $count) - began / 1000))
    repair_mount "$1" /shared
    wait_until 20 shealth resume "$1"
}

bench_drain() {
    local trial
    cluster_start --nodes 12 --share /shared "${DEFAULT_TIMES[@]}" --conf ResumeDelay=never \
        --slurm SlurmctldLogFile=$SLURMCTLD_LOG
    for ((trial = 1; trial <= 200; trial++)); do
        _time_drain n$((trial % 12 + 1)) >>"$LAB/run/drains"
    done
    _race update ctl 'scontrol update NodeName=n1 State=DRAIN Reason=race'
    local median p99
    median=$(_percentile 50 "$LAB/run/drains") p99=$(_percentile 99 "$LAB/run/drains")
    # shellcheck disable=SC2154 # set by _race
    figure 'mount removed, to drained: median' "$median ms" "scontrol update ${ms[update]} ms" '50 ms' "$median <= 50"
    figure 'mount removed, to drained: p99 of 200' "$p99 ms" '' '250 ms' "$p99 <= 250"
}

bench_shown() {
    local daemon began ended worst
    cluster_start "${DEFAULT_TIMES[@]}"
    for daemon in slurmd munged; do
        for _ in {1..20}; do
            sleep 2 # or the polling uses up the calls that the aggregator allows, and has to wait
            on ctl bash -c 'until [[ $(shealth status --hostlist) ]]; do : >"$0"; done
                echo ${EPOCHREALTIME/[.,]/}' "$LAB/run/polling" >"$LAB/run/ended" &
            rm -f "$LAB/run/polling" && wait_until 10 test -e "$LAB/run/polling"
            began=$(on n1 bash -c 'echo ${EPOCHREALTIME/[.,]/}; kill -KILL $0' "$(pid_of n1 $daemon)")
            wait $! && ended=$(<"$LAB/run/ended")
            echo $(((ended - began) / 1000)) >>"$LAB/run/$daemon"
            wait_until 10 not is_running n1 $daemon && start n1 $daemon
            wait_until 20 prints '*ok*' shealth recheck n1
            wait_until 20 has_status n1 ok
        done
        worst=$(_percentile 100 "$LAB/run/$daemon")
        figure "$daemon killed, to shown: worst of 20" "$worst ms (median $(_percentile 50 "$LAB/run/$daemon"))" '' \
            '100 ms' "$worst <= 100"
    done
}

# _memory_of DAEMON FIELD: in MiB.
_memory_of() { on ctl awk "/^$2:/ { printf \"%.0f\", \$2 / 1024 }" "/proc/$(pid_of ctl "$1")/status"; }

# _ticks_of DAEMON: hundredths of a second on the processor, its children included.
_ticks_of() { on ctl awk '{ print $14 + $15 + $16 + $17 }' "/proc/$(pid_of ctl "$1")/stat"; }

# _announced WHAT COUNT: when the swarm said so for that time.
_announced() { log_of ctl swarm | sed -n "s/^$1 //p" | sed -n "$2p" | grep .; }

_measure_steady_state() {
    local seconds=180 before share peak
    wait_until 300 prints '*port:outside*' shealth why s16000 # the first round of port probes is over
    before=$(_ticks_of aggregator)
    sleep $seconds
    share=$(calculate "($(_ticks_of aggregator) - $before) / $seconds")
    peak=$(_memory_of aggregator VmHWM)
    figure '16,000 sessions: memory, peak' "$peak MiB (now $(_memory_of aggregator VmRSS))" \
        "slurmctld $(_memory_of slurmctld VmRSS) MiB" '64 MiB' "$peak <= 64"
    figure '16,000 sessions: processor, with Slurm commands' "$share% of a core" '' 3% "$share <= 3"
    _race status ctl 'shealth status' sinfo ctl sinfo
    figure '16,000 sessions: shealth status' "${ms[status]} ms" "sinfo ${ms[sinfo]} ms" '50 ms' "${ms[status]} <= 50"
}

_measure_reconnection() {
    local began took rate slowest
    rate=$(on ctl remunge --quiet --decode --num-creds=32000 --num-threads=4)
    spawn ctl asker bash -c 'while t=${EPOCHREALTIME/[.,]/}; do
        sinfo >/dev/null && echo $(((${EPOCHREALTIME/[.,]/} - t) / 1000)) || echo 999999; sleep 0.5; done'
    began=$(_now_ms)
    restart ctl aggregator
    wait_until 120 _announced 'all accepted' 2
    took=$(calculate "($(_announced 'all accepted' 2) - $began) / 1000")
    stop ctl asker
    slowest=$(log_of ctl asker | sort -n | tail -1)
    figure '16,000 reconnect after a restart' "$took s (slowest sinfo $slowest ms)" \
        "munged alone $(calculate "32000 / $rate") s" '15 s' "$took <= 15 && $slowest < 999999"
}

_measure_mass_failure() {
    local took
    signal ctl swarm USR1
    wait_until 60 _drained_at 1000
    took=$(($(_drained_at 1000) - $(_announced failing 1)))
    figure '1,000 nodes fail at once, to all drained' "$took ms" '' '2 s' "$took <= 2000"
}

_start_swarm() {
    cluster_start --nodes 1 --no-agents "${DEFAULT_TIMES[@]}" --slurm SlurmdTimeout=65533 --slurm 'NodeName=n1 CPUs=1' \
        --slurm 'NodeName=s[00001-16000] State=IDLE NodeAddr=127.1.[0-63].[1-250]' --slurm SlurmctldLogFile=$SLURMCTLD_LOG
    swarm_spawn ctl 16000
    wait_until 120 prints '*16000 ok*' shealth status
}

bench_swarm() {
    _start_swarm
    _measure_steady_state
    _measure_reconnection
    wait_until 60 prints '*16000 ok*' shealth status
    _measure_mass_failure
}

_diff_counts() { shealth diff --json | jq -r '"\(.compared) \(.odd | length)"' || (($? == 1)); }

bench_peers() {
    local before added
    _start_swarm
    wait_until 300 prints '*port:outside*' shealth why s16000
    before=$(_memory_of aggregator VmRSS)
    signal ctl swarm USR2
    wait_until 120 prints '16000 160' _diff_counts
    # The swarm measures all the while, so each answer takes a new comparison.
    on ctl hyperfine --shell=none --style=none --ignore-failure --runs=100 --prepare 'sleep 0.1' \
        --export-json "$LAB/run/times" 'shealth diff' 2>"$LAB/log/hyperfine"
    jq '.results[0].times[] * 1000' "$LAB/run/times" >"$LAB/run/diff"
    added=$(($(_memory_of aggregator VmHWM) - before))
    figure "16,000 nodes' facts and measurements: memory added, peak" "$added MiB" "without them $before MiB" \
        '16 MiB' "$added <= 16"
    figure '16,000 nodes: shealth diff' "$(_percentile 50 "$LAB/run/diff") ms (worst $(_percentile 100 "$LAB/run/diff"))" \
        '' '100 ms' "$(_percentile 50 "$LAB/run/diff") <= 100"
}

bench_scale() {
    local small large growth
    read -ra small < <(for _ in {1..5}; do "$SHEALTH_BUILD/tests/bench/scale" 6500; done | sort -n)
    read -ra large < <(for _ in {1..5}; do "$SHEALTH_BUILD/tests/bench/scale" 65536; done | sort -n)
    # Quadratic growth would be 100 times; the larger fleet no longer fits the processor's cache.
    growth=$(calculate "${large[0]} / ${small[0]}")
    figure 'policy for 65,536 nodes: time' "${large[0]} ms ($growth x)" "6,500 nodes ${small[0]} ms" 'linear: 10 x, at most 15' "$growth <= 15"
    growth=$(calculate "${large[1]} / ${small[1]}")
    figure 'policy for 65,536 nodes: memory' "${large[1]} MiB ($growth x)" "6,500 nodes ${small[1]} MiB" 'linear: 10 x, at most 11' "$growth <= 11"
}
