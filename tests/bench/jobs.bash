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

# _record_jobs FIRST COUNT SECONDS: straight into slurmdbd's table, ending over the last SECONDS.
_record_jobs() {
    on ctl mariadb --no-defaults --socket=/var/lib/accounting/socket slurm_acct_db --execute "
        SET sql_mode = '';
        INSERT INTO lab_job_table (id_job, id_user, job_name, \`partition\`, nodelist, nodes_alloc, state,
            time_submit, time_eligible, time_start, time_end, tres_alloc, tres_req)
        SELECT $1 + seq, 10000 + floor(rand() * 500), 'relax-structure-0042', 'main',
            concat('s', lpad(1 + floor(rand() * 5000), 4, '0')), 1, if(rand() < 0.1, 5, 3),
            ended - 50, ended - 50, ended - 40, ended, '1=1,4=1', '1=1,4=1'
        FROM (SELECT seq, unix_timestamp() - floor(($2 - seq) * $3 / $2) AS ended FROM seq_1_to_$2) AS jobs"
}

# _share_during COMMAND...: of a core, in percent, that the aggregator and its commands use meanwhile.
_share_during() {
    local before began
    before=$(_ticks_of aggregator) began=$(_now_ms)
    "$@"
    calculate "($(_ticks_of aggregator) - $before) * 1000 / ($(_now_ms) - $began)"
}

_record_for_two_minutes() {
    local i
    for ((i = 0; i < 24; i++)); do
        _record_jobs $((100000 + 58 * i)) 58 5 && sleep 5
    done
}

# A million a day is 11.6 a second. The memory is what it has grown by after an hour's backlog from
# sacct and 200,000 more from jobcomp, which is more than anything in it holds.
bench_jobs() {
    local idle share before grown flood=(on ctl /opt/shealth/bin/tests/bench/job_flood)
    cluster_start --nodes 1 --accounting "${DEFAULT_TIMES[@]}" --conf 'Check=jobs Action=off' \
        --slurm SlurmdTimeout=65533 --slurm 'NodeName=n1 CPUs=1' \
        --slurm 'NodeName=s[0001-5000] State=IDLE NodeAddr=127.1.[0-19].[1-250]'
    on ctl mount -o remount,size=1g /var/lib/shealth
    idle=$(_share_during sleep 60) before=$(_memory_of aggregator VmHWM)

    _record_jobs 1000 41667 3500
    reload_with 'Check=jobs Action=warn'
    wait_until 120 prints 'true' jobs_say '.jobs > 40000' --since 2h
    share=$(_share_during _record_for_two_minutes)
    wait_until 60 prints 'true' jobs_say '.jobs >= 40000 + 24 * 58' --since 2h
    figure 'a million jobs a day from sacct: processor' "$(calculate "$share - $idle")% of a core more" \
        "no jobs $idle%" 1% "$share - $idle < 1"

    LAB_TIMEOUT=600 "${flood[@]}" 1000000 200000 2000
    share=$(LAB_TIMEOUT=200 _share_during "${flood[@]}" 3000000 1389 11.574)
    figure 'a million jobs a day from jobcomp: processor' "$(calculate "$share - $idle")% of a core more" \
        "no jobs $idle%" 1% "$share - $idle < 1"
    grown=$(($(_memory_of aggregator VmHWM) - before))
    figure 'a million jobs a day: memory, peak' "$grown MiB more (now $(_memory_of aggregator VmRSS))" \
        "no jobs $before MiB" '16 MiB' "$grown < 16"
}
