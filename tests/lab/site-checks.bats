#!/usr/bin/env bats
# The checks that sites add, where they need root, Slurm or a host of their own.

load lib/lab

# configure HOST LINE...: adds to its shealth.conf.
configure() {
    printf '%s\n' "${@:2}" | on "$1" tee -a /etc/shealth/shealth.conf >/dev/null
}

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

@test "stray, command: a job's processes are no strays, and put an idle-only command off" {
    cluster_start --slurm-only --nodes 1 --conf Check=stray --conf 'Check=command Run=false IdleOnly=yes'
    finds n1 'command:false warn false warn'
    submit_job 'touch /tmp/started; sleep 300' >/dev/null
    wait_until 30 on n1 test -e /tmp/started
    finds n1
    spawn user@n1 miner sleep 300
    wait_until 10 finds n1 'stray fail stray processes'
}

@test "link, kernel: a real interface, and the agent wakes for its kernel message" {
    local name=t$RANDOM$RANDOM
    cluster_start --nodes 1 --no-aggregator --conf 'Check=link Interface=eth0 Mtu=1500' \
        --conf "Check=kernel Interval=1h Fatal=\"$name.* entered promiscuous\" FatalXids=none OnMachineCheck=off OnIoError=off OnReadOnly=off"
    on n1 test -r /dev/kmsg || skip "there is no kernel log"
    wait_until 20 on n1 sh -c 'test -s /run/shealth/kernel-*'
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
