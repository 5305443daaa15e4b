#!/usr/bin/env bats
# shealth jobs --sacct, which needs no Slurm and no configuration.

bats_require_minimum_version 1.5.0

setup() {
    PATH=$(realpath "${SHEALTH_BUILD:-$BATS_TEST_DIRNAME/../../build}"):$PATH
    export TZ=UTC LC_ALL=C SLURM_CONF=/no/slurm.conf SHEALTH_CONF=/no/shealth.conf
    cd "$BATS_TEST_TMPDIR" || return
    records >jobs.sacct
}

# job ID USER NODES START_SECOND END_SECOND STATE [NAME]
job() {
    printf '%s|%s|%s|2026-03-01T03:%s|2026-03-01T03:%s|%s|%s\n' "$1" "$2" "$3" "$4" "$5" "$6" "${7:-run}"
}

# n1 fails two users' jobs, and n2 one user's until it recovers. The rest is nobody's fault.
records() {
    local i state
    echo 'JobID|User|NodeList|Start|End|State|JobName'
    job 20_1 ann n1 10:00 10:03 FAILED 'a|b'
    job 20_1.batch '' n1 10:00 10:03 FAILED
    job 21 bob n1 10:10 10:13 NODE_FAIL
    job 21 bob n4 20:00 29:00 COMPLETED
    job 22 ann n1 10:20 10:23 FAILED
    for i in 1 2 3; do
        job "1$i" ann "n$((i + 2))" 00:00 "05:0$i" COMPLETED
        job "1$i.0" '' "n$((i + 2))" 00:00 "05:0$i" FAILED
        job "3$i" bob "n$((i + 2))" 00:00 "06:0$i" COMPLETED
        job "4$i" cy "n$((i + 2))" 00:00 "07:0$i" COMPLETED
        job "5$i" cy n2 "12:0$i" "12:0$i" FAILED
        job "6$i" dee n6 "12:0$i" "12:0$i" FAILED
        job "7$i" bob 'n[7-8]' "12:0$i" "12:0$i" FAILED
        for state in 'CANCELLED by 7' TIMEOUT OUT_OF_MEMORY PREEMPTED REQUEUED; do
            job "8$i${#state}" ann n9 "13:0$i" "13:0$i" "$state"
        done
    done
    job 90 cy 'n[2-3]' 13:00 30:00 COMPLETED
    echo '91_[1-9%2]|ann|None assigned|None|Unknown|PENDING|run'
    echo '92|ann|n5|2026-03-01T03:30:00|Unknown|RUNNING|run'
}

@test "jobs: a file's suspects are named, with their jobs" {
    run -0 shealth jobs --sacct jobs.sacct
    [[ ${lines[0]} == '40 jobs from 2026-03-01 03:05:01 to 2026-03-01 03:30:00: 2 nodes failed'* ]]
    [[ $(xargs <<<"${lines[2]}") == 'n1 fail 3 2 2026-03-01 03:10:03 20_1,21,22 -' ]]
    [[ $(xargs <<<"${lines[3]}") == 'n2 warn 3 1 2026-03-01 03:12:01 51,52,53 2026-03-01 03:30:00' ]]
    run -0 shealth jobs --sacct - --json <jobs.sacct
    [[ $(jq -c '[.jobs, (.suspects[] | [.node, .status, .failed, .users, .since])]' <<<"$output") == \
        '[40,["n1","fail",3,2,1772334603],["n2","warn",3,1,1772334721]]' ]]
    run -0 shealth jobs --sacct jobs.sacct --until '2026-03-01 03:10'
    [[ $output == '9 jobs from '*': no node is suspect.' ]]
}

@test "jobs: the order of columns and rows, CRLF and a file given twice change nothing" {
    want=$(shealth jobs --sacct jobs.sacct --json)
    sed 's/a|b/a/' jobs.sacct | awk -F'|' -v OFS='|' '{print $6, $7, $5, $4, $3, $2, $1, "\r"}' >turned
    { head -1 turned && tail -n +2 turned | tac && cat turned; } >joined
    [[ $(shealth jobs --sacct joined --json) == "$want" ]]
}

@test "jobs: a file that cannot be judged says why, and a broken line is counted" {
    cut -d'|' -f1,3-6 jobs.sacct >short
    run -3 shealth jobs --sacct short
    [[ $output == *'short:1: the header lacks the column User; use: sacct -a -X -D -P '* ]]
    sed '4s/2026-03-01T03:10:13/Ystday/' jobs.sacct >relative
    run -3 shealth jobs --sacct relative
    [[ $output == *"relative:4: 'Ystday' is not a time"* ]]
    job 93 ann n5 40:00 41:00 COMPLETED $'two\nlines' >>jobs.sacct
    run -0 shealth jobs --sacct jobs.sacct
    [[ $output == *'skipped 1 line '*'41 jobs'* ]]
}
