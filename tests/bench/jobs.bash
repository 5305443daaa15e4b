# What a million jobs cost: read from a file, and reported to the aggregator.

# _generate_jobs COUNT: a day of them on 5,000 nodes, from 500 users, out of order. One in ten fails.
_generate_jobs() {
    awk -v count="$1" 'function time(second) {
        return sprintf("2026-03-%02dT%02d:%02d:%02d", 1 + int(second / 86400),
            int(second / 3600) % 24, int(second / 60) % 60, second % 60)
    }
    BEGIN {
        srand(1)
        print "JobID|User|Partition|NodeList|Submit|Start|End|State|ExitCode|JobName"
        for (i = 0; i < count; i++) {
            start = int(i * 86400 / count); failed = rand() < 0.1; node = int(rand() * 4990)
            nodes = i % 20 ? sprintf("cn%04d", node) : sprintf("cn[%04d-%04d]", node, node + 7)
            print 1000000 + i "|user" int(rand() * 500) "|batch|" nodes "|" time(start) "|" time(start) "|" \
                time(start + int(rand() * (failed ? 90 : 3600))) (failed ? "|FAILED|1:0" : "|COMPLETED|0:0") "|run" i
        }
    }'
}

bench_sacct() (
    local wall user system peer
    directory=$(mktemp -d /var/tmp/shealth-bench.XXXXXX)
    trap 'rm -rf "$directory"' EXIT
    cd "$directory" || return
    _generate_jobs 1000000 >jobs.sacct
    for _ in 1 2 3; do
        /usr/bin/time -a -o times -f '%e %U %S' "$SHEALTH_BUILD/shealth" jobs --sacct jobs.sacct >output
    done
    grep -q '^1000000 jobs' output
    read -r wall user system < <(sort -n times)
    peer=$(LC_ALL=C /usr/bin/time -f %e sort --parallel=1 -t'|' -k7,7 -o sorted jobs.sacct 2>&1)
    figure 'jobs --sacct, a million lines' "$wall s ($(calculate "$user + $system") s of processor)" \
        "sort by End $peer s" '2 s' "$wall <= 2"
)
