#!/usr/bin/env bats
# The way of a job onto a node. Whatever drains is first shown to stop a real job.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

load lib/lab
load lib/systemd

STEPD=/usr/sbin/slurmstepd
[[ ${LAB_SLURM:-} != /* ]] || STEPD=$LAB_SLURM/sbin/slurmstepd

teardown() { systemd_cluster_stop; }

# Slurm may have drained the node for the last job's failure.
is_back() {
    is_idle n1 || { scontrol update NodeName=n1 State=RESUME && false; }
}

# The job must be able to write to /tmp.
job_works() {
    wait_until 30 is_back || return 2
    # srun may exit 0 after a launch has failed.
    [[ $(LAB_TIMEOUT=${1:-30} srun sh -c 'echo ran >/tmp/job && cat /tmp/job' </dev/null) == ran ]]
}

job_fails() {
    local status=0
    job_works 10 || status=$?
    scancel --user=user
    ((status == 1))
}

# slurmstepd clears a job's files away after srun has returned, which would free a full BasePath.
jobs_have_left() { is_idle n1 && not on n1 pgrep slurmstepd </dev/null; }

# each_stops_jobs: reads lines of SUMMARY|FAULT|REPAIR.
each_stops_jobs() {
    local summary fault repair
    wait_until 60 job_works
    while IFS='|' read -r summary fault repair; do
        echo "$fault"
        wait_until 60 jobs_have_left
        on n1 sh -ec "$fault" </dev/null
        finds n1 "launch fail $summary"
        job_fails
        on n1 sh -ec "$repair" </dev/null
        finds n1
        # Slurm's late reaction to the failed job may hit the next one.
        wait_until 60 job_works
    done
}

configure_slurm() {
    local host
    for host in "${HOSTS[@]}"; do
        printf '%s\n' "$@" | on "$host" tee -a /etc/slurm/slurm.conf >/dev/null
    done
}

says() { prints "*$1*" on n1 sh -c 'shealth check; true'; }

# bats test_tags=core
@test "launch: a missing slurmstepd drains, and the Prolog turns a job away from a missing TaskProlog" {
    cluster_start --nodes 3 --hook Prolog --slurm TaskProlog=/usr/bin/true --conf Interval=1h
    wait_until 30 all_nodes has_status ok
    on n1 mv /usr/bin/true /usr/bin/kept
    local job
    job=$(submit_job 'echo ran')
    wait_until 30 is_drained n1 'shealth: TaskProlog missing (/usr/bin/true: No such file*'
    on n2 mv "$STEPD" /opt
    shealth recheck n2 || true
    wait_until 30 is_drained n2 "shealth: slurmstepd missing ($STEPD: No such file*"
    wait_until 60 prints COMPLETED job_state "$job"
    prints n3 job_node "$job"
}

# bats test_tags=slow
@test "launch: each fault of TaskProlog stops jobs" {
    cluster_start --slurm-only --nodes 1 --slurm TaskProlog=/opt/site/task --slurm TaskEpilog=/opt/site/after
    put n1 /opt/site/task 755 <<<'#!/bin/sh'
    finds n1 'launch warn TaskEpilog missing'
    job_works
    on n1 cp /opt/site/task /opt/site/after
    each_stops_jobs <<'END'
TaskProlog missing|rm /opt/site/task|cp /opt/site/after /opt/site/task
TaskProlog cannot run|chmod 644 /opt/site/task|chmod 755 /opt/site/task
TaskProlog cannot run|chmod 750 /opt/site/task|chmod 755 /opt/site/task
TaskProlog cannot run|chmod 700 /opt/site|chmod 755 /opt/site
TaskProlog cannot run|echo true >/opt/site/task|cp /opt/site/after /opt/site/task
TaskProlog cannot run|printf '#!/bin/sh\r\n' >/opt/site/task|cp /opt/site/after /opt/site/task
TaskProlog cannot run|echo '#!/bin/gone' >/opt/site/task|cp /opt/site/after /opt/site/task
TaskProlog cannot run|mount --bind -o noexec /opt/site /opt/site|umount /opt/site
END
    # What another slurm.conf than slurmd's names may not be needed.
    on n1 cp /etc/slurm/slurm.conf /etc/slurm/own.conf
    restart n1 slurmd -f /etc/slurm/own.conf
    on n1 rm /opt/site/task
    finds n1 'launch warn TaskProlog missing'
}

# bats test_tags=slow
@test "launch: each missing part of Slurm, and a missing Prolog, stops jobs" {
    cluster_start --slurm-only --nodes 1 --slurm 'Prolog=/opt/prolog.d/*'
    put n1 /opt/prolog.d/a 755 <<<'#!/bin/sh'
    put n1 /etc/slurm/plugstack.conf <<<$'optional /opt/none.so\ninclude plugstack.d/*'
    local lib
    lib=$(on n1 grep -om1 '/.*/libslurmfull' "/proc/$(pid_of n1 slurmd)/maps") && lib=${lib%/*}
    each_stops_jobs <<END
slurmstepd missing|mv $STEPD /opt|mv /opt/slurmstepd $STEPD
SPANK plugin missing|mkdir /etc/slurm/plugstack.d; echo required /opt/x.so >/etc/slurm/plugstack.d/x|rm -r /etc/slurm/plugstack.d
Prolog missing|mv /opt/prolog.d/a /opt|mv /opt/a /opt/prolog.d
Prolog cannot run|touch /opt/prolog.d/README|rm /opt/prolog.d/README
libslurmfull.so missing|cp $lib/libslurmfull.so /opt; rm $lib/libslurmfull.so|cp /opt/libslurmfull.so $lib
auth_munge.so missing|cp $lib/auth_munge.so /opt; rm $lib/auth_munge.so|cp /opt/auth_munge.so $lib
proctrack_linuxproc.so missing|cp $lib/proctrack_linuxproc.so /opt; rm $lib/proctrack_linuxproc.so|cp /opt/proctrack_linuxproc.so $lib
END
}

# bats test_tags=slow
@test "launch: each fault of job_container's BasePath stops jobs" {
    cluster_start --slurm-only --nodes 1
    configure_slurm JobContainerType=job_container/tmpfs PrologFlags=Contain
    local host
    for host in ctl n1; do
        put $host /etc/slurm/job_container.conf <<<$'BasePath=/other\nNodeName=n1 BasePath=/mnt/jobs InitScript=/opt/init\nNodeName=n2 BasePath=/no'
    done
    put n1 /opt/init 755 <<<'#!/bin/sh'
    local mount='mount -t tmpfs -o size=8m,nr_inodes=50 local /mnt; mkdir -p /mnt/jobs/n1'
    on n1 sh -ec "$mount"
    restart ctl slurmctld
    restart n1 slurmd
    each_stops_jobs <<END
BasePath missing|umount -l /mnt|$mount
BasePath full|head -c 8M /dev/zero >/mnt/filler|rm /mnt/filler
BasePath out of inodes|mkdir /mnt/f; cd /mnt/f; touch \$(seq 50) 2>/dev/null && exit 1; true|rm -r /mnt/f
BasePath out of inodes|mkdir /mnt/f; cd /mnt/f; touch \$(seq 50) 2>/dev/null && exit 1; rm 1 2|rm -r /mnt/f
BasePath read-only|mount -o remount,ro,bind /mnt|mount -o remount,rw,bind /mnt
InitScript missing|mv /opt/init /opt/kept|mv /opt/kept /opt/init
END
    put n1 /etc/fstab <<<'local /mnt tmpfs defaults 0 0'
    finds n1
    on n1 sh -c 'umount -l /mnt; mkdir -p /mnt/jobs/n1'
    finds n1 'launch warn BasePath not mounted'
    wait_until 60 job_works
    put n1 /etc/slurm/job_container.conf <<<'BasePath=/not/yet'
    finds n1 'launch warn BasePath missing'
    on n1 chmod 755 /tmp
    finds n1 '@(launch|disk:/tmp) warn *' '@(launch|disk:/tmp) warn *'
}

# bats test_tags=slow
@test "launch, controller: what lets jobs down without stopping them only warns" {
    cluster_start --slurm-only --nodes 1 --slurm Prolog=/opt/prolog --conf 'Check=launch MaxProlog=1s'
    put n1 /opt/prolog 755 <<<$'#!/bin/sh\nwhile test -e /run/hang; do /bin/sleep 0.1; done'
    finds n1
    on n1 touch /run/hang
    submit_job true >/dev/null
    wait_until 30 finds n1 'launch warn Prolog hangs'
    on n1 rm /run/hang
    wait_until 30 finds n1

    configure_slurm '# no node is added'
    finds n1
    on n1 sh -c 'echo NodeName=n2 NodeAddr=10.77.0.2 >>/etc/slurm/slurm.conf'
    finds n1 'launch warn slurmd older than the node list'
    restart n1 slurmd
    finds n1
    on n1 sh -ec 'file=$(realpath "$(command -v slurmd)"); cp "$file" "$file.new"; mv "$file.new" "$file"'
    finds n1 'launch warn slurmd older than its package'
    restart n1 slurmd
    finds n1

    on n1 prlimit --pid "$(pid_of n1 slurmd)" --memlock=65536
    finds n1
    prints 64 srun --nodelist=n1 bash -c 'ulimit -Hl'
    on n1 mount -t tmpfs class /sys/class
    put n1 /sys/class/infiniband/mlx5_0/ports/1/state <<<'4: ACTIVE'
    says 'memlock too low for RDMA (slurmd lets jobs lock only 64 KiB;'
    on n1 umount /sys/class

    # The probes so far have left nothing in slurmctld's log.
    not has_logged ctl slurmctld 'Zero Bytes|slurm_receive_msg|onnection reset'
    block_port ctl 6817
    finds n1 'controller warn cannot reach slurmctld'
    unblock ctl
    stop ctl slurmctld
    says 'port 6817: Connection refused; it is down, or a firewall rejects this node'
}

# bats test_tags=slow
@test "slurmd: the error that ended it is in the detail, and one that it outlived is not" {
    cluster_start --nodes 1 --slurm SlurmdLogFile=/var/log/slurmd.log
    on n1 socat -u /dev/null TCP:n1:6818
    stop n1 slurmd
    says 'slurmd down (no slurmd process)'
    on n1 mv "$STEPD" /opt
    not on n1 slurmd -D
    local error="slurmd's log ends with fatal: Unable to find slurmstepd file at $STEPD"
    says "slurmd down (no slurmd process; $error)*port 6818 closed (*; $error)"
    wait_until 30 prints "*$error*" shealth why n1
}

# bats test_tags=slow
@test "slurmd: with no log file, its last error comes from systemd's journal" {
    # Without this, nothing that 22.05 says in the foreground reaches the journal.
    cluster_start --slurm-only --nodes 1 --slurm SlurmdSyslogDebug=error
    stop n1 slurmd
    systemd_boot n1
    on n1 rm /etc/systemd/system/service.d/log.conf
    # The kernel is this machine's.
    put n1 /etc/systemd/journald.conf <<<$'[Journal]\nStorage=volatile\nReadKMsg=no\nAudit='
    on n1 systemctl mask systemd-journald-audit.socket
    put n1 /etc/systemd/system/slurmd.service <<<$'[Service]\nExecStart=/usr/sbin/slurmd -D -d /opt/gone'
    on n1 sh -c 'systemctl daemon-reload && systemctl start systemd-journald systemd-journald-dev-log.socket && systemctl start slurmd'
    wait_until 30 says "no slurmd process; slurmd's log ends with fatal: Unable to find slurmstepd file at /opt/gone"
}
