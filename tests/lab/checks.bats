#!/usr/bin/env bats
# The core checks against real faults, as `shealth check` sees them. No aggregator runs.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

load lib/lab

SPOOL=/var/spool/slurmd

# bats test_tags=core
@test "checks: a stock node passes with no configuration, for root and for a user" {
    cluster_start --slurm-only --nodes 2 --share /shared
    on n1 rm /etc/shealth/shealth.conf
    for user in root user; do
        run on $user@n1 env -u SHEALTH_CONF shealth check --json
        ((status == 0))
        prints "n1 config controller disk:/ disk:/dev/shm disk:/tmp disk:$SPOOL dns launch mount:/shared munge port slurmd stuck" \
            jq -r '[.node] + ([.checks[].name] | sort) | join(" ")' <<<"$output"
    done
    prints '' on n1 find /tmp /shared -mindepth 1 -path "${LAB_SLURM:-}" -prune -o -print
}

@test "checks: each fault of /tmp is named" {
    cluster_start --slurm-only --nodes 1
    fill n1 /tmp
    finds n1 'disk:/tmp fail /tmp full'
    run on n1 shealth check
    ((status == 2))
    [[ $output == *'/tmp full (0 B of 32 MiB free)'* ]]
    unfill n1 /tmp
    fill n1 /tmp $((1 << 20))
    finds n1 'disk:/tmp fail /tmp full'
    unfill n1 /tmp
    fill n1 /tmp $((3 << 20))
    finds n1 'disk:/tmp warn /tmp low on space'
    unfill n1 /tmp
    use_up_inodes n1 /tmp
    finds n1 'disk:/tmp fail /tmp out of inodes'
    unfill n1 /tmp
    on n1 chmod 755 /tmp
    finds n1 'disk:/tmp fail /tmp not writable by users'
    on n1 chmod 1777 /tmp
    finds n1
}

@test "checks: each fault of the spool is named, and hides no other" {
    cluster_start --slurm-only --nodes 1
    fill n1 $SPOOL
    finds n1 "disk:$SPOOL fail spool full"
    fill n1 /tmp
    finds n1 'disk:/tmp fail /tmp full' "disk:$SPOOL fail spool full"
    unfill n1 $SPOOL
    unfill n1 /tmp
    make_read_only n1 $SPOOL
    finds n1 "disk:$SPOOL fail spool read-only"
    make_writable n1 $SPOOL
    on n1 chmod 700 /var/spool
    finds n1 "disk:$SPOOL fail spool closed to jobs"
    on n1 chmod 755 /var/spool
    finds n1
    on n1 mount -o remount,bind,noexec $SPOOL
    finds n1 "disk:$SPOOL fail spool noexec"
}

# bats test_tags=slow
@test "checks: a full / or /dev/shm only warns, and ForJobs asks what a user may do" {
    cluster_start --slurm-only --nodes 1 --conf 'Check=disk Action=drain MinFree=17M' \
        --conf 'Check=disk Path=/srv/scratch ForJobs=yes'
    on n1 install -d -m 700 /srv/scratch
    finds n1 'disk:/srv/scratch fail /srv/scratch not writable by users'
    on n1 chmod 1777 /srv/scratch
    finds n1
    on n1 chmod 750 /srv
    finds n1 'disk:/srv/scratch fail /srv/scratch not writable by users'
    on n1 chgrp user /srv
    finds n1 'disk:/srv/scratch warn /srv/scratch not writable by users'
    put n1 /etc/shealth/shealth.conf <<<'Check=disk Action=drain'
    fill n1 /dev/shm $((1 << 20))
    finds n1
    fill n1 /dev/shm
    finds n1 'disk:/dev/shm warn /dev/shm full'
    on n1 mount --internal-only --options-mode=ignore -o remount,size=64m /
    fill n1 /
    finds n1 'disk:/ warn / full' 'disk:/dev/shm warn /dev/shm full'
    unfill n1 /
}

@test "checks: a mount that is gone, hung, dead or read-only, and no other check blamed" {
    cluster_start --slurm-only --nodes 1 --share /shared --share /other
    lose_mount n1 /shared
    finds n1 'mount:/shared fail /shared not mounted'
    repair_mount n1 /shared
    hang_mount n1 /shared
    finds n1 'mount:/shared fail /shared hung'
    repair_mount n1 /shared
    kill_mount n1 /shared
    finds n1 'mount:/shared fail /shared disconnected'
    repair_mount n1 /shared
    finds n1
    make_read_only n1 /shared
    finds n1 'mount:/shared fail /shared read-only'
}

@test "checks: a mount is compared with its line, and a refusal proves its server alive" {
    cluster_start --slurm-only --nodes 1 --share /shared
    while IFS='|' read -r keys finding; do
        put n1 /etc/shealth/shealth.conf <<<"Check=mount Path=/shared $keys"
        finds n1 ${finding:+"mount:/shared fail /shared $finding"}
    done <<'END'
Type=fuse* Source=*/shared Options=nosuid,rw|
Type=nfs*|wrong type
Source=nas1:/shared|wrong source
Options=noexec|wrong options
END
    put n1 /etc/shealth/shealth.conf </dev/null
    chmod 700 "$LAB/exports/shared"
    not on user@n1 ls /shared
    finds user@n1
}

@test "checks: a filesystem that is read-only by nature needs no ro in /etc/fstab" {
    cluster_start --slurm-only --nodes 1
    on n1 sh -c 'mkdir -p /cvmfs/sw /sw && bindfs -r /opt /cvmfs/sw && mount --bind /cvmfs/sw /sw'
    put n1 /etc/fstab <<<$'sw.example /cvmfs/sw cvmfs defaults 0 0\n/cvmfs/sw /sw none bind,_netdev 0 0'
    finds n1
    on n1 umount /sw /cvmfs/sw
    finds n1 'mount:/cvmfs/sw fail /cvmfs/sw not mounted' 'mount:/sw fail /sw not mounted'
}

# bats test_tags=core
@test "checks: slurmd dead or frozen" {
    cluster_start --slurm-only --nodes 1
    on n1 rm /run/slurmd.pid
    finds n1
    freeze n1 slurmd
    finds n1 'slurmd fail slurmd frozen'
    crash n1 slurmd
    finds n1 'slurmd fail slurmd down' 'port fail port 6818 closed'
    spawn n1 squatter socat -u TCP-LISTEN:6818,fork,reuseaddr /dev/null
    wait_until 20 finds n1 'slurmd fail slurmd down'
    stop n1 munged
    finds n1 'slurmd unknown slurmd not checked' 'munge fail munge down'
}

# bats test_tags=core
@test "checks: a slurmd that runs and does not answer, unless munge is the cause" {
    # slurmd accepts nothing while its start-up run of this program lasts.
    cluster_start --slurm-only --nodes 1 --slurm HealthCheckProgram=/usr/bin/true \
        --slurm HealthCheckInterval=600
    put n1 /usr/bin/true 755 <<<$'#!/bin/sh\nexec /usr/bin/sleep 60'
    restart n1 slurmd
    on n1 socat -u /dev/null TCP:n1:6818
    start n1 agent
    wait_until 40 finds n1 'slurmd fail slurmd not answering'
    wait_until 20 has_logged n1 agent 'slurmd fail: slurmd not answering'
    freeze n1 munged
    finds n1 'munge fail munge frozen'
}

@test "checks: munged dead or frozen" {
    cluster_start --slurm-only --nodes 1
    freeze n1 munged
    finds n1 'munge fail munge frozen'
    crash n1 munged
    finds n1 'munge fail munge down'
    start n1 munged
    finds n1
    stop n1 munged
    finds n1 'munge fail munge down'
}

@test "checks: a broken resolver fails, and one missing peer warns" {
    cluster_start --slurm-only --nodes 3 --dns --conf Timeout=3s
    forget_name dns n3
    finds n1 'dns warn dns: cannot resolve n3'
    forget_name dns ctl n1 n2
    finds n1 'dns fail dns: names not found'
    restore_names dns
    block_resolver n1
    finds n1 'dns fail dns timeout'
    unblock n1
    finds n1
    put n1 /etc/hosts <<<'127.0.1.1 n1'
    finds n1 'dns warn dns: own name is loopback'
}

@test "checks: a slurmd bound to its own address is not blamed for the resolver" {
    cluster_start --slurm-only --nodes 1 --dns --slurm CommunicationParameters=NoInAddrAny
    finds n1
    stop ctl dnsmasq
    finds n1 'port unknown port 6818 not tried' 'dns fail dns timeout'
}

# bats test_tags=core
@test "checks: the port probe leaves slurmd's log clean, and sees a firewall" {
    cluster_start --slurm-only --nodes 1
    on n1 sh -c 'for i in $(seq 20); do shealth check || exit; done'
    # Nonsense is logged by every release, after any connection that came before it.
    on n1 socat -u - TCP:n1:6818 <<<nonsense
    wait_until 10 has_logged n1 slurmd 'message length|Invalid HTTP method'
    not has_logged n1 slurmd 'Zero Bytes|onnection reset'
    on n1 nft 'table inet lab { chain input { type filter hook input priority 0; tcp dport 6818 drop; }; }'
    finds n1 'port fail port 6818 blocked'
}
