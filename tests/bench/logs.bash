# The log reader beside grep -F, which only counts the lines that hold the same signatures.
#
# bench_logs [MEGABYTES]: generates a slurmctld log of that size (default 1000) under $TMPDIR or
# /var/tmp, and prints the best rate of three runs from the page cache, and the peak memory.

BENCH_CHECKOUT=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)

# _generate_log BYTES EVERY: 5,000 nodes; one line in EVERY is about a failed node.
_generate_log() {
    awk -v bytes="$1" -v every="$2" 'BEGIN {
        srand(1)
        for (line = 0; written < bytes; line++) {
            if (line % 10 == 0) {
                second = line / 10
                stamp = sprintf("[2026-%02d-%02dT%02d:%02d:%02d.", 1 + int(second / 2419200) % 12,
                    1 + int(second / 86400) % 28, int(second / 3600) % 24, int(second / 60) % 60,
                    second % 60)
            }
            job = "JobId=" (1000000 + int(line / 4))
            node = sprintf("cn%04d", int(rand() * 5000))
            if (line % every == 0) text = "requeue job " job " due to failure of node " node
            else if (line % 4 == 0) text = "_slurm_rpc_submit_batch_job: " job " InitPrio=4294 usec=" line % 977
            else if (line % 4 == 1) text = "sched: Allocate " job " NodeList=" node " #CPUs=32 Partition=batch"
            else if (line % 4 == 2) text = "_job_complete: " job " WEXITSTATUS 0"
            else text = "_job_complete: " job " done"
            text = stamp (100 + line % 900) "] " text
            print text
            written += length(text) + 1
        }
    }'
}

# _measure_reader LABEL FILE COMMAND...: the command gets the file as its last argument.
_measure_reader() {
    local start took best=0 run
    for run in 1 2 3; do
        start=${EPOCHREALTIME/[.,]/}
        # doctor exits 1 or 2 for what it finds. grep would stop early if it wrote to /dev/null.
        LC_ALL=C /usr/bin/time -q -f %M -o "$2.memory" "${@:3}" "$2" >"$2.output" ||
            (($? < 3)) || return
        took=$((${EPOCHREALTIME/[.,]/} - start))
        ((run > 1 && took >= best)) || best=$took
    done
    printf '  %-22s%6d MB/s %6d ms %7d KiB\n' "$1" $(($(stat -c %s "$2") / best)) $((best / 1000)) \
        "$(<"$2.memory")"
}

bench_logs() (
    set -euo pipefail
    local megabytes=${1:-1000} shealth=${SHEALTH_BUILD:-$BENCH_CHECKOUT/build}/shealth every
    directory=$(mktemp -d "${TMPDIR:-/var/tmp}/shealth-bench.XXXXXX")
    trap 'rm -rf "$directory"' EXIT
    sed -En 's/^    \{"(.*)", FAULT_.*/\1/p' "$BENCH_CHECKOUT/cli/doctor/signatures.c" |
        sed 's/\\"/"/' >"$directory/signatures"
    for every in 101 3; do
        echo "slurmctld log of $megabytes MB, a node failure in one line of $every"
        _generate_log $((megabytes * 1000000)) $every >"$directory/log"
        _measure_reader "shealth doctor --log" "$directory/log" "$shealth" doctor --log
        _measure_reader "grep -cF, $(wc -l <"$directory/signatures") strings" "$directory/log" \
            grep -cF -f "$directory/signatures"
        _measure_reader "grep -cF, 1 string" "$directory/log" grep -cF 'due to failure of node'
    done
)
