#!/usr/bin/env bats
# The checks that need no Slurm, on real files and processes.

load node

teardown() {
    [[ -z ${child:-} ]] || kill "$child" 2>/dev/null || true
}

gpus() {
    cp "$BUILD/tests/unit/fake_nvml.so" libnvidia-ml.so.1
    export FAKE_NVML=$PWD/gpus LD_LIBRARY_PATH=$PWD
    printf '%s\n' "$@" >gpus
}

has_ended() {
    [[ ! -e /proc/$1 ]] || grep -q '^State:.Z' "/proc/$1/status"
}

@test "cpu, memory and link: this machine passes, and fails what it cannot meet" {
    finds 'ok cpus present*' "Check=cpu Threads=$(getconf _NPROCESSORS_ONLN)"
    finds 'ok lo *' 'Check=link Interface=lo Carrier=no'
    node_has RealMemory=999999999
    finds "fail memory missing ($(awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo) MiB, *=999999999)"
}

@test "file: existence, type, owner, mode, age and content" {
    local file="Check=file Path=$PWD/f"
    finds 'fail */f missing*' "$file"
    finds 'ok */f absent*' "$file Exists=no"
    finds 'ok */f absent*' "$file Lacks=x"
    finds 'fail */f missing*' "$file Lacks=x Exists=yes"
    printf 'one\r\ntwo # 2' >f && chmod 640 f && touch -d '2 hours ago' f && ln -s f link
    finds 'ok*' "$file Type=file Owner=$(id -un) Group=$(id -g) Mode=640 ModeHas=0600 Access=rw \\" \
        'MinSize=12B MaxAge=3h MinAge=1h Contains=^one$ Lacks=^three'
    finds 'fail */f exists*' "$file Exists=no"
    finds 'fail */f wrong type (file, expected directory)' "$file Type=directory"
    finds 'fail */f wrong owner*' "$file Owner=71234"
    finds 'fail */f wrong group*' "$file Group=71234"
    finds 'unknown*' "$file Owner=no-such-user"
    finds 'fail */f wrong mode (0640, expected 0644)' "$file Mode=0644"
    finds 'fail */f wrong mode*' "$file ModeHas=4"
    finds 'fail */f not executable*' "$file Access=x"
    finds 'fail */f too small*' "$file MinSize=13B"
    finds 'fail */f too old (modified 2 h ago, limit 1h)' "$file MaxAge=1h"
    finds 'fail */f too new*' "$file MinAge=3h"
    finds 'fail */f wrong content (no line fits ^wo)' "$file Contains=^wo"
    finds 'fail */f wrong content (a line fits # 2: two # 2)' "$file Lacks=\"\\# 2\""
    finds $'ok*\nok*' "Check=file Path=$PWD/link Type=link" "Check=file Name=b Path=$PWD/link Type=file"
    finds 'ok*' 'Check=file Path=/dev/null Type=char Device=1:3'
    finds 'fail /dev/null wrong device*' 'Check=file Path=/dev/null Device=1:5'
    finds 'unknown*only a regular file*' 'Check=file Path=/dev/zero Contains=x'
    configure "$file Mode=rw-"
    run -3 shealth check
    [[ $output == *"Mode: 'rw-' is not like 0644"* ]]
}

@test "disk: IfMounted passes a plain directory, and measures a mount point" {
    finds 'ok*not measured*' "Check=disk Path=$PWD MinFree=100% IfMounted=yes"
    finds 'fail / full*' 'Check=disk Path=/ MinFree=100% IfMounted=yes Writable=no'
}

@test "process: must run, must not run, and as whom" {
    local name=a-daemon-with-a-long-name-$$
    finds "fail $name not running*" "Check=process Command=$name"
    finds "ok $name not running*" "Check=process Command=$name Running=no"
    (exec -a "/opt/$name" sleep 300) 3>&- &
    child=$!
    eventually finds "ok $name running (pid $child,*" "Check=process Command=$name User=$(id -un)"
    finds 'ok*' "Check=process Command=/opt/*-$$ User=$(id -u) Match=\" 300\$\""
    finds 'fail*not running*' "Check=process Command=$name Match=301"
    finds "fail $name wrong user (runs as $(id -un), expected other)" "Check=process Command=$name User=other"
    finds "fail $name running*" "Check=process Command=$name Running=no"
    finds 'ok*' "Check=process Command=$name Running=no User=!($(id -un))"
}

@test "user: an account resolves, with its uid" {
    finds 'ok users resolve (root is 0)' 'Check=user User=root Uid=0'
    finds 'fail user has wrong uid*' 'Check=user User=root Uid=1'
    finds 'fail user lookup fails (no-such-user: *)' 'Check=user User=no-such-user'
}

@test "command: a Nagios plugin's status and first line" {
    local plugin=/usr/lib/nagios/plugins/check_dummy
    finds 'ok OK: fine (exit status 0)' "Check=command Run=\"$plugin 0 fine\""
    finds 'warn WARNING: two words (*' "Check=command Run=\"$plugin 1 'two words'\""
    finds 'fail CRITICAL: fan 3 (fans, exit status 2)' "Check=command Name=fans Run=\"$plugin 2 'fan 3 | rpm=0'\""
    finds 'unknown UNKNOWN*' "Check=command Run=\"$plugin 3\""
    script crash 'kill -KILL $$'
    finds 'unknown crash not checked (exit status 137)' "Check=command Run=$PWD/crash"
    finds 'unknown missing not run*No such file*' "Check=command Run=$PWD/missing Exit=0"
    finds 'unknown no-such-program not run*' 'Check=command Run=no-such-program Exit=0'
}

@test "command: an expected status and output" {
    script site 'echo noise >&2; echo first; echo second; exit 1'
    finds 'fail site failed (exit status 1: noise)' "Check=command Run=$PWD/site Exit=0"
    finds 'ok site passed*' "Check=command Run=$PWD/site Exit=1 Contains=^second$ Lacks=noise"
    finds 'fail site wrong output (no line fits third)' "Check=command Run=$PWD/site Exit=1 Contains=third"
    finds 'fail site wrong output*' "Check=command Run=$PWD/site Exit=1 Lacks=fir"
    script flood 'yes | head -c 20000000'
    finds 'ok y*' "Check=command Run=$PWD/flood Timeout=1m"
    finds 'unknown*more than 16 MiB*' "Check=command Run=$PWD/flood Contains=n Timeout=1m"
}

@test "command: no shell, a clean environment, and output that stays text" {
    # shellcheck disable=SC2016 # must not be expanded
    finds 'ok $HOME; * (*' 'Check=command Run="echo $HOME; *"'
    SECRET=1 finds 'ok*' 'Check=command Run=env Exit=0 Lacks=SECRET Contains=^SLURMD_NODENAME=n1$'
    script escape "printf '\\033[2Jgone'"
    finds 'ok [?][[]2Jgone*' "Check=command Run=$PWD/escape"
    configure "Check=command Run=\"echo 'open\"" 'Check=command Run=bin/relative'
    run -3 shealth check
    [[ ${lines[0]} == *"is not closed" && ${lines[1]} == *"absolute path"* ]]
}

@test "command: the deadline kills its children too" {
    script slow "sleep 300 & echo \$! >$PWD/pid; wait"
    finds 'fail slow timed out (killed after 2 s)' "Check=command Run=$PWD/slow Timeout=2s"
    eventually has_ended "$(<pid)"
}

@test "command: its children end when shealth does" {
    script slow "sleep 300 & echo \$! >$PWD/pid; wait"
    configure "Check=command Run=$PWD/slow Timeout=1m"
    shealth check 3>&- &
    child=$!
    eventually test -s pid
    kill -KILL "$child"
    child=$(<pid)
    eventually has_ended "$child"
}

@test "command: those with one Lock take turns" {
    script alone "mkdir $PWD/busy || exit 2; sleep 0.2; rmdir $PWD/busy"
    finds $'ok*\nok*\nok*' "Check=command Name="{a,b,c}" Run=$PWD/alone Lock=gpu Timeout=1m"
}

@test "gpu: on by default with Gres, which it counts" {
    gpus healthy healthy
    finds ''
    node_has Gres=gpu:a100:2
    finds 'ok gpus healthy (2 GPUs)'
    finds 'fail gpus missing (2 found, expected 3)' 'Check=gpu Count=3'
    gpus healthy
    finds 'fail gpus missing (1 found, slurm.conf says 2)'
    gpus mig=2
    finds 'ok gpus healthy (1 GPU)'
    gpus init=9
    finds 'fail gpu driver down (NVML: code 9)' Check=gpu
    if grep -qsxE '0x(10de|1002)' /sys/bus/pci/devices/*/vendor; then
        finds 'fail gpu driver down*'
    else
        finds 'warn gpus missing (no NVIDIA or AMD GPU found, slurm.conf says 2)'
    fi
    gpus init=4
    finds 'unknown gpus not checked*'
    gpus hang=1
    finds 'fail gpu driver hung*' 'Check=gpu Timeout=2s'
}

@test "gpu: each fault names its GPU" {
    local good='ecc=0 pending=0 failed=0 clocks=0x25 links=18' gpu finding
    while IFS='|' read -r gpu finding; do
        gpus "$good" "$gpu"
        finds "$finding" Check=gpu
    done <<END
$good|ok gpus healthy (2 GPUs)
supports nothing|ok*
open=15|fail gpu1 lost*
open=999|fail gpu1 lost*
open=28|fail gpu1 lost*
error=28|ok*
error=999|fail gpu1 not responding (0000:01:00.0: code 999)
recovery=0|ok*
recovery=1|fail gpu1 needs reset (*the driver asks for it)
recovery=2|fail gpu1 needs reboot*
recovery=3|warn gpu1 needs recovery*
mig=2|ok*
mig=2 recovery=4|fail gpu1 needs reset*
open=4|unknown gpu1 not checked*
error=15|fail gpu1 lost (0000:01:00.0: code 15)
error=16|fail gpu1 needs reset*
ecc=2|fail gpu1 ECC errors (0000:01:00.0: 2 uncorrectable*
pending=1 failed=0|fail gpu1 needs reset (*row remapping is pending)
pending=0 failed=1|fail gpu1 remap failed*
retiring=1|fail gpu1 needs reset (*page retirement is pending)
clocks=0x48|fail gpu1 slowed down (*too hot)
clocks=0x88|fail gpu1 slowed down (*power brake*
links=17|warn gpu1 NVLink down*
links=0|ok*
END
    finds 'fail gpu1 NVLink down (*0 of 18 links active)' 'Check=gpu NvLinks=18'
    gpus 'ecc=1 pending=1 failed=1 clocks=8 recovery=4'
    finds 'warn*' "Check=gpu OnEcc=warn OnRemap=warn OnSlowdown=off Library=$PWD/libnvidia-ml.so.1"
}

@test "checks: lists the types and their keys" {
    run -0 shealth checks
    [[ $output == *Check=gpu:*NvLinks=count*'Every check also takes'* ]]
    run -0 shealth checks LINK --json
    [[ $(jq -c '.types[] | [.name, .keys[0].required, .keys[1].default]' <<<"$output") == '["link",true,"yes"]' ]]
    run -3 shealth checks gpus
    [[ $output == *'did you mean gpu?' ]]
}

@test "checks: the reference has every type and key" {
    local type keys key section
    while read -r type keys; do
        section=$(sed -n "/^### $type\$/,/^##/p" "$BATS_TEST_DIRNAME/../../docs/checks.md")
        [[ $section ]] || { echo "no section for $type" && false; }
        for key in $keys; do
            [[ $section == *"\`$key\`"* ]] || { echo "$type lacks $key" && false; }
        done
    done < <(shealth checks --json | jq -r '.types[] | [.name, .keys[].name] | join(" ")')
}

@test "config suggest: the node that it describes has what it asks for" {
    local name children=()
    for name in sshd automount; do
        cp "$(command -v sleep)" $name
        ./$name 300 3>&- &
        children+=($!)
        eventually grep -qx $name /proc/$!/comm
    done
    shealth config suggest >daemons.conf
    kill "${children[@]}" && { wait "${children[@]}" || true; }
    [[ $(<daemons.conf) == *Command=automount* && $(<daemons.conf) != *sshd* ]]
    shealth config suggest >suggested.conf
    grep -q "^Check=memory Nodes=n1 MinTotal=" suggested.conf
    configure "Include suggested.conf" "Check="{kernel,stuck}" Action=off"
    run shealth check
    [[ $status == [01] && $output == *'memory present'* ]]
}

@test "config: a selector that fits no node warns, in check and in config" {
    echo PartitionName=main Nodes=ALL >>slurm.conf
    finds 'ok*' Check=config 'Check=stray Partitions=main Action=off'
    local warning='shealth.conf:*: Partitions=mian matches nothing in slurm.conf; did you mean main?'
    finds "warn a line of shealth.conf selects no node (*/$warning)" Check=config 'Check=stray Partitions=mian'
    run -0 --separate-stderr shealth config
    # shellcheck disable=SC2053,SC2154 # a pattern; run sets it
    [[ $stderr == *warning:*$warning ]]
}
