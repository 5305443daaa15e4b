# The `jobs` check and its commands, with real jobs, slurmdbd and jobcomp/script.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts
bats_require_minimum_version 1.5.0
load lib/lab

DRAINS=(--conf 'Check=jobs Action=drain' --conf "$LAB_PATIENT_SLURMD")
REASON='shealth: jobs fail here (*'

# Three jobs of each user complete on n1.
both_users_succeed() {
    run_as user n1 3 true && run_as user2 n1 3 true
}

both_users_fail_on() {
    run_as user "$1" 2 false && run_as user2 "$1" 1 false
}

# is_asleep USER@HOST: Slurm loses a signal to a job that is RUNNING but has yet to exec.
is_asleep() { on "${1#*@}" pgrep -x -u "${1%@*}" sleep; }

# job_says ID JQ_FILTER
job_says() { shealth why --json --job "$1" | jq -r "$2"; }

loses_few_of_100_jobs() {
    on n2 touch /etc/unseen-fault
    submit_in_turns 100 'test ! -e /etc/unseen-fault && sleep 1'
    wait_until 240 queue_is_empty
    echo "# $(jobs_in_state FAILED) of 100 were lost" >&3
    is_drained n2 "$REASON"
    prints n2 drained_nodes
    wait_until 20 knows_jobs 100
    prints '[3-6]' jobs_in_state FAILED
}

# bats test_tags=slow
@test "with jobcomp, a black hole takes at most 6 of two users' 100 jobs" {
    cluster_start --nodes 4 --jobcomp "${DRAINS[@]}"
    loses_few_of_100_jobs
}

# bats test_tags=slow
@test "with slurmdbd, a black hole takes at most 6 of two users' 100 jobs" {
    cluster_start --nodes 4 --accounting "${DRAINS[@]}"
    loses_few_of_100_jobs
}

# bats test_tags=slow
@test "one user's 30 failing jobs drain nothing, spread over the nodes or aimed at one" {
    cluster_start --nodes 4 --jobcomp "${DRAINS[@]}"
    both_users_succeed
    submit_as user false --array=1-30
    wait_until 120 queue_is_empty
    wait_until 20 knows_jobs 36
    prints '' jobs_say '.suspects[].node'

    run_as user2 n2 30 false
    wait_until 20 knows_jobs 66
    prints 'n2 warn 30 1' jobs_say '.suspects[] | "\(.node) \(.status) \(.failed) \(.users)"'
    holds_for 2 prints '' drained_nodes
}

# bats test_tags=core
@test "a node that fails two users' jobs is drained, until a person resumes it" {
    cluster_start --jobcomp "${DRAINS[@]}"
    both_users_succeed
    both_users_fail_on n2
    wait_until 20 is_drained n2 'shealth: jobs fail here (3 jobs of 2 users failed within 60 s: 7, 8, 9)*'
    prints '*n2 *fail *3 *2 *7,8,9*' shealth jobs
    prints '*FAILED 1:0*Probably*n2: jobs fail here*3 completed and 0 failed*' shealth why --job 7
    prints '*No: it completed*' shealth why --job 1

    restart ctl aggregator
    wait_until 20 has_status n2 fail
    holds_for 4 is_drained n2 "$REASON"
    prints '*shealth resume*' why_says n2 .action.next

    # The three no longer count, even when the journal is read again.
    shealth resume n2
    wait_until 30 in_service n2
    restart ctl aggregator
    wait_until 20 has_status n2 ok
    run_as user n2 1 false
    wait_until 20 knows_jobs 10
    holds_for 2 in_service n2
    has_status n2 ok
}

@test "by default the jobs check warns and names the jobs, and a job that completes clears it" {
    cluster_start --jobcomp --conf "$LAB_PATIENT_SLURMD"
    both_users_succeed
    both_users_fail_on n2
    wait_until 20 prints '*n2*jobs fail here*' shealth status
    prints '*7, 8, 9*' shealth why n2
    has_status n2 warn
    prints n2 jobs_say '.nodes[0].node'
    prints '3 0 6' jobs_say '.nodes[] | "\(.failed) \(.peers.failed) \(.peers.completed)"' n2
    run_as user n2 1 true
    wait_until 20 has_status n2 ok
    prints '' events_of drain
}

# Slurm 22.05 records a short job as root's, until its start reaches slurmdbd too.
# bats test_tags=slow
@test "one user's jobs are that user's alone, also when sacct is asked at once" {
    cluster_start --accounting "${DRAINS[@]}"
    run_as user n1 12 true
    run_as user n2 12 false
    wait_until 30 knows_jobs 24
    prints 'n2 warn 12 1' jobs_say '.suspects[] | "\(.node) \(.status) \(.failed) \(.users)"'
    prints user jobs_say '[.recent[].user] | unique | join(" ")' 'n[1-2]'
    in_service n2
}

# Until then it also has the start and the nodes of its first step. The failures on n3 have squeue
# asked, which shows only n2 while the Epilog runs there.
# bats test_tags=slow
@test "a job of two nodes counts once and blames neither, though its step ran late on one" {
    cluster_start --accounting --share /site --slurm Epilog=/site/epilog "${DRAINS[@]}"
    put n1 /site/epilog 755 <<<$'#!/bin/sh\n[ "$SLURMD_NODENAME" != n2 ] || /bin/sleep 1'
    both_users_succeed
    run_as user n3 3 false
    local user
    for user in user user2 user user2 user user2 user user2 user user2; do
        run -1 on "$user@$LAB_CONSOLE" salloc --quiet --nodelist='n[1-2]' \
            sh -c 'sleep 0.7; srun --nodes=1 --nodelist=n2 false'
        run_as user n3 1 false
    done
    run_as user n2 1 true --job-name=last
    wait_until 30 prints last jobs_say '.recent[-1].name' n2
    prints 'n\[1-2]' jobs_say '[.recent[] | select(.state == "FAILED").nodes] | unique | join(" ")' n2
    wait_until 30 knows_jobs 30
    prints '' events_of drain
}

# bats test_tags=slow
@test "observe mode, a mute and MinUsers hold back a drain for jobs" {
    cluster_start --nodes 4 --jobcomp --conf Mode=observe "${DRAINS[@]}" \
        --conf 'Check=jobs Action=drain MinUsers=3 Nodes=n4'
    shealth mute jobs n3 --for 1h -m 'a known fault'
    local node
    for node in n2 n3 n4; do
        both_users_succeed
        both_users_fail_on $node
    done
    wait_until 20 has_action n2 would-drain
    wait_until 20 has_status n4 warn
    prints '' drained_nodes

    on ctl sed -i s/Mode=observe/Mode=enforce/ /etc/shealth/shealth.conf
    signal ctl aggregator HUP
    wait_until 20 is_drained n2 "$REASON"
    has_action n3 muted
    holds_for 2 prints n2 drained_nodes
}

# bats test_tags=slow
@test "the line's own Mode counts, and a test of return lifts the drain" {
    cluster_start --jobcomp --conf Mode=observe --conf 'Check=jobs Action=drain Mode=enforce' \
        --conf "$LAB_PATIENT_SLURMD" \
        --conf 'Check=command Name=burn Run="/bin/cat /etc/burn" Exit=0 When=resume'
    on n2 mkfifo /etc/burn # the test lasts until this is written
    prints '*jobs *shealth.conf:*Mode=enforce*' shealth config --node n2
    both_users_succeed
    both_users_fail_on n2
    wait_until 20 is_drained n2 'shealth: *'
    holds_for 3 is_drained n2
    on n2 tee /etc/burn <<<passed
    wait_until 60 in_service n2
    run_as user n2 1 false
    wait_until 20 knows_jobs 10
    has_status n2 ok
}

# bats test_tags=slow
@test "a job reaches the active aggregator from the host of a standby" {
    cluster_start --backup --nodes 1
    wait_until 30 prints 'active ready' status_says '[.aggregators[].state] | join(" ")'
    on slurm@ctl2 env JOBID=1 UID=5000 NODES=n1 JOBSTATE=FAILED "START=$EPOCHSECONDS" "END=$EPOCHSECONDS" \
        shealth-jobcomp
    wait_until 20 knows_jobs 1
}

# bats test_tags=slow
@test "with both sources a job counts once, whatever its kind, and sacct's own file agrees" {
    cluster_start --accounting --jobcomp "${DRAINS[@]}" --slurm AuthInfo=cred_expire=5
    both_users_succeed
    local array parts wide again
    array=$(submit_as user true --array=4-5 -w n1)
    parts=$(submit_as user 'srun false; srun false; srun false; true' -w n2)
    wide=$(submit_as user2 false -w n2,n3)
    again=$(submit_as user '[ -n "$SLURM_RESTART_COUNT" ] || sleep 600' -w n3)
    wait_until 30 is_asleep user@n3
    scontrol requeue "$again"
    wait_until 90 queue_is_empty
    wait_until 20 prints 12 eval 'sacct -a -X -D -n -S now-600 -E now -s CD,F,RQ | wc -l'
    wait_until 20 knows_jobs 12
    holds_for 4 knows_jobs 12
    prints 'sacct jobcomp' jobs_say '.sources | join(" ")'
    prints "${array}_4 ${array}_5" job_says "$array" '[.attempts[].id] | sort | join(" ")'
    prints COMPLETED job_says "$parts.1" '.attempts[].state'
    prints 'n\[2-3\] FAILED' job_says "$wide" '.attempts[] | "\(.nodes) \(.state)"'
    prints 'REQUEUED COMPLETED' job_says "$again" '[.attempts[].state] | join(" ")'

    both_users_fail_on n2
    wait_until 20 is_drained n2 "$REASON"
    wait_until 20 prints 'n2 fail 3 2' eval 'sacct -a -D -P -S now-600 -o State,End,Start,NodeList,User,JobID |
        shealth jobs --json --sacct - | jq -r ".suspects[] | [.node, .status, .failed, .users] | join(\" \")"'
    holds_for 3 knows_jobs 15
}

# bats test_tags=slow
@test "cancelled jobs and jobs of several nodes blame no node" {
    cluster_start --accounting "${DRAINS[@]}"
    both_users_succeed
    local user job
    for user in user user2 user user2; do
        job=$(submit_as $user 'sleep 600' -w n2)
        wait_until 20 is_asleep $user@n2
        scancel "$job"
        run_as $user n2,n3 1 false
    done
    scancel "$(submit_as user true --hold)"
    wait_until 30 knows_jobs 14
    all_nodes has_status ok
    prints 'CANCELLED no_sign' job_says "$job" '.attempts[] | "\(.state) \(.verdict)"'
}

# bats test_tags=slow
@test "jobs that end while slurmdbd or the aggregator is down are learnt later" {
    cluster_start --accounting "${DRAINS[@]}"
    stop ctl aggregator
    both_users_succeed
    start ctl aggregator
    wait_until 30 knows_jobs 6
    wait_until 20 all_nodes has_status ok

    stop ctl slurmdbd
    wait_until 60 prints 'sacct does not tell how jobs end' notice sacct
    both_users_fail_on n2
    start ctl slurmdbd
    wait_until 90 is_drained n2 "$REASON"
    knows_jobs 9
    prints '' notice sacct
}

@test "with neither source, doctor says how to get one" {
    cluster_start --nodes 1
    prints '*shealth doctor*' shealth jobs
    prints '*skipped*JobCompType=jobcomp/script*slurmdbd*' shealth doctor
    reload_with 'Check=jobs Action=drain'
    shealth recheck n1 # no node needs that line
    holds_for 2 has_status n1 ok
    run -1 shealth doctor --json
    prints no-job-source jq -r '.findings[].name' <<<"$output"

    printf '%s\n' JobCompType=jobcomp/script "JobCompLoc=$LAB_JOBCOMP" | on ctl tee -a /etc/slurm/slurm.conf
    run shealth doctor --json
    [[ $output == *'"examined"'* && $output != *JobCompType* ]]
}

@test "only root and SlurmUser may report a job, and a frozen aggregator holds up no caller" {
    cluster_start --nodes 1
    local job=(env UID=5000 NODES=n1 JOBSTATE=FAILED "START=$EPOCHSECONDS" "END=$EPOCHSECONDS")
    on user@ctl "${job[@]}" JOBID=1 shealth-jobcomp
    wait_until 20 has_logged ctl aggregator 'may not report jobs'
    on slurm@ctl "${job[@]}" JOBID=2 shealth-jobcomp
    on n1 "${job[@]}" JOBID=3 shealth-jobcomp
    wait_until 20 prints '2 3' jobs_say '[.recent[].id] | sort | join(" ")' n1

    # The child that waits for an answer outlives its caller, and has let go of its output.
    freeze ctl aggregator
    prints '' on slurm@ctl "${job[@]}" JOBID=4 shealth-jobcomp
    on ctl pgrep -x shealth-jobcomp
    thaw ctl aggregator
    wait_until 20 knows_jobs 3
}

# bats test_tags=slow
@test "with PrivateData=jobs a user sees only their own, and a job's name stays text" {
    cluster_start --accounting --slurm PrivateData=jobs "${DRAINS[@]}"
    both_users_succeed
    local name=$'a|b\e[31m\';--\n99|99|user2|5002|n3|1|2|FAILED|1:0|x'
    run_as user n2 2 false --job-name="$name"
    run_as user2 n2 1 false --job-name=secret
    wait_until 30 is_drained n2 'shealth: jobs fail here (3 jobs of 2 users failed within 60 s)*'
    knows_jobs 9
    prints "a|b?\\[31m';--*" job_says 7 '.attempts[].name'
    prints '*secret*' shealth jobs n2

    run -0 on user@ctl shealth jobs n2
    [[ $output == '2 jobs of yours'*' 7,8,...'* && $output != *secret* && $output != *$'\e'* ]]
    run -3 on user@ctl shealth why --job 9
    [[ $output == *'no job 9 of yours'* ]]
    prints '*secret*' on user2@ctl shealth why --job 9

    submit_as user2 'cat /dev/zero >/tmp/big; sleep 600' -w n3
    wait_until 30 prints '*Jobs *user2*Files *user2*' shealth why n3
    run -0 on user@ctl sh -c 'shealth why n3; shealth why --json n3; shealth log; shealth report n3'
    [[ $output == *'/tmp full'* && $output != *user2* ]]
}

@test "why names the job that was on a node when /tmp filled, and whose files fill it" {
    cluster_start --jobcomp
    local job
    job=$(submit_as user2 'exec 3>/tmp/gone; rm /tmp/gone; head -c 4M /dev/zero >&3
        cat /dev/zero >/tmp/big; until [ -e /tmp/end ]; do sleep 0.2; done; false' -w n2)
    wait_until 30 is_drained n2 'shealth: /tmp full*'
    wait_until 20 prints "*job $job of user2*user2 has 32 MiB in 2 files (4 MiB deleted but still open)*" \
        why_says n2 '.at_onset[].text'
    prints "*Jobs *job $job of user2*Files *in /tmp: user2*" shealth why n2
    prints 'n2' events_of jobs
    prints 'n2' events_of files

    on n2 touch /tmp/end
    wait_until 20 prints node job_says "$job" '.attempts[].verdict'
    prints '*Probably*n2: /tmp full*Now:*n2*' shealth why --job "$job"
}

# bats test_tags=slow
@test "a squeue that hangs does not delay the drain" {
    cluster_start --no-aggregator
    put ctl /usr/local/bin/squeue 755 <<<$'#!/bin/sh\nexec sleep 600'
    spawn slurm@ctl aggregator env PATH=/usr/local/bin:/opt/shealth/bin:/usr/bin shealth-aggregator
    wait_until 30 all_nodes has_status ok
    fill n2 /tmp
    wait_until 20 is_drained n2
    wait_until 20 is_asleep slurm@ctl
}

# bats test_tags=slow
@test "jobs that fail of a fault that a check knows are left to it, so the node returns by itself" {
    cluster_start --jobcomp "${DRAINS[@]}"
    both_users_succeed
    shealth pause -m 'so that jobs still reach it'
    fill n2 /tmp
    wait_until 20 has_status n2 fail
    both_users_fail_on n2
    shealth unpause
    wait_until 20 is_drained n2 'shealth: /tmp full*'
    unfill n2 /tmp
    wait_until 20 in_service n2
    knows_jobs 9
    has_status n2 ok
}
