#!/usr/bin/env bats
# The agent and the hook on their own. No aggregator runs.
# shellcheck disable=SC2016 # quoted scripts are expanded on the hosts

load lib/lab

# hook HOST [VARIABLE=VALUE...]: as slurmd runs it.
hook() {
    on "$1" env -i "SLURMD_NODENAME=$1" "${@:2}" "$LAB_HOOK"
}

agent_said() {
    wait_until 20 has_logged n1 agent "$1"
}

# As many checks as `shealth check` would run now.
planned() { echo "node n1, $(on n1 shealth check --json 2>/dev/null | jq '.checks | length') checks"; }

# With this Interval, only an event or the hook makes the agent probe.
start_idle_agent() {
    cluster_start --no-aggregator --nodes 1 --conf Interval=1d "$@" &&
        wait_until 20 prints '' hook n1
}

# In one step, since an empty file is a valid one with a long Interval.
replace_settings() {
    printf '%s\n' "$@" | put n1 /etc/shealth/new && on n1 mv /etc/shealth/{new,shealth.conf}
}

add_setting() {
    on n1 sed -i "\$a $1" /etc/shealth/shealth.conf
}

@test "agent: starts with no aggregator, munged or slurm.conf, and picks each up" {
    cluster_start --slurm-only --nodes 1
    stop n1 munged
    on n1 mv /etc/slurm/slurm.conf /etc/slurm/later
    start n1 agent
    agent_said 'no slurm.conf found.*waiting'
    on n1 mv /etc/slurm/later /etc/slurm/slurm.conf
    agent_said 'munge fail: munge down'
    start n1 munged
    agent_said 'munge ok'
    agent_said 'aggregator at ctl:6870: Connection refused; will keep trying'
}

@test "agent: the kernel's events reveal a lost mount and a dead daemon" {
    start_idle_agent --share /shared
    # The change that matters comes on the heels of another.
    on n1 sh -c 'mount -t tmpfs other /mnt && sleep 0.03 && umount --lazy /shared'
    agent_said 'mount:/shared fail: /shared not mounted'
    repair_mount n1 /shared
    agent_said 'mount:/shared ok'
    crash n1 slurmd
    agent_said 'slurmd fail: slurmd down'
    crash n1 munged
    agent_said 'munge fail: munge down'
}

@test "agent: follows edits, and keeps its settings through a bad one" {
    cluster_start --no-aggregator --nodes 1 --share /shared
    local before
    before=$(planned)
    agent_said "$before"
    add_setting 'Check=disk Path=/nowhere'
    agent_said 'disk:/nowhere fail: /nowhere missing'
    replace_settings Interval=1s Timout=2s
    agent_said "config warn: .*shealth.conf:2: unknown key 'Timout'"
    wait_until 20 prints 'shealth: /nowhere missing*' not hook n1
    replace_settings Interval=1s
    agent_said 'config ok'
    put n1 /etc/fstab </dev/null
    lose_mount n1 /shared
    [[ $(planned) != "$before" ]]
    agent_said "$(planned)"
    not has_logged n1 agent 'mount:/shared fail|cannot listen'
}

@test "agent: follows slurmd to another port" {
    start_idle_agent
    on n1 sed -i '$a SlurmdPort=7000' /etc/slurm/slurm.conf
    restart n1 slurmd
    signal n1 agent HUP
    wait_until 20 prints 2 grep -c 'node n1, .* checks' "$LAB/log/n1.agent"
    wait_until 20 prints '' hook n1
}

@test "agent: at its start, skips a bad line and a missing Include, and obeys the rest" {
    cluster_start --slurm-only --nodes 1 --conf 'Include gone.conf' --conf Check=future \
        --conf 'Check=disk Path=/tmp Action=off'
    start n1 agent
    agent_said 'config warn: shealth.conf has 2 mistakes'
    local count
    count=$(log_of n1 agent | sed -n 's/.*node n1, \(.*\) checks/\1/p')
    fill n1 /tmp
    wait_until 20 hook n1
    put n1 /etc/shealth/gone.conf <<<'Check=dns Action=off'
    agent_said "node n1, $((count - 1)) checks"
    on n1 sed -i 's/Check=future/Check=another/' /etc/shealth/shealth.conf
    agent_said "config warn: configuration not reloaded .*unknown check 'another'"
}

@test "agent: a configuration on a hung mount blocks neither checks nor shutdown" {
    cluster_start --slurm-only --nodes 1 --share /shared
    on n1 cp /etc/shealth/shealth.conf /shared
    start n1 agent -f /shared/shealth.conf
    agent_said 'node n1, .* checks'
    hang_mount n1 /shared
    signal n1 agent HUP
    agent_said 'config warn: configuration unreachable'
    fill n1 /tmp
    agent_said '/tmp full'
    stop n1 agent
    prints 0 exit_status_of n1 agent
}

agent_descriptors() {
    on n1 ls "/proc/$(pid_of n1 agent)/fd" | wc -l
}

agent_children() {
    on n1 ps --no-headers --ppid "$(pid_of n1 agent)" | wc -l
}

# ASan holds freed memory back unless it is told not to.
start_agent_to_be_weighed() {
    spawn n1 agent sh -c 'ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=0:thread_local_quarantine_size_kb=0 \
        exec shealth-agent'
}

agent_kib() {
    on n1 awk '/^RssAnon/ { print $2 }' "/proc/$(pid_of n1 agent)/status"
}

at_most() {
    local seen
    seen=$("${@:2}") || return
    ((seen <= $1)) || fail "${*:2} printed $seen, more than $1"
}

# A request that a FUSE server has read and not answered outlasts SIGKILL, as one to Lustre can.
# This server hangs in the middle of one, because it serves a mount that hangs.
hang_beyond_killing() {
    on n1 mkdir /deep &&
        spawn n1 deep bindfs -f /shared /deep &&
        wait_until 20 on n1 findmnt --mountpoint /deep && hang_mount n1 /shared
}

# Each run of the hook is a round, and a round does not wait for a check that is known to hang.
rounds() {
    LAB_TIMEOUT=300 on n1 sh -c 'for i in $(seq "$0"); do shealth-hook -N n1; done | grep -c "/deep hung"' "$1"
}

# bats test_tags=slow
@test "agent: 1,000 rounds against hung mounts cost no process, descriptor or memory" {
    cluster_start --slurm-only --nodes 1 --share /shared --conf Interval=1d \
        --conf 'Check=mount Path=/deep Timeout=100ms' --conf 'Check=mount Path=/shared Timeout=100ms'
    hang_beyond_killing
    start_agent_to_be_weighed
    agent_said '/deep hung'
    agent_said '/shared hung'
    prints 100 rounds 100
    descriptors=$(agent_descriptors) kib=$(agent_kib)
    prints 1000 rounds 1000
    wait_until 20 at_most 2 agent_children # the stuck worker, and an idle one
    wait_until 20 at_most "$descriptors" agent_descriptors
    at_most $((kib + 64)) agent_kib
    prints 1 grep -c D < <(on n1 ps -o state= --ppid "$(pid_of n1 agent)")

    stop n1 agent
    prints 0 exit_status_of n1 agent
    repair_mount n1 /shared
}

# bats test_tags=core
@test "hook: passes at slurmd's start, and puts a failure in slurmd's log, with the agent" {
    start_idle_agent --hook HealthCheckProgram
    stop n1 slurmd
    agent_said 'slurmd down'
    : >"$LAB/log/n1.slurmd"
    start n1 slurmd
    wait_until 20 on n1 scontrol show slurmd
    agent_said 'slurmd ok'
    not has_logged n1 slurmd 'health_check failed'
    fill n1 /tmp
    wait_until 20 has_logged n1 slurmd 'health_check failed.*shealth: /tmp full \(0 B of 32 MiB free\)$'
}

# bats test_tags=core
@test "hook: finds nothing at slurmd's start, and puts a failure in slurmd's log, alone" {
    cluster_start --slurm-only --nodes 1 --hook HealthCheckProgram
    prints '*output:shealth: aggregator at ctl:6870: Connection refused' \
        grep -m1 'health_check failed' "$LAB/log/n1.slurmd"
    fill n1 /tmp
    wait_until 20 has_logged n1 slurmd 'health_check failed.*shealth: /tmp full \(0 B of 32 MiB free\); '
}

@test "hook: returns within 10 s when everything hangs, the agent included" {
    start_idle_agent --share /shared --dns --conf Timeout=5s
    hang_beyond_killing
    add_setting 'Check=mount Path=/deep'
    freeze n1 agent
    freeze n1 munged
    block_resolver n1
    # The output is read to its end, as slurmd reads it.
    LAB_TIMEOUT=10 run on n1 sh -c "SLURMD_NODENAME=n1 $LAB_HOOK | cat"
    ((status == 0 && ${#lines[@]} == 1))
    [[ $output == 'shealth: munge frozen '*'/shared hung '*'dns timeout '*'/deep hung '* ]]
    repair_mount n1 /shared
}

@test "hook: returns within 10 s when its configuration hangs, and never fails a job for it" {
    cluster_start --slurm-only --nodes 1 --share /shared
    hang_mount n1 /shared
    LAB_TIMEOUT=10 run on n1 shealth-hook -f /shared/shealth.conf
    ((status == 3))
    [[ $output == *'hung mount?' ]]
    on n1 env SLURM_SCRIPT_CONTEXT=prolog_slurmd shealth-hook -f /shared/shealth.conf
}
