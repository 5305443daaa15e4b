#!/usr/bin/env bats
# A drain is lifted only on proof that its cause has passed.

load lib/lab

# It passes, but not while /run/hold exists.
slow_check() {
    echo "Check=command Name=slow Run=\"sh -c 'while test -e /run/hold; do touch /run/asked; sleep 0.1; done'\" Exit=0 Interval=1h Timeout=60s"
}

@test "proof: a check that a mistake has removed proves nothing, and one removed cleanly is a decision" {
    cluster_start --nodes 2 --conf 'Check=disk Path=/run MinFree=100T Nodes=n1'
    wait_until 20 is_drained n1 'shealth: /run full*'
    edit_conf n1 s/MinFree=100T/MinFre=100T/
    restart n1 agent
    wait_until 20 has_action n1 unsure
    holds_for 3 is_drained n1
    run shealth resume n1
    [[ $status == 1 && $output == *'has not been checked'* ]]
    edit_conf n1 /MinFre=/d
    wait_until 20 in_service n1
    prints '*removed from the configuration*' shealth log n1
}

# bats test_tags=slow
@test "proof: a default that stands in for a mistyped line proves nothing" {
    cluster_start --nodes 2 --conf 'Check=disk Path=/tmp MinFree=100T Nodes=n1'
    wait_until 20 is_drained n1
    edit_conf n1 s/MinFree=/MinFre=/
    restart n1 agent
    wait_until 20 has_action n1 unsure
    holds_for 3 is_drained n1
}

# bats test_tags=slow
@test "proof: a check that jobs put off proves nothing, after a restart of the agent either" {
    cluster_start --nodes 2 --conf "$(site_check IdleOnly=yes)"
    spoil n1
    wait_until 20 is_drained n1
    on n1 sh -c 'rm -f /run/shealth/run-*'
    # A job that was on its way when the drain came.
    stop ctl aggregator
    reason=$(reason_of n1)
    scontrol update NodeName=n1 State=RESUME
    job=$(submit_job 'echo up; sleep 300' --nodelist=n1)
    wait_until 30 test -s "$LAB/jobs/$job"
    scontrol update NodeName=n1 State=DRAIN Reason="$reason"
    restart n1 agent
    start ctl aggregator
    wait_until 20 has_action n1 unsure
    holds_for 3 is_drained n1
    mend n1
    scancel "$job"
    wait_until 30 in_service n1
}

# bats test_tags=slow
@test "proof: a job that starts during Grace is named as the cause of the wait" {
    cluster_start --nodes 2 --conf "$(site_check IdleOnly=yes Grace=12s)"
    spoil n1
    wait_until 20 has_action n1 grace
    job=$(submit_job 'sleep 300' --nodelist=n1)
    wait_until 30 prints '*when the node has no jobs*' why_says n1 .action.next
    scancel "$job"
    wait_until 40 is_drained n1
}

# bats test_tags=slow
@test "proof: resume waits for a slow check, and says so" {
    cluster_start --nodes 2 --conf "Check=command Name=slow Run=\"sh -c '! test -e /run/broken || { sleep 12; false; }'\" Exit=0 Interval=1h Timeout=30s"
    shealth drain n1 -m 'new fans'
    spoil n1
    run shealth resume n1
    [[ $status == 1 && $output == *'waiting for command:slow on n1'*'still fails: slow failed'* ]]
    is_drained n1
}

# bats test_tags=slow
@test "proof: an agent that connects during a resume is asked, or the resume is refused" {
    cluster_start --nodes 2 --conf "$(slow_check)"
    shealth drain 'n[1-2]' -m 'new fans'
    stop n1 agent
    on n2 touch /run/hold
    spawn ctl resume shealth resume 'n[1-2]'
    wait_until 20 on n2 test -e /run/asked
    start n1 agent
    wait_until 20 has_status n1 ok
    on n2 rm /run/hold
    wait_until 20 prints 0 exit_status_of ctl resume

    # Now it connects only when the aggregator has gone on to read Slurm, and its check hangs.
    shealth drain n1 -m 'new fans'
    stop n1 agent
    on n1 sh -c 'touch /run/hold; rm -f /run/shealth/run-*'
    freeze ctl slurmctld
    spawn ctl resume shealth resume n1
    wait_until 20 prints '*ESTAB*' on ctl sh -c "ss -xp | grep pid=$(pid_of ctl resume),"
    start n1 agent
    wait_until 20 prints unknown check_status n1 command:slow
    thaw ctl slurmctld
    wait_until 30 prints 1 exit_status_of ctl resume
    has_logged ctl resume 'skipped n1: its agent has only just connected'
    is_drained n1
}

@test "proof: an agent that dies in the checks of a resume has not passed them" {
    cluster_start --nodes 2 --conf "$(slow_check)"
    shealth drain n1 -m 'new fans'
    on n1 touch /run/hold
    spawn ctl resume shealth resume n1
    wait_until 20 on n1 test -e /run/asked
    crash n1 agent
    wait_until 20 prints '[01]' exit_status_of ctl resume
    has_logged ctl resume 'skipped n1: its agent has gone since it was asked'
    is_drained n1
    prints 'resumed n1' shealth resume n1 # now it is a node with no agent
}

# bats test_tags=slow
@test "proof: a recheck that waits does not put off the drain of a node that connects meanwhile" {
    cluster_start --nodes 2 --conf Interval=1h --conf "$(slow_check)" --conf "$(site_check Grace=0s)"
    shealth pause -m 'new fans'
    spoil n1
    run shealth recheck n1
    wait_until 20 has_action n1 paused
    freeze n1 agent
    restart ctl aggregator
    wait_until 20 has_status n2 ok
    shealth unpause
    on n2 touch /run/hold
    spawn ctl recheck shealth recheck 'n[1-2]'
    wait_until 20 on n2 test -e /run/asked
    thaw n1 agent
    wait_until 30 is_drained n1
}

# bats test_tags=slow
@test "proof: a resume that is refused leaves the node its Xid" {
    cluster_start --nodes 2 --no-agents --conf 'Check=kernel Nodes=n1' --conf "$(site_check)"
    put n1 /run/kmsg <<<'3,1,0,-;NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.'
    on n1 mount --bind /run/kmsg /dev/kmsg
    each n1 n2 -- start agent
    wait_until 30 is_drained n1 'shealth: gpu Xid 79*'
    spoil n1
    run shealth resume n1
    [[ $status == 1 && $output == *'still fails: site failed'* ]]
    mend n1
    wait_until 20 prints ok check_status n1 command:site
    holds_for 3 prints fail check_status n1 kernel
    is_drained n1
}

# bats test_tags=slow
@test "proof: power saving wakes a broken node twice, and no more" {
    cluster_start --nodes 2 --slurm SuspendProgram=/bin/true --slurm ResumeProgram=/bin/true \
        --slurm SuspendTime=12 --slurm SuspendExcNodes=n1 --slurm SuspendTimeout=1 --conf 'Check=file Path=/lost Nodes=n2'
    prints '*Prolog*' says '.. | strings | select(test("ower saving|SuspendTime"))' doctor
    for round in 1 2 3; do
        wait_until 60 is_drained n2
        wait_until 60 prints '*POWER*_DOWN*' state_of n2
        shut_down n2
        ((round < 3)) || break
        wait_until 60 prints 'IDLE+POWERED_DOWN*' state_of n2
        scontrol update NodeName=n2 State=POWER_UP
        wait_until 60 prints '*POWERING_UP*' state_of n2
        power_on n2
    done
    wait_until 60 has_action n2 asleep
    prints '*+DRAIN*' state_of n2
}
