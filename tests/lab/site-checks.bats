#!/usr/bin/env bats
# The checks that sites add, where they need root, Slurm or a host of their own.

load lib/lab

# configure HOST LINE...: adds to its shealth.conf.
configure() {
    printf '%s\n' "${@:2}" | on "$1" tee -a /etc/shealth/shealth.conf >/dev/null
}

# How often n1's agent has gone to sleep.
wakes() { on n1 sed -n 's/^voluntary_ctxt_switches:\s*//p' "/proc/$(pid_of n1 agent)/status"; }
wakes_under() { (($(wakes) < $1)); }

@test "trust: root refuses a program or a configuration that a user can change" {
    cluster_start --slurm-only --nodes 1
    put n1 /opt/site/check 755 <<<$'#!/bin/sh\necho "run by $(id -un)"; exit 1'
    on n1 ln -s /opt/site/check /home/user/link
    on n1 ln -s ../opt/site/check /srv/link
    configure n1 'Check=command Name=site Run=/srv/link' 'Check=command Name=user Run=/home/user/link User=user'
    local as_user='command:user warn run by user' fault
    finds n1 'command:site warn run by root' "$as_user"
    for fault in 'chmod o+w /opt/site/check' 'chown user /opt/site/check' 'chmod o+w /opt' \
        'chgrp user /opt/site; chmod g+w /opt/site' 'ln -sf /home/user/link /srv/link'; do
        on n1 sh -c "chown -R 0:0 /opt/site; chmod 755 /opt /opt/site /opt/site/check; $fault"
        finds n1 'command:site unknown site not run' "$as_user"
    done

    put n1 /home/user/more.conf <<<'Check=stuck'
    configure n1 'Include /home/user/more.conf'
    run on n1 shealth check
    ((status == 3))
    [[ $output == *'will not use /home/user/more.conf'*'/home/user belongs to uid 5000' ]]
    prints '*no process stuck*' on user@n1 sh -c 'shealth check; true'
}

@test "trust: only what would run a program refuses the configuration" {
    cluster_start --nodes 1
    local command host
    for host in ctl n1; do
        on $host chown user /etc/shealth/shealth.conf
    done
    for command in status config 'config suggest' 'recheck n1'; do
        # shellcheck disable=SC2086 # two words
        shealth $command
    done
    stop n1 agent
    for command in 'ctl shealth doctor' 'ctl shealth-aggregator' 'n1 shealth check' 'n1 shealth-hook'; do
        # shellcheck disable=SC2086 # two words
        run on $command
        [[ $status != 0 && $output == *'root will not use /etc/shealth/shealth.conf'* ]]
    done
    start n1 agent
    wait_until 20 has_logged n1 agent 'root will not use /etc/shealth/shealth.conf.*waiting for it'
}

@test "cpu: the CPUs that a line of slurm.conf declares are those that slurmctld expects" {
    local row cpus rows=(
        'CPUs=4000'
        'Procs=4000'
        'Sockets=4 CoresPerSocket=500 ThreadsPerCore=2'
        'CPUs=2000 Sockets=4 CoresPerSocket=500 ThreadsPerCore=2'
        'CPUs=5000 Sockets=4 CoresPerSocket=500 ThreadsPerCore=2'
        'CPUs=5000 CoresPerSocket=1000 ThreadsPerCore=2'
        'CPUs=4000 CoresPerSocket=1000 ThreadsPerCore=2'
        'CPUs=3000 CoresPerSocket=1000 ThreadsPerCore=2'
        'CPUs=1000 CoresPerSocket=1000 ThreadsPerCore=2'
        'CPUs=5000 Sockets=1000'
        'CPUs=4000 Boards=2 CoresPerSocket=1000'
        'Boards=2 SocketsPerBoard=2 CoresPerSocket=1000'
        'Boards=2 Sockets=4 CoresPerSocket=1000'
        'Boards=2 CoresPerSocket=1000'
        'CPUs=4000 Boards=2'
        'Sockets=4 SocketsPerBoard=2 CoresPerSocket=1000'
        $'CPUs=4000\nNodeName=DEFAULT CPUs=6000'
        'Sockets=2 CoresPerSocket=1000'
        'Procs=3000'
    )
    cluster_start --slurm-only --nodes 1
    for row in "${!rows[@]}"; do
        echo "NodeName=c$row NodeAddr=127.0.0.1 Port=$((7000 + row)) ${rows[row]}"
    done | on ctl tee -a /etc/slurm/slurm.conf >/dev/null
    restart ctl slurmctld
    wait_until 30 scontrol show node c0
    for row in "${!rows[@]}"; do
        cpus=$(scontrol show node "c$row" 2>/dev/null | grep -oP 'CPUTot=\K\d+')
        run on ctl shealth check -N "c$row"
        [[ $output == *"slurm.conf says $cpus)"* ]] || fail "${rows[row]}: Slurm has $cpus"
    done
}

@test "stray, command: a job's processes are no strays, and put an idle-only command off" {
    cluster_start --slurm-only --nodes 1 --conf Check=stray --conf 'Check=command Run=false IdleOnly=yes'
    finds n1 'command:false warn false warn'
    submit_job 'touch /tmp/started; sleep 300' >/dev/null
    wait_until 30 on n1 test -e /tmp/started
    finds n1
    spawn user@n1 miner sleep 300
    wait_until 10 finds n1 'stray fail stray processes'
}

@test "command: the agent rests while a job puts off the second look at a failure" {
    cluster_start --slurm-only --nodes 1 --conf 'Check=command Run=/opt/site IdleOnly=yes Timeout=1m Grace=1s'
    put n1 /opt/site 755 <<<$'#!/bin/sh\ntouch /tmp/checking\nuntil test -e /tmp/started; do sleep 0.1; done\nexit 2'
    start n1 agent
    wait_until 30 on n1 test -e /tmp/checking
    submit_job 'touch /tmp/started; sleep 300' >/dev/null
    wait_until 30 has_logged n1 agent 'site fail'
    holds_for 4 wakes_under $(($(wakes) + 300))
}

@test "link, kernel: a real interface, and the agent wakes for its kernel message" {
    local name=t$RANDOM$RANDOM
    cluster_start --nodes 1 --no-aggregator --conf 'Check=link Interface=eth0 Mtu=1500' \
        --conf "Check=kernel Interval=1h Fatal=\"$name.* entered promiscuous\" FatalXids=none OnMachineCheck=off OnIoError=off OnReadOnly=off"
    on n1 test -r /dev/kmsg || skip "there is no kernel log"
    wait_until 20 on n1 sh -c 'test -s /run/shealth/kernel-????????????????'
    on n1 ip link add "$name" type bridge
    on n1 ip link set "$name" promisc on
    wait_until 20 has_logged n1 agent "kernel fail: kernel error .*$name"
    on n1 ip link set eth0 mtu 1400
    wait_until 20 has_logged n1 agent 'link:eth0 fail: eth0 wrong MTU'
    on n1 ip link set eth0 down
    wait_until 20 has_logged n1 agent 'link:eth0 fail: eth0 down .it is switched off'
}

# A user manager with /run for its own listens where systemctl looks for the system's.
@test "unit: a real systemd's service is active, failed or missing" {
    local cgroup=/sys/fs/cgroup/shealth-lab-$RANDOM$RANDOM
    cluster_start --slurm-only --nodes 1 --conf 'Check=unit Unit=site'
    finds n1 'unit:site unknown site not checked'
    put n1 /run/units/site.service <<<$'[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=sleep 300'
    put n1 /run/systemd/system/start 755 <<END
#!/bin/sh -e
mount -t cgroup2 none /sys/fs/cgroup
mkdir $cgroup
echo \$\$ >$cgroup/cgroup.procs
XDG_RUNTIME_DIR=/run SYSTEMD_UNIT_PATH=/run/units exec /lib/systemd/systemd --user --unit=site.service
END
    spawn n1 systemd unshare --cgroup /run/systemd/system/start
    wait_until 20 finds n1
    configure n1 'Check=unit Name=off Unit=site Active=no' 'Check=unit Unit=other'
    finds n1 'unit:off fail site active' 'unit:other fail other missing'
    on n1 systemctl kill --signal=KILL site
    wait_until 20 finds n1 'unit:site fail site not active' 'unit:other fail other missing'
    crash n1 systemd
    wait_until 20 on n1 find "$cgroup" -depth -type d -delete
}

# bats test_tags=core
@test "gpu, command: a fault drains its node, and the repair resumes it" {
    cluster_start --no-agents --conf 'Check=gpu Nodes=n1 Library=/opt/nvml.so' \
        --conf 'Check=command Name=site Nodes=n2 Run="test ! -e /run/broken" Exit=0'
    put n1 /opt/nvml.so 755 <"$SHEALTH_BUILD/tests/unit/fake_nvml.so"
    put n1 /run/fake-nvml <<<$'ecc=0\necc=2'
    on n2 touch /run/broken
    start n1 agent && start n2 agent && start n3 agent
    wait_until 30 is_drained n1 'shealth: gpu1 ECC errors (0000:01:00.0: 2 uncorrectable*'
    wait_until 30 is_drained n2 'shealth: site failed (exit status 1)*'
    put n1 /run/fake-nvml <<<$'ecc=0\necc=0'
    on n2 rm /run/broken
    wait_until 30 in_service n1
    wait_until 30 in_service n2
}

# A file stands in for the log, which all hosts share with this machine.
@test "kernel: a fatal Xid drains through a restart of the agent, until shealth resume" {
    cluster_start --no-agents --conf 'Check=kernel Nodes=n1'
    put n1 /run/kmsg <<<'3,1,0,-;NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.'
    on n1 mount --bind /run/kmsg /dev/kmsg
    start n1 agent && start n2 agent && start n3 agent
    wait_until 30 is_drained n1 'shealth: gpu Xid 79*'
    stop n1 agent
    put n1 /run/kmsg <<<'6,9000,0,-;the buffer has wrapped'
    start n1 agent
    wait_until 30 prints fail check_status n1 kernel
    holds_for 3 is_drained n1 'shealth: gpu Xid 79*'
    shealth resume n1
    wait_until 30 in_service n1
    wait_until 30 prints ok check_status n1 kernel
    holds_for 3 in_service n1
}
