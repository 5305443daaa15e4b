#!/usr/bin/env bats
# shealth doctor on real clusters, and on the logs that they write.

load lib/lab

# A cluster that does not use shealth yet.
slurm_start() {
    cluster_start --slurm-only --conf Mode=observe "$@"
}

# doctor [USER@]HOST [ARG...]: keeps the report for the two functions below.
doctor() {
    local code=0
    on "$1" shealth doctor --json "${@:2}" >"$LAB/report" || code=$?
    prints "$code" jq '{ok: 0, warn: 1, fail: 2, unknown: 3}[.status]' "$LAB/report"
}

# The findings in their order, each with its cause: `munge-down no-aggregator<munge-down`.
findings() {
    jq -r '[.findings[] | .name + (.cause // "" | sub("^(?=.)"; "<"))] | join(" ")' "$LAB/report"
}

# Prints `STATUS NODES: EVIDENCE`.
finding() {
    jq -r --arg name "$1" '.findings[] | select(.name == $name) |
        "\(.status) \(.nodes): \(.evidence | join("; "))"' "$LAB/report"
}

# finds GLOB [USER@]HOST [ARG...]
finds() {
    doctor "${@:2}" && prints "$1" findings
}

# bats test_tags=core
@test "doctor: a healthy cluster gets a short answer, and nodes out of service are grouped" {
    slurm_start --nodes 4
    run shealth doctor
    ((status == 0 && ${#lines[@]} <= 4))
    [[ ${lines[0]} == "ok: no known fault found" && ${lines[1]} == *"4 nodes, 1 partition"* ]]
    finds '' user@ctl
    finds '' n1

    scontrol update 'NodeName=n[1-2]' State=DRAIN Reason="fan swap"
    on slurm@ctl scontrol update NodeName=n3 State=DRAIN Reason="fan swap"
    scontrol update NodeName=n4 State=DRAIN Reason="Kill task failed"
    scontrol update PartitionName=main State=INACTIVE
    before=$(sinfo --Node --format='%N %T %E %a')
    finds 'kill-task-failed out-of-service partition-not-up' ctl
    prints '*: n?1-2?: "fan swap", set by root on *; n3: "fan swap", set by slurm on *' \
        finding out-of-service
    prints 'warn : main has State=INACTIVE' finding partition-not-up
    [[ $(sinfo --Node --format='%N %T %E %a') == "$before" ]]
}

@test "doctor: a wrong topology.conf is named before the requeued jobs" {
    slurm_start --nodes 5 --slurm ReturnToService=0 --slurm DebugFlags=NO_CONF_HASH \
        --slurm SlurmctldLogFile=/var/spool/slurmctld/log --slurm LogTimeFormat=rfc5424_ms
    put ctl /etc/slurm/topology.conf <<'END'
SwitchName=east Nodes=n[1-3],old[1-3]
SwitchName=west Nodes=n[4-5]
END
    on ctl sed -i '1i TopologyPlugin=topology/tree' /etc/slurm/slurm.conf
    restart ctl slurmctld
    finds 'topology-unknown-nodes topology-no-root' ctl
    prints 'warn old?1-3?: /etc/slurm/topology.conf:1 puts old?1-3? on east' \
        finding topology-unknown-nodes

    submit_job 'sleep 100' --array=1-5
    wait_until 30 prints 5 sinfo --noheader --states=allocated --format=%D
    scontrol update 'NodeName=n[1-5]' State=DOWN Reason="Not responding"
    want='topology-unknown-nodes failure-bursts<topology-unknown-nodes topology-no-root'
    finds "$want" ctl
    finds "$want" ctl --log /var/spool/slurmctld/log
    prints 'fail n?1-5?: 5 failures in 1 burst*due to failure of node n1*' finding failure-bursts
}

# bats test_tags=slow
@test "doctor: a ResumeProgram that cannot run is named before the nodes that never boot" {
    slurm_start --nodes 1 --slurm ResumeProgram=/etc/slurm/resume --slurm SuspendProgram=/bin/true \
        --slurm SuspendTime=600 --slurm ResumeTimeout=2 --slurm PrivateData=cloud \
        --slurm 'NodeName=n1 CPUs=1' --slurm 'NodeName=c[1-2] CPUs=1 State=CLOUD'
    put ctl /etc/slurm/resume 700 <<<'#!/bin/sh'
    finds power-program ctl
    prints '*user slurm cannot execute /etc/slurm/resume (mode 700, owner uid 0)' finding power-program
    on ctl chmod 755 /etc/slurm/resume
    finds '' ctl

    put ctl /etc/slurm/resume 755 <<<$'#!/bin/sh\r'
    restart ctl slurmctld
    submit_job true --nodes=2 '--nodelist=c[1-2]'
    wait_until 30 prints 'ResumeTimeout reached' reason_of c2
    finds 'power-program resume-timeout<power-program' ctl
    prints '*has Windows line ends*' finding power-program
    prints 'fail c?1-2?: *' finding resume-timeout
}

@test "doctor: a filesystem that one node lacks is named in its slurmd log" {
    slurm_start --nodes 2 --share /groups/bio --slurm SlurmdLogFile=/var/log/slurmd.log
    on n1 mkdir -m 777 /groups/bio/runs
    lose_mount n2 /groups/bio
    submit_job true --nodelist=n1 --output=/groups/bio/runs/%j.out
    job=$(submit_job true --nodelist=n2 --output=/groups/bio/runs/%j.out)
    wait_until 30 prints FAILED job_state "$job"
    wait_until 30 on n1 test -e /groups/bio/runs/1.out
    finds '' n1 --log /var/log/slurmd.log
    finds job-output n2 --log /var/log/slurmd.log
    prints '*directories: /groups/bio (1)*No such file or directory*IO setup failed*' finding job-output
}

# bats test_tags=slow
@test "doctor: faults of the controller are told apart" {
    slurm_start --nodes 1 --slurm MessageTimeout=2
    on ctl mount -t tmpfs -o size=4m,mode=755 state /var/spool/slurmctld
    finds state-save ctl
    prints 'fail *cannot be written: /var/spool/slurmctld: Permission denied' finding state-save
    on ctl chown slurm /var/spool/slurmctld
    finds '' ctl
    fill ctl /var/spool/slurmctld
    finds state-save ctl
    prints 'fail *has 0 B of 4 MiB free' finding state-save
    on ctl umount --lazy /var/spool/slurmctld

    freeze ctl slurmctld
    finds controller-down n1
    prints 'fail : ctl (primary): its port is open but*' finding controller-down
    crash ctl slurmctld
    finds controller-down n1
    prints '*port 6817: Connection refused' finding controller-down

    freeze ctl munged
    finds munge-down ctl
    prints '*gave no answer in 5 s' finding munge-down
    crash ctl munged
    finds munge-down ctl
}

@test "doctor: a backup controller and slurmdbd that do not answer" {
    slurm_start --nodes 1 --slurm MessageTimeout=2
    on ctl sed -i "\$a SlurmctldHost=n1" /etc/slurm/slurm.conf
    finds controller-down ctl
    prints 'warn : n1 (backup): n1 port 6817: Connection refused' finding controller-down
    on ctl sed -i "\$c AccountingStorageType=accounting_storage/slurmdbd" /etc/slurm/slurm.conf
    finds slurmdbd-down ctl
    prints 'fail : from ctl: localhost port 6819: Connection refused' finding slurmdbd-down
}

@test "doctor: addresses that do not resolve, or are used twice" {
    slurm_start --nodes 3
    forget_name ctl n3
    finds address-unresolved ctl
    prints 'fail n3: on ctl, looking up n3: *' finding address-unresolved
    on ctl sed -i "\$a $(address_of n2) n3" /etc/hosts
    finds address-shared ctl
    prints "fail n?2-3?: n2 and n3 are both $(address_of n2) port 6818" finding address-shared
}

@test "doctor: a node that stays completing, and a program on a hung filesystem" {
    slurm_start --nodes 1 --share /opt/site --slurm Epilog=/opt/site/epilog --slurm KillWait=0 \
        --slurm UnkillableStepTimeout=4
    put n1 /opt/site/epilog 755 <<<$'#!/bin/sh\nexec /bin/sleep 100'
    job=$(submit_job true)
    wait_until 30 finds 'timeouts stuck-completing' ctl
    prints "warn n1: job $job has waited * for n1" finding stuck-completing
    hang_mount n1 /opt/site
    finds 'job-program *' n1
    prints '*the filesystem of /opt/site/epilog gave no answer in 5 s' finding job-program
}

@test "doctor: shealth's own set-up" {
    cluster_start --nodes 2 --no-agents
    start n1 agent
    wait_until 20 has_status n1 '@(ok|warn)'
    finds no-agent ctl
    prints 'warn n2: n2: no agent or hook has reported' finding no-agent
    start n2 agent
    wait_until 20 finds '' user@n1

    shealth pause --for 1h -m upgrade
    finds paused ctl
    prints 'warn : by root: upgrade' finding paused
    shealth unpause
    on ctl sed -i s/enforce/observe/ /etc/shealth/shealth.conf
    signal ctl aggregator HUP
    wait_until 20 finds observe-mode n1

    freeze ctl aggregator
    finds no-aggregator n1
    stop ctl aggregator
    on ctl chown -R user /var/lib/shealth
    spawn user@ctl aggregator shealth-aggregator
    wait_until 20 finds no-right-to-update ctl
    prints '*runs as uid 5000*' finding no-right-to-update
}

@test "doctor: what the aggregator sees on the controller reaches a node" {
    cluster_start --nodes 1
    on ctl chmod 500 /var/spool/slurmctld
    wait_until 20 finds aggregator-notice n1
    prints 'fail : the aggregator says: */var/spool/slurmctld*' finding aggregator-notice
    finds state-save ctl
}

# bats test_tags=slow
@test "doctor: real deaths of slurmd, another uid for SlurmUser, and one controller on two hosts" {
    slurm_start --nodes 1 --slurm DebugFlags=NO_CONF_HASH
    on n1 sed -i 's/^SlurmctldHost=.*/SlurmctldHost=spare,ctl(ctl)/' /etc/slurm/slurm.conf
    finds '' n1

    dies_of() {
        on n1 sh -c "timeout 20 slurmd -D ${*:2} 2>/tmp/log; :"
        finds "$1 daemon-died<$1" n1 --log /tmp/log
    }
    stop n1 slurmd
    dies_of host-not-in-conf -N stranger
    on n1 sh -c 'echo Nonsense=1 | cat /etc/slurm/slurm.conf - >/tmp/typo.conf'
    dies_of conf-invalid -f /tmp/typo.conf
    on n1 sh -c 'sed s,^ProctrackType=.*,ProctrackType=proctrack/x, /etc/slurm/slurm.conf >/tmp/x.conf'
    dies_of cgroup -f /tmp/x.conf # no cgroup.conf lies beside it, and the lab has no cgroups
    on n1 cp /etc/slurm/cgroup.conf /tmp
    dies_of plugin -f /tmp/x.conf

    on n1 sed -i 's/^SlurmUser=.*/SlurmUser=user/' /etc/slurm/slurm.conf
    start n1 slurmd
    scontrol reconfigure
    wait_until 20 has_logged n1 slurmd 'Security violation|Unauthorized'
    log_of n1 slurmd | put n1 /tmp/log
    finds 'slurm-user-differs*' n1 --log /tmp/log
}
