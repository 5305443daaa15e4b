# shealth doctor --log beside grep -F, which only counts the lines that hold the same signatures.
# The logs are 1 GB each and are read from the page cache; the best of three runs counts.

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

# _generate_outage EVERY: a line each 100 s; the list of nodes changes in one line of EVERY.
_generate_outage() {
    awk -v every="$1" 'BEGIN {
        for (line = 0; line < 10000; line++)
            printf "[2026-01-%02dT%02d:%02d:00.000] error: Nodes cn[%04d-8000] not responding\n",
                1 + int(line / 864), int(line / 36) % 24, int(line * 100 / 60) % 60,
                1 + int(line / every) % 2
    }'
}

# _read_rate FILE COMMAND...: prints MB/s, and leaves the peak KiB in FILE.memory and the
# milliseconds in FILE.time.
_read_rate() {
    local start took best=0 run
    for run in 1 2 3; do
        start=${EPOCHREALTIME/[.,]/}
        # doctor exits 1 or 2 for what it finds. grep would stop early if it wrote to /dev/null.
        LC_ALL=C /usr/bin/time -q -f %M -o "$1.memory" "${@:2}" "$1" >"$1.output" ||
            (($? < 3)) || return
        took=$((${EPOCHREALTIME/[.,]/} - start))
        ((run > 1 && took >= best)) || best=$took
    done
    echo $((best / 1000)) >"$1.time"
    echo $(($(stat -c %s "$1") / best))
}

bench_logs() (
    local every rate memory all one
    directory=$(mktemp -d /var/tmp/shealth-bench.XXXXXX)
    trap 'rm -rf "$directory"' EXIT
    sed -En '/TOPIC},$/d; s/^    \{"(.*)", FAULT_.*/\1/p' "$LAB_CHECKOUT/cli/doctor/messages.c" |
        sed 's/\\"/"/' >"$directory/signatures"
    for every in 101 3; do
        _generate_log 1000000000 $every >"$directory/log"
        rate=$(_read_rate "$directory/log" "$SHEALTH_BUILD/shealth" doctor --log)
        memory=$(<"$directory/log.memory")
        all=$(_read_rate "$directory/log" grep -cF -f "$directory/signatures")
        one=$(_read_rate "$directory/log" grep -cF 'due to failure of node')
        figure "doctor --log, 1 GB, a failure in 1 line of $every" "$rate MB/s, $memory KiB" \
            "grep -F: $all MB/s; $one for one string" "500 MB/s" "$rate >= 500"
    done
    for every in 1 100; do
        _generate_outage $every >"$directory/log"
        rate=$(_read_rate "$directory/log" "$SHEALTH_BUILD/shealth" doctor --log)
        figure "doctor --log, 10,000 lines of 8,000 nodes each, a new list in 1 of $every" \
            "$(<"$directory/log.time") ms"
    done
)
