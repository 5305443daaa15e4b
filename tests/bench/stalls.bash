# What a long history, a slow disk and a hung mount cost those who ask the aggregator.
# shellcheck disable=SC2016,SC2154 # quoted scripts are expanded on the hosts; cluster.bash sets the rest

# _fill_history DATABASE: ten million rows over 89 days, of 16,000 nodes and four checks. Each fault
# is four rows, of which `top` counts two.
_fill_history() {
    local indexes='FROM sqlite_master WHERE tbl_name = "history" AND type = "index"' create drop
    create=$(sqlite3 "$1" "SELECT sql || ';' ${indexes//\"/\'}")
    drop=$(sqlite3 "$1" "SELECT 'DROP INDEX ' || name || ';' ${indexes//\"/\'}")
    sqlite3 -bail "$1" >/dev/null <<END
PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000; DELETE FROM history; $drop
INSERT INTO history (at, kind, status, node, check_name, text, incident, onset)
SELECT (strftime('%s', 'now') - 89 * 86400) * 1000 + value * 768,
    CASE value % 4 WHEN 1 THEN 'drain' WHEN 3 THEN 'resume' ELSE 'check' END,
    CASE value % 4 WHEN 0 THEN 'fail' WHEN 2 THEN 'ok' END, printf('s%05d', value / 4 * 7919 % 16000 + 1),
    CASE value / 4 % 7 WHEN 0 THEN 'slurmd' WHEN 1 THEN 'mount:/home' WHEN 2 THEN 'gpu' ELSE 'disk:/tmp' END,
    '/tmp full (0 B of 400 GiB free)', 0, value % 4 = 0
FROM generate_series(0, 9999999);
$create
END
}

# The command reads the shealth.conf that does not name the slurm.conf which hangs.
_asker() { echo "env SHEALTH_CONF=$LAB/etc/shealth/shealth.conf shealth"; }

# _sample COMMAND RUNS FILE: adds each run's milliseconds. The pauses spread them over a stall.
_sample() {
    on ctl hyperfine --shell=none --style=none --runs="$2" --prepare 'sleep 0.04' \
        --export-json "$LAB/run/times" "$(_asker) $1" 2>"$LAB/log/hyperfine" || fail "$(<"$LAB/log/hyperfine")"
    jq '.results[0].times[] * 1000' "$LAB/run/times" >>"$LAB/run/$3"
}

_mean() { jq -s 'add / length * 10 | round / 10' "$LAB/run/$1"; }

# shellcheck disable=SC2046 # several words
_has_notice() { on ctl $(_asker) status --json | jq -en --arg name "$1" 'any(input.notices[]; .name == $name)'; }
_repeat() { spawn ctl repeater bash -ec 'while :; do shealth "$@" >/dev/null; done' - "$@"; }
_end_repeating() { is_running ctl repeater && stop ctl repeater && _sample top 1 ignored; }

_begin_top() { _repeat top; }
_end_top() { _end_repeating; }
_begin_fsync() {
    on ctl touch /run/stall-disk
    _sample 'mute gpu --for 1h -m slow' 1 writes
    _repeat mute gpu --for 1h -m slow
}
_end_fsync() { on ctl rm /run/stall-disk && _end_repeating; }
_begin_hang() { hang_mount ctl /conf && wait_until 60 _has_notice config-files; }
_end_hang() { repair_mount ctl /conf && wait_until 60 not _has_notice config-files; }

# _status_during STALL WORDS: the mean, since a median would hide the one call that waits.
_status_during() {
    for _ in 1 2 3; do
        _sample status 60 "idle.$1"
        "_begin_$1"
        _sample status 60 "$1"
        "_end_$1"
    done
    figure "status, $2" "$(_mean "$1") ms (worst $(_percentile 100 "$LAB/run/$1"))" "idle $(_mean "idle.$1") ms" \
        'at most 2 times' "$(_mean "$1") <= 2 * $(_mean "idle.$1")"
}

_drain_during_top() {
    local node idle busy
    for _ in {1..6}; do
        for node in "${NODES[@]}"; do _time_drain "$node"; done >>"$LAB/run/drains.idle"
        _begin_top
        for node in "${NODES[@]}"; do _time_drain "$node"; done >>"$LAB/run/drains.top"
        _end_top
    done
    idle=$(_percentile 50 "$LAB/run/drains.idle") busy=$(_percentile 50 "$LAB/run/drains.top")
    figure 'a drain, during top' "$busy ms" "idle $idle ms" 'at most 2 times' "$busy <= 2 * $idle"
}

_start_with_history() {
    local state=$LAB/state began
    install -d -o "$LAB_SLURM_UID" "$state"
    mount_share ctl /conf
    on ctl cp /etc/slurm/slurm.conf /conf
    on ctl sed -i "s,^StateDir=.*,StateDir=$state SlurmConf=/conf/slurm.conf," /etc/shealth/shealth.conf
    start ctl aggregator && stop ctl aggregator
    _fill_history "$state/shealth.db"
    began=$(_now_ms)
    spawn slurm@ctl aggregator env LD_PRELOAD=/opt/shealth/bin/tests/bench/stall.so shealth-aggregator
    wait_until 300 shealth status
    figure '10 million rows of history: start' "$(calculate "($(_now_ms) - $began) / 1000") s" ''
}

bench_stalls() {
    local node
    cluster_start --nodes 5 --no-aggregator --no-agents --share /shared "${DEFAULT_TIMES[@]}" --conf ResumeDelay=never \
        --slurm "SlurmctldLogFile=$SLURMCTLD_LOG"
    _start_with_history
    for node in "${NODES[@]}"; do start "$node" agent; done
    wait_until 60 all_nodes has_status ok
    prints 20 jq '.nodes | length' <(shealth top --json)
    _sample top 11 top.alone
    figure '10 million rows of history: top' "$(_percentile 50 "$LAB/run/top.alone") ms" '' '1 s' \
        "$(_percentile 50 "$LAB/run/top.alone") < 1000"
    _status_during top 'during top'
    _drain_during_top
    _status_during fsync 'while each fsync takes 2 s'
    (($(_percentile 1 "$LAB/run/writes") >= 2000)) || fail 'the disk was not slow'
    _status_during hang 'while slurm.conf hangs'
}
