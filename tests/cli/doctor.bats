#!/usr/bin/env bats
# shealth doctor --log, which needs no Slurm.

bats_require_minimum_version 1.5.0

setup() {
    PATH=$(realpath "${SHEALTH_BUILD:-$BATS_TEST_DIRNAME/../../build}"):$PATH
    export TZ=UTC LC_ALL=C SLURM_CONF=/no/slurm.conf
    cd "$BATS_TEST_TMPDIR" || return
}

# The findings of the last run, each with its cause: `cloud-capacity resume-timeout<cloud-capacity`.
findings() {
    jq -r '[.findings[] | .name + (.cause // "" | sub("^(?=.)"; "<"))] | join(" ")' <<<"$output"
}

topology_log() {
    local hour node
    echo "[2026-03-01T00:00:01.000] error: WARNING: Invalid hostnames in switch configuration: old[1-3]"
    echo "[2026-03-01T00:00:01.001] TOPOLOGY: warning -- no switch can reach all nodes through its descendants."
    for hour in 03 09 17; do
        for node in {1..40}; do
            echo "[2026-03-01T$hour:10:07.000] requeue job JobId=$node due to failure of node r${hour}n$node"
        done
        echo "[2026-03-01T$hour:50:00.000] Killing JobId=99 on failed node lemon1"
    done
}

@test "doctor: bursts of requeued jobs are traced to topology.conf, and one bad node is kept apart" {
    topology_log >slurmctld.log
    run -2 shealth doctor --json --log slurmctld.log
    [[ $(findings) == "topology-unknown-nodes failure-bursts<topology-unknown-nodes topology-no-root node-failures" ]]
    [[ $(jq -c '.findings[1] | [.nodes, .node_count, .count, (.first, .last | todate)]' <<<"$output") == \
        '["r03n[1-40],r09n[1-40],r17n[1-40]",120,120,"2026-03-01T03:10:07Z","2026-03-01T17:10:07Z"]' ]]
    [[ $(jq -r '.findings[3].nodes' <<<"$output") == lemon1 ]]

    run -2 shealth doctor --log - <slurmctld.log
    [[ ${lines[1]} == "1. fail: topology.conf names nodes that slurm.conf does not have" ]]
    [[ ${lines[2]} == *"old[1-3]"* && $output == *"120 failures in 3 bursts"* ]]
    grep -E '^ 2 failure-bursts +\| +# +# +# *\| peak 40$' <<<"$output"
}

@test "doctor: names that do not resolve are traced to a cloud zone without machines" {
    for node in burst-{139..400}; do
        echo "[2026-03-01T10:05:20.000] node $node not resumed by ResumeTimeout(300), setting DOWN and POWERED_DOWN"
        echo "[2026-03-01T10:05:20.001] requeue job JobId=7 due to failure of node $node"
        echo "[2026-03-01T10:05:21.000] error: slurm_set_addr: Unable to resolve \"$node\""
        echo "[2026-03-01T10:05:21.001] error: _thread_per_group_rpc: can't find address for host $node, check slurm.conf"
    done >slurmctld.log
    echo "2026-03-01 10:00:31,207 ERROR: bulkInsert operation errors: ZONE_RESOURCE_POOL_EXHAUSTED" >resume.log
    symptoms="address-unresolved<resume-timeout failure-bursts<resume-timeout"

    run -2 shealth doctor --json --log slurmctld.log
    [[ $(findings) == "resume-timeout $symptoms" && $output == *resume.log* ]]
    run -2 shealth doctor --json --log slurmctld.log resume.log
    [[ $(findings) == "cloud-capacity resume-timeout<cloud-capacity $symptoms" ]]
    [[ $(jq -r '.findings[1].nodes' <<<"$output") == "burst-[139-400]" ]]
}

@test "doctor: protected mode on AWS is traced to missing capacity" {
    echo "2026-03-01 10:20:00,100 - [slurm_plugin.clustermgtd] - WARNING - Setting cluster into protected mode" >clustermgtd
    echo "2026-03-01 10:00:00,100 - [slurm_plugin.fleet_manager] - ERROR - (InsufficientInstanceCapacity)" >slurm_resume.log
    run -2 shealth doctor --json --log clustermgtd slurm_resume.log
    [[ $(findings) == "cloud-capacity cloud-protected-mode<cloud-capacity" ]]
}

@test "doctor: NODE_FAIL is traced to a filesystem that the node lacks" {
    cat >journal <<'END'
Mar 01 10:00:00 n7 slurmstepd[81]: error: Could not open stdout file /groups/bio/ann/7.out: No such file or directory
Mar 01 10:00:00 n7 slurmstepd[81]: error: _fork_all_tasks: IO setup failed: Slurmd could not connect IO
Mar 01 10:20:00 ctl slurmctld[5]: Killing JobId=7 on failed node n7
END
    run -1 shealth doctor --json --log journal
    [[ $(findings) == "job-output node-failures<job-output" ]]
    [[ $(jq -r '.findings[0] | .nodes + " " + .evidence[0]' <<<"$output") == "n7 directories: /groups/bio (1)" ]]

    # slurmd's own log does not name its node.
    echo "[2026-03-01T10:00:00.000] [7.batch] error: IO setup failed" | tee n7.log >n8.log
    echo "[2026-03-01T10:00:00.000] Launching batch job 8" >n9.log
    echo "[2026-03-01T10:09:00.000] [9.batch] error: IO setup failed" >>n8.log
    run -1 shealth doctor --log n{7,8,9}.log
    [[ $output == *"logs: n8.log (2), n7.log (1)"$'\n'* ]]
}

@test "doctor: a quiet log gets a short answer, and what is no log is not called healthy" {
    echo "[2026-03-01T10:00:00.000] _job_complete: JobId=7 done" >quiet.log
    run -0 shealth doctor --log quiet.log
    [[ ${lines[0]} == "ok: no known fault found" && ${#lines[@]} == 2 ]]

    run -3 shealth doctor --log - <<<"Dear all"
    [[ $output == *"standard input does not look like a log"* ]]
    run -3 shealth doctor --log /dev/null
    [[ $output == *"nothing to read"* ]]
    gzip quiet.log
    run -3 shealth doctor --log quiet.log.gz
    [[ $output == *"quiet.log.gz is compressed; use 'zcat FILE | shealth doctor --log -'" ]]
    run -3 shealth doctor --log gone.log
    [[ $output == *"cannot read gone.log: No such file or directory" ]]
    run -3 shealth doctor --log .
    [[ $output == *"Is a directory" ]]
    run -3 shealth doctor --log
    [[ $output == *usage:* ]]
    run -3 shealth doctor -f /dev/null
    [[ $output == */no/slurm.conf* ]]
}

@test "doctor: text from a log stays text" {
    printf 'Unable to resolve "n1"\033[2J\xff\xfe %%s%%n\n' >$'odd\033.log'
    run -2 shealth doctor --log odd*.log
    [[ $output == *'odd?.log: Unable to resolve "n1"?[2J?? %s%n'* && $output != *$'\033'* ]]
    run -2 shealth doctor --json --log odd*.log
    [[ $(findings) == address-unresolved ]]
}

@test "doctor: progress is shown on a terminal only" {
    # Feeds the reader until it has drawn.
    cat >feed <<'END'
until grep -qs 'B read' typescript; do echo '[2026-03-01T10:00:00] quiet'; done |
    tee copy | shealth doctor --log -
END
    TERM=xterm timeout 60 script --quiet --flush --return --command 'sh feed' typescript </dev/null >/dev/null
    grep -q $'\r\033\\[K.*ok' typescript
    run -0 --separate-stderr shealth doctor --log copy
    [[ -z ${stderr?} ]]
}
