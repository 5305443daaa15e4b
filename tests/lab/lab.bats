#!/usr/bin/env bats
# The lab itself: Slurm runs jobs there, and each fault does what its name says.

load lib/lab

# bats test_tags=core
@test "lab: jobs run as an ordinary user, and avoid a drained node" {
    cluster_start --slurm-only --nodes 2
    version=$(slurm_version)
    [[ ${LAB_SLURM:-/} == /* || $version == "$LAB_SLURM".* ]]
    prints "* ${version%%-*}*" sinfo --version
    prints $'n1\nn2' run_job --nodes=2
    scontrol update NodeName=n1 State=DRAIN Reason="fan swap"
    is_drained n1 "fan swap"
    prints '' reason_of n2
    prints n1 drained_nodes
    job=$(submit_job 'id -un')
    wait_until 30 prints COMPLETED job_state "$job"
    prints n2 job_node "$job"
    prints user cat "$LAB/jobs/$job"
    scontrol update NodeName=n1 State=UNDRAIN
    wait_until 10 all_nodes in_service
}

@test "lab: disk faults bite one host only" {
    cluster_start --slurm-only --nodes 2
    fill n1 /tmp
    prints '*No space left*' not on n1 sh -c 'exec 2>&1; cp /etc/passwd /tmp/a'
    on user@n2 cp /etc/passwd /tmp/a
    unfill n1 /tmp
    fill n1 /tmp $((40 * $(getconf PAGESIZE)))
    prints 40 on n1 stat --file-system --format=%a /tmp
    unfill n1 /tmp
    use_up_inodes n1 /tmp
    not on n1 touch /tmp/b
    unfill n1 /tmp
    on n1 touch /tmp/b
    make_read_only n1 /var/spool/slurmd
    not on n1 touch /var/spool/slurmd/a
    on n2 touch /var/spool/slurmd/a
    make_writable n1 /var/spool/slurmd
    on n1 touch /var/spool/slurmd/a
    not fill n1 "$LAB"
}

@test "lab: a shared mount can vanish, hang and die" {
    cluster_start --slurm-only --nodes 2 --share /shared
    on user@n2 touch /shared/file
    for fault in lose_mount hang_mount kill_mount; do
        $fault n1 /shared
        [[ $fault == hang_mount ]] && patience=1 || patience=20
        run on n1 timeout "$patience" ls /shared/file
        case $fault in
        lose_mount) [[ $output == *"No such file"* ]] ;;
        hang_mount) ((status == 124)) ;;
        kill_mount) [[ $output == *"not connected"* ]] ;;
        esac
        repair_mount n1 /shared
        on n1 ls /shared/file
    done
    make_read_only n1 /shared
    not on n1 touch /shared/file
    hang_mount n2 /shared # teardown must cope
}

decode_from() {
    on "$1" munge --no-input | on ctl unmunge 2>&1 || true
}

@test "lab: munge sees a wrong key and a wrong clock" {
    cluster_start --slurm-only --nodes 1
    wrong_key n1
    prints '*Invalid credential*' decode_from n1
    right_key n1
    set_clock n1 +900
    prints '*Rewound*' decode_from n1
    set_clock n1 -900
    prints '*Expired*' decode_from n1
    set_clock n1 +0
    prints '*Success*' decode_from n1
    not restart n1 munged --no-such-option
}

reaches_slurmd() {
    on "$1" socat -u /dev/null "TCP:$(address_of "$2"):6818,connect-timeout=1"
}

@test "lab: the firewall, the network and names can fail" {
    cluster_start --slurm-only --nodes 2 --dns
    block_port n1 6818
    not reaches_slurmd ctl n1
    reaches_slurmd n1 n1
    unblock n1
    cut_off n1
    not reaches_slurmd ctl n1
    reconnect n1
    wait_until 10 reaches_slurmd ctl n1

    forget_name dns n2
    not on n1 getent hosts n2
    restore_names dns
    block_resolver n1
    not on n1 getent hosts n2
    unblock n1
    freeze ctl dnsmasq
    not on n1 getent hosts n2
    thaw ctl dnsmasq
    wait_until 10 prints "$(address_of n2) *" on n1 getent hosts n2
}

@test "lab: a reboot keeps the disk, and renews /tmp and the boot id" {
    cluster_start --slurm-only --nodes 1 --slurm ReturnToService=2
    boot_id=$(on n1 cat /proc/sys/kernel/random/boot_id)
    on n1 touch /etc/kept /tmp/lost
    reboot_host n1
    prints "!($boot_id)" on n1 cat /proc/sys/kernel/random/boot_id
    on n1 test -e /etc/kept -a ! -e /tmp/lost
    reboot_host ctl
    wait_until 30 prints n1 run_job
}

# bats test_tags=core
@test "lab: slurmrestd accepts the token" {
    export LAB_BACKEND=rest
    cluster_start --slurm-only --nodes 1
    version=$(rest_versions | tail -1)
    token=$(on slurm@ctl cat "$LAB_REST_TOKEN")
    run on ctl curl -fsS -H "X-SLURM-USER-NAME: slurm" -H "X-SLURM-USER-TOKEN: $token" \
        "http://127.0.0.1:6820/slurm/$version/nodes"
    prints n1 jq -r '.nodes[].name' <<<"$output"
}

@test "lab: a sanitizer's report fails the test, and nothing is left behind" {
    cluster_start --slurm-only --nodes 1
    cc -fsanitize=address,undefined -x c -o "$LAB/overflow" - <<<'
        int main(int argc, char **argv) { return argc > 1 ? 2147483647 + argc : 0; }'
    set_clock n1 +60
    on user@n1 "$LAB/overflow"
    sanitizers_are_quiet
    not on user@n1 "$LAB/overflow" now
    directory=$LAB
    init=$(<"$LAB/run/n1.init")
    not cluster_stop 2>"$BATS_TEST_TMPDIR/report"
    grep -q 'Sanitizer' "$BATS_TEST_TMPDIR/report"
    [[ ! -e $directory && ! -e /proc/$init ]]
}
